"""From text to windows, from windows to token sequences, and from sequences to batches."""

from collections.abc import Iterator, Sequence
from itertools import chain, groupby

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tingchao.models.manifest import Template

WINDOW = 160  # characters: an ordinary post fits in one
POSITIONS = 256
_OVERLAP = 10
_TARGET_TOKENS = 32

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]


def windows(text: str) -> list[str]:
    """The text in pieces of like length, which overlap so that no short phrase is cut in two."""
    if len(text) <= WINDOW:
        return [text]
    span = len(text) - _OVERLAP
    count = -(-span // (WINDOW - _OVERLAP))
    return [text[n * span // count : (n + 1) * span // count + _OVERLAP] for n in range(count)]


class Sequencer:
    """Tokenises texts, and sets them with their targets into a model's template."""

    def __init__(self, tokenizer: str, template: Template) -> None:
        self._tokenizer = Tokenizer.from_str(tokenizer)
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a post is only text
        self._template = template
        fixed = sum(len(part) for part in template if isinstance(part, tuple))
        self._room = POSITIONS - _TARGET_TOKENS - fixed

    def __call__(self, texts: Sequence[str], targets: Sequence[str]) -> list[list[int]]:
        distinct = list(set(targets))
        spelled = dict(zip(distinct, self._tokens(distinct, _TARGET_TOKENS), strict=True))
        return [
            self._fill(text, spelled[target])
            for text, target in zip(self._tokens(texts, self._room), targets, strict=True)
        ]

    def _tokens(self, texts: Sequence[str], most: int) -> list[list[int]]:
        return [
            found.ids[:most] for found in self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        ]

    def _fill(self, text: list[int], target: list[int]) -> list[int]:
        sequence: list[int] = []
        for part in self._template:
            sequence += part if isinstance(part, tuple) else text if part == "text" else target
        return sequence


def of_equal_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Indices in batches of one length and at most `budget` tokens (or one sequence), longest first."""
    order = sorted(range(len(lengths)), key=lengths.__getitem__, reverse=True)
    for length, group in groupby(order, lengths.__getitem__):
        indices, rows = list(group), max(1, budget // length)
        for start in range(0, len(indices), rows):
            yield indices[start : start + rows]


def of_like_length(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Indices in batches of at most `budget` tokens once padded (or one sequence)."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > budget:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def pad(sequences: Sequence[Sequence[int]], length: int) -> tuple[Ints, NDArray[np.bool_]]:
    """Token ids in a rectangle, and a mask that is false at the padding."""
    mask = np.arange(length) < np.fromiter(map(len, sequences), np.int64)[:, None]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = np.fromiter(chain.from_iterable(sequences), np.int64)
    return ids, mask
