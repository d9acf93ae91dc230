"""On rows that were not trained on: how far to trust network and n-grams, and where the thresholds lie."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy import optimize

from tingchao.models.backends import choose_backend, core_pool
from tingchao.models.batching import Floats, Ints
from tingchao.models.bundle import Model
from tingchao.models.manifest import Calibration
from tingchao.models.scoring import Scorer, labels_of, scores_of
from tingchao.models.training.examples import Example

_PULL = 10.0  # toward the starting values: it matters for tens of rows, and not for thousands
_LEANS = np.linspace(-2, 2, 41)
_COST_OF_LEANING = 0.01  # in merit, so that a threshold does not drift over a flat stretch


def opinions_on(model: Model, examples: Sequence[Example]) -> dict[str, Floats]:
    """From the int8 model, as it will be served."""
    with core_pool() as cores:
        scorer = Scorer(model, choose_backend("onnx"), cores)
        return scorer.read([row.text for row in examples], [row.target for row in examples]).opinions


def with_calibration(model: Model, task: str, calibration: Calibration) -> Model:
    heads = model.design.heads
    return model.with_heads({**heads, task: heads[task].model_copy(update={"calibration": calibration})})


def fit_scores(opinions: Floats, truth: Sequence[int], start: Calibration) -> Calibration:
    """The mix and the shift under which the true labels are likeliest."""
    classes = opinions.shape[2]
    initial = np.array([start.network, start.ngrams, *np.broadcast_to(start.shift, classes)])
    precise = opinions.astype(np.float64)

    def calibration(values: NDArray[np.float64]) -> Calibration:
        network, ngrams, *shift = values.tolist()
        return start.model_copy(update={"network": network, "ngrams": ngrams, "shift": tuple(shift)})

    def loss(values: NDArray[np.float64]) -> float:
        of_truth = scores_of(precise, calibration(values))[np.arange(len(truth)), truth]  # type: ignore[arg-type]
        return float(_PULL * ((values - initial) ** 2).sum() - np.log(of_truth + 1e-9).sum())

    bounds = [(0, None)] * 2 + [(None, None)] * classes
    return calibration(optimize.minimize(loss, initial, bounds=bounds, options={"eps": 1e-4}).x.round(3))


def fit_thresholds(opinions: Floats, start: Calibration, merit: Callable[[Ints], float]) -> Calibration:
    """Lean toward or away from one class at a time, for the labels of most merit."""
    scores = scores_of(opinions, start)
    lean = [0.0] * scores.shape[1]

    def leaning(label: int, amount: float) -> Calibration:
        return start.model_copy(update={"lean": (*lean[:label], amount, *lean[label + 1 :])})

    for label in [*range(len(lean) - 1)] * 2:
        merits = [merit(labels_of(scores, leaning(label, amount))) for amount in _LEANS]
        # The middle of a broad rise holds on new rows, where a lone peak is luck.
        smoothed = np.convolve(np.pad(merits, 3, "edge"), np.ones(7) / 7, "valid")
        lean[label] = round(float(_LEANS[np.argmax(smoothed - _COST_OF_LEANING * np.abs(_LEANS))]), 1)
    return start.model_copy(update={"lean": tuple(lean)})
