"""A linear model on character n-grams, which remembers the slang and names that a small encoder blurs."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tingchao.models.batching import Floats, Ints
from tingchao.models.bundle import Arrays

FIRST_HAN = 0x4E00
_MULTIPLIER = np.uint32(0x9E3779B1)
_SYLLABLES_FROM = 0x110000  # past Unicode, so that no syllable is taken for a character

Hashes = NDArray[np.uint32]


def find_ngrams(
    texts: Sequence[str], targets: Sequence[str], sounds: NDArray[np.uint16]
) -> tuple[Hashes, Ints]:
    """The hash of each distinct n-gram of each text, in rising order, and the number of that text.

    Hashes depend on the target, since words take sides only for a given one. `sounds` numbers the syllable
    of each Chinese character: runs of syllables survive homophones, and symbols put between characters.
    """
    codes, rows = _characters(texts)
    seeds = np.array([zlib.crc32(target.encode()) + 1 & 0xFFFFFFFF for target in targets], np.uint32)
    spoken = (codes >= FIRST_HAN) & (codes < FIRST_HAN + len(sounds))
    syllables = sounds[codes[spoken] - FIRST_HAN] + np.uint32(_SYLLABLES_FROM)
    return _distinct([*_runs(codes, rows, seeds), *_runs(syllables, rows[spoken], seeds)[1:]])


def written_ngrams(texts: Sequence[str], longest: int) -> tuple[Hashes, Ints]:
    """As `find_ngrams`, for runs of up to `longest` characters (three at most), with no target or sounds."""
    return _distinct(_runs(*_characters(texts), np.ones(len(texts), np.uint32))[:longest])


def _characters(texts: Sequence[str]) -> tuple[Hashes, Hashes]:
    codes = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
    return codes, np.repeat(np.arange(len(texts), dtype=np.uint32), [len(text) for text in texts])


def _distinct(runs: list[NDArray[np.uint64]]) -> tuple[Hashes, Ints]:
    pairs = np.concatenate(runs)
    pairs.sort()
    pairs = pairs[np.diff(pairs, prepend=~pairs[:1]) != 0]
    return (pairs >> 32).astype(np.uint32), (pairs & 0xFFFFFFFF).astype(np.int64)


def _runs(codes: Hashes, rows: Hashes, seeds: Hashes) -> list[NDArray[np.uint64]]:
    """For runs of one, two and three codes within a text: the hash and the row, packed in one number."""
    runs = []
    hashes = seeds[rows]
    for last in range(3):
        tail = codes[last:]
        hashes = hashes[: len(tail)] * _MULTIPLIER + tail
        within = rows[: len(tail)] == rows[last:]
        runs.append(hashes[within].astype(np.uint64) << 32 | rows[last:][within])
    return runs


@dataclass(frozen=True)
class Ngrams:
    keys: Hashes
    rarity: NDArray[np.uint8]
    """Each key's inverse document frequency, in any unit."""
    weights: NDArray[np.int8]
    """Classes × keys, in units of `step`."""
    step: Floats
    sounds: NDArray[np.uint16]

    @classmethod
    def stored_in(cls, arrays: Arrays, task: str) -> Self | None:
        if f"ngrams.{task}.keys" not in arrays:
            return None
        return cls(*(arrays[f"ngrams.{task}.{field.name}"] for field in fields(cls)))

    def arrays(self, task: str) -> Arrays:
        return {f"ngrams.{task}.{field.name}": getattr(self, field.name) for field in fields(self)}

    def features(
        self, texts: Sequence[str], targets: Sequence[str]
    ) -> tuple[NDArray[np.float64], Ints, Ints]:
        """The values, rows and columns of a sparse matrix with one row of unit length a text."""
        hashes, rows = find_ngrams(texts, targets, self.sounds)
        columns = np.searchsorted(self.keys, hashes).clip(max=len(self.keys) - 1)
        known = self.keys[columns] == hashes
        rows, columns = rows[known], columns[known]
        values = self.rarity[columns].astype(np.float64)
        return values / np.sqrt(np.bincount(rows, values**2))[rows], rows, columns

    def logits(self, texts: Sequence[str], targets: Sequence[str]) -> Floats:
        values, rows, columns = self.features(texts, targets)
        sums = [np.bincount(rows, values * weights[columns], len(texts)) for weights in self.weights]
        return np.multiply(np.stack(sums, 1), self.step, dtype=np.float32)
