"""What the classifiers are asked, and what they answer."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal, Protocol

Task = Literal["bullying", "ethics", "category", "stance"]

LABELS: Final[dict[Task, tuple[str, ...]]] = {
    "bullying": ("gender", "other", "none"),
    "ethics": ("moral", "immoral", "illegal", "none"),
    "category": (
        "finance",
        "real_estate",
        "education",
        "technology",
        "military",
        "auto",
        "sports",
        "games",
        "entertainment",
    ),
    "stance": ("favor", "against", "none"),
}
ABUSIVE: Final = ("gender", "other")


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


@dataclass(slots=True)
class Analysis:
    model: str
    bullying: Prediction
    ethics: Prediction
    category: Prediction | None = None
    stance: tuple[Stance, ...] = ()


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
        """One result a passage, in order. Blocks. No result depends on its neighbours."""
