"""One model at work: texts in, calibrated scores and labels out."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import NamedTuple, Protocol

import numpy as np

from tingchao.models.batching import Floats, Ints, Sequencer, windows
from tingchao.models.bundle import Model
from tingchao.models.manifest import VECTOR, Calibration, HeadSpec
from tingchao.models.ngrams import Ngrams

NO_LABEL = -1


class Backend(Protocol):
    def outputs(self, sequences: Sequence[list[int]]) -> dict[str, Floats]:
        """One row a sequence for each of the design's outputs. Blocks, and is thread-safe."""


OpenBackend = Callable[[Model, Executor], Backend]


class Reading(NamedTuple):
    """What one model makes of some texts."""

    opinions: dict[str, Floats]
    """For each task, the network's logits and the n-grams': texts × 2 × classes."""
    vectors: Floats | None


class Scorer:
    def __init__(self, model: Model, open_backend: OpenBackend, cores: Executor) -> None:
        self.heads = model.design.heads
        self._cores = cores
        self._backend = open_backend(model, cores)
        self._sequences = Sequencer(model.tokenizer, model.design.template)
        self._ngrams = {task: found for task in self.heads if (found := Ngrams.stored_in(model.arrays, task))}

    def read(self, texts: Sequence[str], targets: Sequence[str]) -> Reading:
        """The texts must be folded."""
        pieces = [windows(text) for text in texts]
        counts = np.fromiter(map(len, pieces), np.int64)
        flat = [piece for text in pieces for piece in text]
        aims = [target for target, text in zip(targets, pieces, strict=True) for _ in text]
        linear = {task: self._cores.submit(model.logits, flat, aims) for task, model in self._ngrams.items()}
        outputs = self._backend.outputs(self._sequences(flat, aims))
        opinions = {}
        for task, head in self.heads.items():
            logits = outputs[task]
            both = np.stack([logits, linear[task].result() if task in linear else np.zeros_like(logits)], 1)
            opinions[task] = _peak(both, counts, head) if head.task.pooling == "peak" else _mean(both, counts)
        return Reading(opinions, _mean(outputs[VECTOR], counts) if VECTOR in outputs else None)


def _mean(by_window: Floats, counts: Ints) -> Floats:
    """For what runs through a whole text, such as its subject. `counts` has each text's windows."""
    if len(by_window) == len(counts):
        return by_window
    return np.asarray((np.add.reduceat(by_window, counts.cumsum() - counts).T / counts).T, np.float32)


def _peak(by_window: Floats, counts: Ints, head: HeadSpec) -> Floats:
    """For what needs only one window, such as an insult."""
    if len(by_window) == len(counts):
        return by_window
    starts = counts.cumsum() - counts
    nothing_found = scores_of(by_window, head.calibration)[:, -1]
    order = np.lexsort((nothing_found, np.repeat(starts, counts)))
    return np.asarray(by_window[order[starts]])


def scores_of(opinions: Floats, calibration: Calibration) -> Floats:
    mixed = calibration.network * opinions[:, 0] + calibration.ngrams * opinions[:, 1]
    return softmax(mixed + np.array(calibration.shift, np.float32))


def labels_of(scores: Floats, calibration: Calibration) -> Ints:
    labels = (scores * np.exp(calibration.lean)).argmax(1)
    return np.where(scores.max(1) >= calibration.floor, labels, NO_LABEL)


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(odds / odds.sum(1, keepdims=True))
