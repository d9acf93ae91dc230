"""Labelled text, as training and evaluation take it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from tingchao.core.analysis import LABELS, Task
from tingchao.core.text import own_words
from tingchao.models.analyzer import readable
from tingchao.models.batching import windows


@dataclass(frozen=True, slots=True)
class Example:
    """`text` and `target` are as models read them. `truth` gives each known task a share for each label."""

    text: str
    truth: dict[Task, tuple[float, ...]]
    target: str = ""
    weight: float = 1.0

    def label(self, task: Task) -> int:
        shares = self.truth[task]
        return shares.index(max(shares))


def plain_words(text: str) -> str:
    return readable(own_words(text))


def certainly(task: Task, label: str) -> dict[Task, tuple[float, ...]]:
    return {task: tuple(float(name == label) for name in LABELS[task])}


def labelled(text: str, task: Task, label: str, target: str = "") -> Example:
    return Example(plain_words(text), certainly(task, label), readable(target))


def for_task(examples: Iterable[Example], task: Task) -> list[Example]:
    return [example for example in examples if task in example.truth]


def in_windows(examples: Iterable[Example]) -> list[Example]:
    """Long texts cut as they are when served, each window under its text's labels."""
    return [replace(example, text=piece) for example in examples for piece in windows(example.text)]
