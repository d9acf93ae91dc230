"""What the classifiers are asked, and what they answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from tingchao.core.tasks import BUILT_IN


@dataclass(slots=True)
class Prediction:
    """`label` follows the model's fitted thresholds, so it need not have the highest score."""

    label: str
    scores: dict[str, float]


@dataclass(slots=True)
class Stance:
    target: str
    label: str
    scores: dict[str, float]
    taught: bool = False  # by a head that learned this target, and not by the model's general guess


@dataclass(slots=True)
class Analysis:
    """Any task may be absent: the model lacks it, or the text is too short for it."""

    model: str
    predictions: dict[str, Prediction]  # by task
    stance: tuple[Stance, ...] = ()
    revision: str = ""  # of the taught heads that took part; empty where nothing was taught

    def label_of(self, task: str) -> str | None:
        prediction = self.predictions.get(task)
        return prediction.label if prediction else None

    @property
    def bullying(self) -> Prediction | None:
        return self.predictions.get("bullying")

    @property
    def ethics(self) -> Prediction | None:
        return self.predictions.get("ethics")

    @property
    def category(self) -> Prediction | None:
        return self.predictions.get("category")

    @property
    def emotion(self) -> Prediction | None:
        return self.predictions.get("emotion")

    @property
    def danger(self) -> Prediction | None:
        return self.predictions.get("danger")

    @property
    def labels(self) -> dict[str, Prediction]:
        """The tasks that are not built in."""
        return {task: found for task, found in self.predictions.items() if task not in BUILT_IN}


@dataclass(slots=True)
class Passage:
    """A writer's own words, and the targets to judge their stance toward."""

    text: str
    targets: tuple[str, ...] = ()


class Analyzer(Protocol):
    @property
    def version(self) -> str:
        """Names the weights; stored with every result."""

    def analyze(self, passages: Sequence[Passage]) -> list[Analysis]:
        """One result a passage, in order. Blocks. No result depends on its neighbours.

        An installation's analyzer follows the taught heads, so it reads the store and may raise `Outage`.
        A result is up to date while its `revision` is `head_revisions(state).of(passage.targets)`.
        """
