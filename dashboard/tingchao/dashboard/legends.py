"""Tasks as pages show them: titles in one language, and colours that SVG can take."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Final

from tingchao.core.filter import Filter, spell_label
from tingchao.core.measurement import Language
from tingchao.core.tasks import BUILT_IN, Label, Task
from tingchao.dashboard.queries.posts import Row, labels_of

NEUTRAL: Final = "var(--neutral)"  # a grey that suits the theme

_NO_COLOUR: Final = Label.model_fields["colour"].default
# A task of many labels repeats its colours, so each repeat is tinted to tell them apart.
_TINTS: Final = ("white 50%", "black 40%", "white 75%", "black 65%")


@dataclass(frozen=True)
class Swatch:
    """What a legend, a bar or a badge shows of one label."""

    title: str
    colour: str = NEUTRAL


@dataclass(frozen=True)
class Legend:
    task: Task
    title: str
    swatches: dict[str, Swatch]  # by label, in the task's order

    @property
    def name(self) -> str:
        return self.task.name

    @property
    def built_in(self) -> bool:
        return self.name in BUILT_IN

    @property
    def choices(self) -> list[list[str]]:
        """What a filter or a rule may ask for: the flagged labels together, and each label alone."""
        together = [list(self.task.flagged)] if len(self.task.flagged) > 1 else []
        return [*together, *([label] for label in self.swatches)]

    def spell(self, labels: Iterable[str]) -> str:
        return ",".join(spell_label(self.name, label) for label in labels)

    def titles(self, labels: Iterable[str]) -> str:
        return " / ".join(self.swatches[label].title for label in labels)


def legend_of(task: Task, language: Language) -> Legend:
    uses: Counter[str] = Counter()
    swatches = {}
    for label in task.labels:
        swatches[label.name] = Swatch(getattr(label.title, language), _colour(label, uses[label.colour]))
        uses[label.colour] += 1
    return Legend(task, getattr(task.title, language), swatches)


def legends_of(tasks: Mapping[str, Task], language: Language) -> dict[str, Legend]:
    return {name: legend_of(task, language) for name, task in tasks.items()}


def badges(post: Row, legends: Mapping[str, Legend]) -> Iterator[Swatch]:
    """What is worth saying of a post. Labels such as "none" are not, nor is a stance that was not taught."""
    given = labels_of(post)
    for name, legend in legends.items():
        if (swatch := legend.swatches.get(given.get(name, ""))) and swatch.colour != NEUTRAL:
            yield swatch if legend.built_in else Swatch(f"{legend.title} · {swatch.title}", swatch.colour)
    for stance in post["stance"]:
        swatch = legends["stance"].swatches[stance["label"]]
        if stance["taught"] and swatch.colour != NEUTRAL:
            yield Swatch(f"{swatch.title} · {stance['target']}", swatch.colour)


def ordered_labels(where: Filter, tasks: Mapping[str, Task]) -> dict[str, list[str]]:
    """The labels that a filter asks for, by task, in the order that pages list them in."""
    wanted = where.wanted_labels(tasks)
    return {
        name: [label for label in task.label_names if label in wanted[name]]
        for name, task in tasks.items()
        if name in wanted
    }


def largest_labels(counts: Mapping[str, int], most: int) -> list[str]:
    """All the labels in their own order or, where there are more than `most`, the commonest that occur."""
    if len(counts) <= most:
        return list(counts)
    return [label for label, count in Counter(counts).most_common(most) if count]


def _colour(label: Label, earlier_uses: int) -> str:
    if label.colour == _NO_COLOUR:
        return NEUTRAL
    if not earlier_uses:
        return label.colour
    return f"color-mix(in srgb, {label.colour}, {_TINTS[(earlier_uses - 1) % len(_TINTS)]})"
