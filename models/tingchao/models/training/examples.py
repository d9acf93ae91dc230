"""Labelled text, as training and evaluation take it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from tingchao.core.tasks import BUILT_IN
from tingchao.core.text import own_words
from tingchao.models.analyzer import readable
from tingchao.models.batching import windows

Truth = dict[str, tuple[float, ...]]
"""For each task that is known, a share for each label. They add up to the weight that the row has for it."""


@dataclass(frozen=True, slots=True)
class Example:
    """`text` and `target` are as models read them."""

    text: str
    truth: Truth
    target: str = ""

    def label(self, task: str) -> int:
        shares = self.truth[task]
        return shares.index(max(shares))


def plain_words(text: str) -> str:
    return readable(own_words(text))


def certainly(task: str, label: str, weight: float = 1.0) -> Truth:
    return {task: tuple(weight * (name == label) for name in BUILT_IN[task].label_names)}


def labelled(text: str, task: str, label: str, target: str = "") -> Example:
    return Example(plain_words(text), certainly(task, label), readable(target))


def for_task(examples: Iterable[Example], task: str) -> list[Example]:
    return [example for example in examples if task in example.truth]


def in_windows(examples: Iterable[Example]) -> list[Example]:
    """Long texts cut as they are when served, each window under its text's labels."""
    return [replace(example, text=piece) for example in examples for piece in windows(example.text)]
