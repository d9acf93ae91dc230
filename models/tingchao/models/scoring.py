"""One model at work: texts in, calibrated scores and labels out."""

from collections.abc import Callable, Sequence
from concurrent.futures import Executor
from typing import Protocol

import numpy as np

from tingchao.core.analysis import LABELS, Task
from tingchao.models.batching import Floats, Ints, Sequencer, windows
from tingchao.models.bundle import Model
from tingchao.models.manifest import Calibration
from tingchao.models.ngrams import Ngrams

NO_LABEL = -1


class Backend(Protocol):
    def logits(self, sequences: Sequence[list[int]]) -> dict[Task, Floats]:
        """One row a sequence for each head. Blocks, and may be called from several threads."""


OpenBackend = Callable[[Model, Executor], Backend]


class Scorer:
    def __init__(self, model: Model, open_backend: OpenBackend, cores: Executor) -> None:
        self.heads = model.design.heads
        self._cores = cores
        self._backend = open_backend(model, cores)
        self._sequences = Sequencer(model.tokenizer, model.design.template)
        self._ngrams = {task: found for task in self.heads if (found := Ngrams.stored_in(model.arrays, task))}

    def opinions(self, texts: Sequence[str], targets: Sequence[str]) -> dict[Task, Floats]:
        """For each task, the network's logits and the n-grams': folded texts × 2 × classes."""
        pieces = [windows(text) for text in texts]
        counts = np.fromiter(map(len, pieces), np.int64)
        flat = [piece for text in pieces for piece in text]
        aims = [target for target, text in zip(targets, pieces, strict=True) for _ in text]
        linear = {task: self._cores.submit(model.logits, flat, aims) for task, model in self._ngrams.items()}
        opinions = {}
        for task, logits in self._backend.logits(self._sequences(flat, aims)).items():
            both = np.stack([logits, linear[task].result() if task in linear else np.zeros_like(logits)], 1)
            opinions[task] = both if len(flat) == len(texts) else self._one_a_text(task, both, counts)
        return opinions

    def _one_a_text(self, task: Task, opinions: Floats, counts: Ints) -> Floats:
        """A subject or a story runs through a whole text, but an insult or a stance needs only one window."""
        starts = counts.cumsum() - counts
        if task in ("category", "ethics"):
            return np.asarray(np.add.reduceat(opinions, starts) / counts[:, None, None], np.float32)
        nothing_found = scores_of(opinions, self.heads[task].calibration)[:, LABELS[task].index("none")]
        order = np.lexsort((nothing_found, np.repeat(starts, counts)))
        return np.asarray(opinions[order[starts]])


def scores_of(opinions: Floats, calibration: Calibration) -> Floats:
    mixed = calibration.network * opinions[:, 0] + calibration.ngrams * opinions[:, 1]
    return softmax(mixed + np.array(calibration.shift, np.float32))


def labels_of(scores: Floats, calibration: Calibration) -> Ints:
    labels = (scores * np.exp(calibration.lean)).argmax(1)
    return np.where(scores.max(1) >= calibration.floor, labels, NO_LABEL)


def softmax(logits: Floats) -> Floats:
    odds = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(odds / odds.sum(1, keepdims=True))
