"""Which posts are meant: one type for URLs, the API, export, rules and replay."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from tingchao.core.analysis import ABUSIVE, LABELS, Task
from tingchao.core.clock import Moment
from tingchao.core.post import MAX_NAME_LENGTH
from tingchao.core.record import LIVE

RunName = Annotated[str, Field(pattern=r"^\w[\w.-]{0,63}$")]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]


def _listed(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _labels_of(task: Task) -> AfterValidator:
    shorthands = {"any": ABUSIVE} if task == "bullying" else {}

    def check(labels: tuple[str, ...]) -> tuple[str, ...]:
        labels = tuple(label for given in labels for label in shorthands.get(given, (given,)))
        if unknown := set(labels) - set(LABELS[task]):
            raise ValueError(f"{min(unknown)!r} is not one of {', '.join([*LABELS[task], *shorthands])}")
        return labels

    return AfterValidator(check)


Labels = Annotated[tuple[str, ...], BeforeValidator(_listed)]


class Filter(BaseModel):
    """Every stated condition must hold. With none, all live posts of all time match."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    run: RunName = LIVE
    since: Moment | None = None  # inclusive
    until: Moment | None = None  # exclusive
    topic: Name | None = None
    conversation: Name | None = None
    platform: Name | None = None
    ids: Annotated[Labels, Field(max_length=10_000)] = ()
    search: Name | None = None  # words, split at spaces; each must occur in the folded text
    bullying: Annotated[Labels, _labels_of("bullying")] = ()
    ethics: Annotated[Labels, _labels_of("ethics")] = ()
    category: Annotated[Labels, _labels_of("category")] = ()
    target: Name | None = None
    stance: Annotated[Labels, _labels_of("stance")] = ()  # toward `target`, or toward any without one
    timed: bool = False  # leave out posts of which only the day is known

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError("`since` is later than `until`")
        return self

    def but(self, **changes: Any) -> Self:
        """A checked copy with some conditions replaced."""
        return self.model_validate(self.model_dump(exclude_defaults=True) | changes)
