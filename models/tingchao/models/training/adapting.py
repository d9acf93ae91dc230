"""What `tingchao train` does: fit a bundle to a user's labels, and keep its other tasks as they are."""

import logging
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from tingchao.core.errors import TingchaoError
from tingchao.core.tasks import BUILT_IN
from tingchao.models.bundle import Bundle, Model, superseded
from tingchao.models.manifest import Calibration, HeadKind
from tingchao.models.network import Network
from tingchao.models.ngrams import Ngrams
from tingchao.models.training.calibrating import fit_scores, fit_thresholds, opinions_on, with_calibration
from tingchao.models.training.descent import Schedule
from tingchao.models.training.examples import Example, for_task, in_windows
from tingchao.models.training.exporting import export
from tingchao.models.training.fitting import fit, network_f1
from tingchao.models.training.linear import fit_ngrams
from tingchao.models.training.metrics import macro_f1

logger = logging.getLogger(__name__)

PAPERS: dict[str, HeadKind] = {"bullying": "casc", "ethics": "cnn", "category": "iernie", "stance": "pbmsv"}
FEWEST_TEXTS = 20
_FEWEST_FOR_THRESHOLDS = 300
_HELD_OUT = 0.15


@dataclass(frozen=True)
class Plan:
    quick: bool = False
    encoder: str | None = None
    layers: int | None = None
    paper_heads: bool = False
    epochs: int = 4

    def __post_init__(self) -> None:
        if self.quick and self.encoder:
            raise TingchaoError("--quick refits the current model's heads. Leave out --quick or --encoder.")
        if (self.layers or self.paper_heads) and not self.encoder:
            raise TingchaoError("--layers and --paper-heads shape a new model. Name its --encoder.")


class Split(NamedTuple):
    train: list[Example]
    dev: list[Example]
    test: list[Example]


def split(examples: Sequence[Example]) -> Split:
    """By a hash of the text: copies stay together, and much the same rows are held out as a file grows."""
    parts = Split([], [], [])
    for task in BUILT_IN:
        rows = for_task(examples, task)
        texts = sorted({row.text for row in rows}, key=lambda text: (zlib.crc32(text.encode()), text))
        if len(texts) < FEWEST_TEXTS:
            if texts:
                logger.warning("%s is left as it is: only %d texts have its label.", task, len(texts))
            continue
        cut = round(len(texts) * _HELD_OUT)
        part_of = dict.fromkeys(texts[:cut], parts.test) | dict.fromkeys(texts[cut : 2 * cut], parts.dev)
        for row in rows:
            part_of.get(row.text, parts.train).append(row)
    if not parts.train:
        raise TingchaoError(f"Training needs {FEWEST_TEXTS} different texts for a task. Label more.")
    return parts


def adapt(current: Bundle, rows: Split, plan: Plan, on_progress: Callable[[str, float], None]) -> list[Model]:
    models = list(current.models)
    for tasks in _sharing_a_pass(current, rows.train, plan):
        train, dev = ([row for row in part if row.truth.keys() & tasks] for part in (rows.train, rows.dev))
        base = current.model_for(tasks[0])
        network = _starting_point(base, tasks, plan)
        _train(network, train, dev, plan, partial(on_progress, ", ".join(tasks)))
        if plan.quick:
            heads = network.heads.state_dict(prefix="heads.")
            model = base.with_arrays({name: weights.cpu().numpy() for name, weights in heads.items()})
        else:
            model = export(network, train)
        for task in tasks:
            model = _completed(model, current.model_for(task), task, train, for_task(dev, task), plan)
        models = superseded(models, model)
    return models


def _sharing_a_pass(current: Bundle, examples: Sequence[Example], plan: Plan) -> list[list[str]]:
    present = [task for task in BUILT_IN if for_task(examples, task)]
    if plan.encoder:
        groups = [
            [task for task in present if BUILT_IN[task].takes_target == aimed] for aimed in (False, True)
        ]
    else:
        groups = [[task for task in present if task in model.design.heads] for model in current.models]
    return [group for group in groups if group]


def _starting_point(base: Model, tasks: list[str], plan: Plan) -> Network:
    if plan.encoder:
        from tingchao.models.training.pretrained import from_pretrained  # transformers is slow to import

        kinds: dict[str, HeadKind] = {
            task: PAPERS.get(task, "plain") if plan.paper_heads else "plain" for task in tasks
        }
        network = from_pretrained(plan.encoder, kinds, plan.layers)
    else:
        network = Network.restored(base.with_heads({task: base.design.heads[task] for task in tasks}))
    (network.encoder if plan.quick else network.encoder.words).requires_grad_(False)
    return network


def _train(
    network: Network,
    train: list[Example],
    dev: list[Example],
    plan: Plan,
    on_progress: Callable[[float], None],
) -> None:
    def score() -> float:
        return float(
            np.mean([network_f1(network, for_task(dev, task), task) for task in network.design.heads])
        )

    pieces = in_windows(train)
    schedule = Schedule(epochs=plan.epochs, head_learning_rate=1e-3, dropout=0 if plan.quick else 0.1)
    fit(network, lambda _: pieces, schedule, score=score, on_progress=on_progress)


def _completed(
    model: Model, old: Model, task: str, train: list[Example], dev: list[Example], plan: Plan
) -> Model:
    """With the old model's n-grams brought up to date, and calibrated."""
    if ngrams := fit_ngrams(train, task, prior=Ngrams.stored_in(old.arrays, task)):
        model = model.with_arrays(ngrams.arrays(task))
    start = old.design.heads[task].calibration
    if plan.encoder:
        start = Calibration(network=0.7, ngrams=0.3, floor=start.floor)
    opinions, truth = opinions_on(model, dev)[task], [row.label(task) for row in dev]
    calibration = fit_scores(opinions, truth, start)
    if len(dev) >= _FEWEST_FOR_THRESHOLDS:
        calibration = fit_thresholds(
            opinions, calibration, lambda labels: macro_f1(truth, labels, len(BUILT_IN[task].labels))
        )
    return with_calibration(model, task, calibration)
