"""Which posts are meant: one type for URLs, the API, export, rules and replay."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Annotated, Any, Final, Self

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from tingchao.core.clock import Moment
from tingchao.core.errors import TingchaoError
from tingchao.core.post import MAX_NAME_LENGTH
from tingchao.core.record import LIVE
from tingchao.core.tasks import BUILT_IN, BULLYING, CATEGORY, DANGER, EMOTION, ETHICS, STANCE, Task

RunName = Annotated[str, Field(pattern=r"^\w[\w.-]{0,63}$")]
Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_LENGTH)]

_ANY: Final = "any"
_MOST_LABELS: Final = 1000
_SPECIAL: Final = re.compile(r"[\\,=]")
_ESCAPED: Final = re.compile(r"\\([\\,=])")
_BETWEEN_COMMAS: Final = re.compile(r"(?:\\.|[^,])+", re.DOTALL)
_NAME_AND_VALUE: Final = re.compile(r"((?:\\.|[^\\=])*)=(.*)", re.DOTALL)


@lru_cache(maxsize=8192)  # the search server's store spells every label of every post
def spell_label(task: str, label: str) -> str:
    """`NAME=VALUE`, with a backslash before any comma, equals sign or backslash in either."""
    return "=".join(_SPECIAL.sub(r"\\\g<0>", name) for name in (task, label))


def read_labels(text: str) -> Iterator[tuple[str, str]]:
    """Each task and label in `NAME=VALUE,VALUE,NAME=VALUE`."""
    task = ""
    for part in filter(str.strip, _BETWEEN_COMMAS.findall(text)):
        task, label = named.groups() if (named := _NAME_AND_VALUE.fullmatch(part)) else (task, part)
        if not (task.strip() and label.strip()):
            raise ValueError("write a label as NAME=VALUE, with commas between several values")
        yield _ESCAPED.sub(r"\1", task.strip()), _ESCAPED.sub(r"\1", label.strip())


def _meant(task: Task, label: str) -> tuple[str, ...]:
    """`any` stands for the flagged labels, unless the task has a label of that name."""
    if label == _ANY and task.flagged and _ANY not in task.label_names:
        return task.flagged
    return (label,)


def _checked(task: Task, label: str) -> tuple[str, ...]:
    try:
        return tuple(map(task.check, _meant(task, label)))
    except ValueError as error:
        raise ValueError(f"{error}, {_ANY}" if task.flagged else str(error)) from None


def _labels_of(task: Task) -> AfterValidator:
    return AfterValidator(lambda given: tuple(label for one in given for label in _checked(task, one)))


def _listed(value: object) -> object:
    return [part.strip() for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _one_label_each(given: tuple[str, ...]) -> tuple[str, ...]:
    pairs = {pair for text in given for pair in read_labels(text)}
    if len(pairs) > _MOST_LABELS or any(len(name) > MAX_NAME_LENGTH for pair in pairs for name in pair):
        raise ValueError(f"give at most {_MOST_LABELS:,} labels, of {MAX_NAME_LENGTH} characters at most")
    for task, label in pairs:
        if task in BUILT_IN:
            _checked(BUILT_IN[task], label)
    return tuple(spell_label(*pair) for pair in sorted(pairs))


Labels = Annotated[tuple[str, ...], BeforeValidator(_listed)]
NamedLabels = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda value: [value] if isinstance(value, str) else value),
    AfterValidator(_one_label_each),
]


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
    bullying: Annotated[Labels, _labels_of(BULLYING)] = ()
    danger: Annotated[Labels, _labels_of(DANGER)] = ()
    emotion: Annotated[Labels, _labels_of(EMOTION)] = ()
    ethics: Annotated[Labels, _labels_of(ETHICS)] = ()
    category: Annotated[Labels, _labels_of(CATEGORY)] = ()
    label: NamedLabels = ()  # NAME=VALUE for any task; of a task's values, one must hold
    target: Name | None = None
    stance: Annotated[Labels, _labels_of(STANCE)] = ()  # toward `target`, or toward any without one
    taught: bool = False  # see only taught stances: a post needs one, and a tally by target counts no other
    timed: bool = False  # leave out posts of which only the day is known

    @model_validator(mode="after")
    def _runs_forward(self) -> Self:
        if self.since and self.until and self.since > self.until:
            raise ValueError("`since` is later than `until`")
        return self

    def but(self, **changes: Any) -> Self:
        """A checked copy with some conditions replaced."""
        return self.model_validate(self.model_dump(exclude_defaults=True) | changes)

    def wanted_labels(self, tasks: Mapping[str, Task]) -> dict[str, set[str]]:
        """For each task with a condition, stance included, the labels of which a post needs one.

        Never fails, so a saved filter outlives a forgotten task: it finds the posts that still carry it.
        """
        wanted: dict[str, set[str]] = {}
        for task, label in read_labels(",".join(self.label)):
            wanted.setdefault(task, set()).update(_meant(tasks[task], label) if task in tasks else [label])
        for task in BUILT_IN:
            if labels := set(getattr(self, task)):
                wanted[task] = labels & wanted.get(task, labels)
        return wanted

    def check_labels(self, tasks: Mapping[str, Task]) -> None:
        """For a filter that a user has just given: refuses a task or label that is not in force."""
        for task, label in read_labels(",".join(self.label)):
            if task not in tasks:
                raise TingchaoError(f"There is no task named {task!r}. There are: {', '.join(tasks)}.")
            try:
                _checked(tasks[task], label)
            except ValueError as error:
                raise TingchaoError(f"{task}: {error}.") from None
