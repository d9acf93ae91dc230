"""Taught heads at work. They are linear in what the model's pass gives anyway, and in character n-grams."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from tingchao.core.tasks import Task
from tingchao.models.batching import Floats, Ints
from tingchao.models.manifest import VECTOR, Calibration
from tingchao.models.ngrams import Hashes, written_ngrams
from tingchao.models.scoring import softmax

LONGEST_NGRAM = 2  # stored heads are refitted only for a new model, so change this together with one
_LEAST_SCORE = 1e-6


class Features(NamedTuple):
    texts: Sequence[str]  # as models read them
    dense: Floats
    columns: Mapping[str, slice]  # where `dense` has the vector, and the log of each task's scores

    @classmethod
    def of(cls, texts: Sequence[str], vectors: Floats, scores: Mapping[str, Floats]) -> Self:
        units = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-9)
        features = cls(texts, units, {VECTOR: slice(0, units.shape[1])})
        for task, found in scores.items():
            features = features.with_scores(task, found)
        return features

    def with_scores(self, task: str, scores: Floats) -> Self:
        logs, width = np.log(scores.clip(_LEAST_SCORE)), self.dense.shape[1]
        return self._replace(
            dense=np.hstack([self.dense, logs - logs.mean(1, keepdims=True)]),
            columns={**self.columns, task: slice(width, width + logs.shape[1])},
        )

    def only(self, rows: Sequence[int]) -> Self:
        return self._replace(texts=[self.texts[row] for row in rows], dense=self.dense[list(rows)])


def ngram_entries(texts: Sequence[str]) -> tuple[Hashes, Ints, NDArray[np.float64]]:
    """The hash, row and value of each entry of a sparse matrix with one row of unit length a text."""
    hashes, rows = written_ngrams(texts, LONGEST_NGRAM)
    return hashes, rows, 1 / np.sqrt(np.bincount(rows)[rows])


@dataclass(frozen=True)
class LightHead:
    dense: Floats  # classes × the columns of `Features.dense`
    keys: Hashes
    ngrams: NDArray[np.float16]  # classes × keys
    bias: Floats
    lean: Floats  # as in `Calibration`

    @property
    def calibration(self) -> Calibration:
        return Calibration(lean=tuple(self.lean.tolist()))

    def to_bytes(self) -> bytes:
        np.savez(file := io.BytesIO(), allow_pickle=False, **vars(self))
        return file.getvalue()

    @classmethod
    def from_bytes(cls, content: bytes) -> Self:
        arrays = np.load(io.BytesIO(content), allow_pickle=False)
        return cls(*(arrays[one.name] for one in fields(cls)))


class HeadStack:
    """Several heads as one, so that each text's n-grams are found and looked up once for them all."""

    def __init__(self, heads: Sequence[LightHead]) -> None:
        self.heads = heads
        self._dense = np.vstack([head.dense for head in heads])
        self._bias = np.hstack([head.bias for head in heads])
        # One entry for each key and class that has a weight, ordered by key.
        keys_by_class = [head.keys for head in heads for _ in head.bias]
        keys = np.hstack(keys_by_class)
        order = np.argsort(keys, kind="stable")
        self._classes = np.repeat(np.arange(len(self._bias)), [len(one) for one in keys_by_class])[order]
        self._weights = np.hstack([head.ngrams.ravel() for head in heads]).astype(np.float32)[order]
        self._keys, self._counts = np.unique(keys, return_counts=True)
        self._firsts = self._counts.cumsum() - self._counts

    def scores(self, features: Features) -> list[Floats]:
        """For each head, texts × classes."""
        logits = np.einsum("rd,cd->rc", features.dense, self._dense) + self._bias
        logits += self._ngram_logits(features.texts)
        ends = np.cumsum([len(head.bias) for head in self.heads])
        return [softmax(one) for one in np.hsplit(logits, ends[:-1])]

    def _ngram_logits(self, texts: Sequence[str]) -> NDArray[np.float64]:
        hashes, rows, values = ngram_entries(texts)
        places = np.searchsorted(self._keys, hashes).clip(max=len(self._keys) - 1)
        counts = self._counts[places] * (self._keys[places] == hashes)
        entries = np.arange(counts.sum()) + np.repeat(self._firsts[places] - counts.cumsum() + counts, counts)
        width = len(self._bias)
        cells = np.repeat(rows * width, counts) + self._classes[entries]
        sums = np.bincount(cells, np.repeat(values, counts) * self._weights[entries], len(texts) * width)
        return sums.reshape(len(texts), width).astype(np.float64)


@dataclass(frozen=True)
class TaughtHeads:
    """What an analyzer is to apply on top of its model."""

    tasks: Sequence[Task] = ()
    stack: HeadStack | None = None  # with a head for each of `tasks`
    targets: Mapping[str, HeadStack] = field(default_factory=dict)
