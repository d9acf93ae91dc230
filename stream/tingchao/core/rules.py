"""Alert rules and silences, as the settings file, the store and the dashboard hold them."""

import secrets
from collections.abc import Mapping
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any, Final, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from tingchao.core.clock import Moment, now
from tingchao.core.errors import TingchaoError, explain
from tingchao.core.filter import Filter, Name, RunName, read_labels, spell_label
from tingchao.core.state import Shelf, State
from tingchao.core.tasks import BUILT_IN, BULLYING, STANCE, Task, tasks_in_force
from tingchao.core.teaching import taught_targets

Kind = Literal["spike", "threshold", "volume", "stance-shift", "refuted-claim", "source-silent"]
GroupBy = Literal["topic", "conversation", "all", "target", "claim", "source"]

_LABEL_KINDS: Final = ("spike", "threshold", "stance-shift")

# The labels that need no task's name before them.
_TASK_OF: Final = {"any": BULLYING.name} | {
    label: task.name for task in BUILT_IN.values() for label in task.label_names if label != "none"
}
_FIXED_GROUPING: Final = {"stance-shift": "target", "refuted-claim": "claim", "source-silent": "source"}

# Where a kind's defaults differ from those of a spike.
_KIND_DEFAULTS: Final[dict[str, dict[str, Any]]] = {
    "threshold": {"window_minutes": 15, "min_share": 0},
    "volume": {"window_minutes": 15, "min_posts": 50, "min_voices": 20, "ratio": 3, "group_by": "topic"},
    "stance-shift": {
        "window_minutes": (15, 60),
        "label": "against",
        "min_posts": 30,
        "ratio": 2,
        "group_by": "target",
    },
    "refuted-claim": {"window_minutes": 60, "min_posts": 5, "min_voices": 5, "group_by": "claim"},
    "source-silent": {"window_minutes": 10, "resolve_minutes": 2, "group_by": "source"},
}

_OneOrMore = BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)
_Ascending = AfterValidator(lambda values: tuple(sorted(set(values))))
_Minutes = Annotated[int, Field(ge=1, le=1440)]


def _spelled(label: str) -> str:
    return spell_label(_TASK_OF[label], label) if label in _TASK_OF else label


def _of_one_task(label: str) -> str:
    if len({task for task, _ in read_labels(_spelled(label))}) != 1:
        raise ValueError("a rule counts the labels of one task, written as NAME=VALUE,VALUE")
    try:
        Filter(label=(_spelled(label),))
    except ValidationError as error:
        raise ValueError(explain(error).removeprefix("label: ")) from None
    return label


@lru_cache(maxsize=1024)  # the engine asks at every check
def _task_and_labels(label: str) -> tuple[str, tuple[str, ...]]:
    tasks, labels = zip(*read_labels(_spelled(label)), strict=True)
    return tasks[0], labels


def family_of(kind: Kind) -> Kind:
    """A spike and a threshold are two tests for the same trouble."""
    return "spike" if kind == "threshold" else kind


class Rule(BaseModel):
    """When to open an incident. docs/alerts.md says which fields each kind reads."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    name: RunName
    kind: Kind = "spike"
    enabled: bool = True
    shadow: bool = False  # records incidents and pages no one

    where: Filter = Filter()
    label: Annotated[str, AfterValidator(_of_one_task)] = "any"  # a built-in label, or as in a filter
    min_score: float | None = Field(default=None, gt=0, le=1)  # flag by the labels' summed score instead
    group_by: Annotated[tuple[GroupBy, ...], _OneOrMore, Field(min_length=1)] = ("topic", "conversation")
    window_minutes: Annotated[
        tuple[_Minutes, ...], _OneOrMore, _Ascending, Field(min_length=1, max_length=8)
    ] = (5, 15, 60, 180)

    min_posts: int = Field(default=12, ge=1)
    min_voices: int = Field(default=6, ge=1)  # among the flagged posts
    min_share: float = Field(default=0.1, ge=0, le=1)
    baseline_hours: int = Field(default=24, ge=1, le=168)
    ratio: float = Field(default=1.5, ge=1, le=1000)  # how far above its baseline a group may drift
    sigmas: float = Field(default=4.75, ge=0, le=100)  # above the baseline; by chance once in a million
    max_gap_minutes: int = Field(default=1440, ge=1, le=525_600)  # for a source that answers with no posts

    pending_minutes: int = Field(default=0, ge=0, le=1440)
    resolve_minutes: _Minutes = 15
    repeat_minutes: int = Field(default=240, ge=1, le=525_600)
    channels: Annotated[tuple[Name, ...], _OneOrMore] = ()  # all of them, where none is named

    @model_validator(mode="before")
    @classmethod
    def _with_defaults_of_kind(cls, fields: Any) -> Any:
        return (
            _KIND_DEFAULTS.get(str(fields.get("kind")), {}) | fields if isinstance(fields, dict) else fields
        )

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        fixed = _FIXED_GROUPING.get(self.kind)
        groupings = [fixed] if fixed else ["topic", "conversation", "all"]
        if not set(self.group_by) <= set(groupings):
            raise ValueError(f"a {self.kind} rule groups by {' or '.join(groupings)}")
        if (self.kind == "stance-shift") != (self.task == STANCE.name):
            raise ValueError("the labels favor and against go with the kind stance-shift, and no others do")
        if self.min_score is not None and self.task == STANCE.name:
            raise ValueError("min_score does not go with a stance")
        if self.where.model_dump(exclude_defaults=True).keys() & {"run", "since", "until"}:
            raise ValueError("a rule's filter names no run and no times")
        return self

    @property
    def task(self) -> str | None:
        """None for a kind that reads no labels."""
        return _task_and_labels(self.label)[0] if self.kind in _LABEL_KINDS else None

    @property
    def labels(self) -> tuple[str, ...]:
        """As they were given, so `any` may be among them."""
        return _task_and_labels(self.label)[1] if self.task else ()

    @property
    def flagging(self) -> Filter:
        """The posts that carry one of its labels: all posts, for a kind that reads none."""
        return Filter(label=(_spelled(self.label),) if self.task else (), taught=self.task == STANCE.name)

    def check_labels(self, tasks: Mapping[str, Task]) -> None:
        """Refuses a rule that names a task or label which is not in force."""
        try:
            self.flagging.check_labels(tasks)
            self.where.check_labels(tasks)
        except TingchaoError as error:
            remedy = "Teach it, or change or disable the rule."
            raise TingchaoError(f"The rule {self.name} cannot fire. {error} {remedy}") from None

    def but(self, **changes: Any) -> Self:
        """A checked copy with some fields replaced."""
        return self.model_validate(self.model_dump() | changes)


DEFAULT_RULES: Final = {
    rule.name: rule
    for rule in (
        Rule(name="gender-bullying-spike", label="gender"),
        Rule(name="bullying-spike"),
        Rule(name="refuted-claim-spreading", kind="refuted-claim"),
        Rule(name="source-silent", kind="source-silent"),
    )
}


def saved_rules(state: State) -> Shelf[Rule]:
    """By name. One that is named like a default rule replaces it, until it is removed again."""
    return Shelf(state, "rules", Rule)


def current_rules(state: State) -> dict[str, Rule]:
    """Every rule by name, disabled ones included."""
    return DEFAULT_RULES | saved_rules(state).all()


def find_rule(state: State, name: str) -> Rule:
    rules = current_rules(state)
    if name not in rules:
        raise TingchaoError(f"No rule is named {name!r}. There are: {', '.join(rules)}.")
    return rules[name]


def save_rule(state: State, rule: Rule) -> None:
    """The evaluator applies it from its next evaluation on."""
    if rule.enabled:
        rule.check_labels(tasks_in_force(state))
    saved_rules(state).put(rule.name, rule)


def idle_rules(state: State) -> dict[str, str]:
    """For each enabled rule that waits for something to be taught, a sentence that says what."""
    tasks, taught = tasks_in_force(state), taught_targets(state)
    reasons = {}
    for rule in (rule for rule in current_rules(state).values() if rule.enabled):
        target = rule.where.target
        if rule.kind == "stance-shift" and not (target in taught if target else taught):
            untaught = f"{target!r} is not taught" if target else "no target is taught"
            reasons[rule.name] = f"The rule {rule.name} cannot fire: {untaught}. See `tingchao teach --help`."
        try:
            rule.check_labels(tasks)
        except TingchaoError as error:
            reasons[rule.name] = str(error)
    return reasons


class Silence(BaseModel):
    """Incidents that match are recorded and page no one. With no rule and no group, all match."""

    model_config = ConfigDict(frozen=True, extra="forbid", str_strip_whitespace=True)

    id: str = Field(default_factory=lambda: secrets.token_hex(4))
    rule: Name | None = None
    group: Name | None = None  # a topic, with its conversations; or any other group's name
    since: Moment = Field(default_factory=now)
    until: Moment
    reason: str = Field(min_length=1, max_length=500)

    @model_validator(mode="after")
    def _ends_later(self) -> Self:
        if self.until <= self.since:
            raise ValueError("a silence must end in the future")
        return self


def silences(state: State) -> Shelf[Silence]:
    """By id. Remove one to end it early."""
    return Shelf(state, "silences", Silence)


def add_silence(state: State, silence: Silence) -> Silence:
    if silence.rule:
        find_rule(state, silence.rule)
    silences(state).put(silence.id, silence)
    return silence


def active_silences(state: State, at: datetime) -> list[Silence]:
    return [silence for silence in silences(state).all().values() if silence.since <= at < silence.until]
