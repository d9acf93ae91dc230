"""What cross-validation says of a head."""

import numpy as np

from tingchao.core.teaching import Checkpoint
from tingchao.models.batching import Ints
from tingchao.models.manifest import HeadSpec
from tingchao.models.scoring import labels_of, softmax
from tingchao.models.teaching import Examples, Fitted
from tingchao.models.training.metrics import macro_f1

_PEOPLES_LABELS_NEEDED = 10  # for a head to be held to those alone
_Z = 1.64  # a one-sided test at 5%


def checkpoint(examples: Examples, fitted: Fitted, untaught: HeadSpec | None) -> Checkpoint:
    """`untaught` is the model's own head for the task, if it has one."""
    truth, found, baseline = _outcomes(examples, fitted, untaught)
    by_person = examples.by_person[fitted.held_out]
    enough = by_person.all() or by_person.sum() >= _PEOPLES_LABELS_NEEDED
    if enough:
        truth, found, baseline = truth[by_person], found[by_person], baseline[by_person]
    return Checkpoint(
        examples=len(examples.labels),
        accuracy=round(float((found == truth).mean()), 4),
        macro_f1=round(macro_f1(truth, found, len(fitted.head.bias)), 4),
        baseline=round(float((baseline == truth).mean()), 4),
        checked_by="person" if enough else "model",
    )


def corrects_the_model(examples: Examples, fitted: Fitted, untaught: HeadSpec) -> bool:
    """Whether it mends more of the model's answers than it spoils, by more than chance: a sign test."""
    truth, found, baseline = _outcomes(examples, fitted, untaught)
    mended = ((found == truth) & (baseline != truth)).sum()
    spoiled = ((found != truth) & (baseline == truth)).sum()
    return bool(mended - spoiled > _Z * np.sqrt(mended + spoiled))


def _outcomes(examples: Examples, fitted: Fitted, untaught: HeadSpec | None) -> tuple[Ints, Ints, Ints]:
    """For the held-out examples: the right labels, the head's, and those that no head would give."""
    truth, features = examples.labels[fitted.held_out], examples.features
    calibration = fitted.calibration
    if untaught is None:
        baseline = np.full_like(truth, np.bincount(truth).argmax())
    else:
        logits = features.dense[fitted.held_out, features.columns[untaught.task.name]]
        baseline = labels_of(softmax(logits), untaught.calibration)
        calibration = calibration if untaught.task.takes_target else untaught.calibration
    return truth, labels_of(fitted.scores.astype(np.float32), calibration), baseline
