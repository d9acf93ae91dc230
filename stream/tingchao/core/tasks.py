"""What a task is. Filters, stores, rules and pages know a task only by its description."""

import re
from collections.abc import Collection, Sequence
from itertools import cycle
from typing import Annotated, Final, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, model_validator

from tingchao.core.errors import TingchaoError, explain
from tingchao.core.state import Shelf, State

MAX_LABELS: Final = 100  # of one task
MAX_ADDED_TASKS: Final = 50
MAX_TASK_NAME_LENGTH: Final = 100  # also of a label's name

_GREY = "#b4c5d6"
_PALETTE = ("#3d7ea6", "#e08a3c", "#4fa39a", "#c9566b", "#6277cc", "#7d8f4e", "#a26fbd", "#a37c55", "#77879a")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f]")


def _plain(name: str) -> str:
    if name != name.strip() or _CONTROL.search(name):
        raise ValueError("a name is one line, with no space at either end")
    return name


TaskName = Annotated[str, Field(min_length=1, max_length=MAX_TASK_NAME_LENGTH), AfterValidator(_plain)]
LabelName = TaskName


class Title(NamedTuple):
    en: str
    zh: str


class Label(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: LabelName
    title: Title
    colour: Annotated[str, Field(pattern=r"^#[0-9a-f]{6}$")] = _GREY
    flagged: bool = False  # a sign of trouble: what `any` means in a filter, and what a rule counts


class Task(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: TaskName
    title: Title
    labels: tuple[Label, ...]
    takes_target: bool = False
    pooling: Literal["mean", "peak"] = "mean"
    """How the windows of a long text combine. `peak` takes the window least likely to have the last label."""
    shortest_text: int = 0
    """In characters. A shorter text gets no label."""

    @model_validator(mode="after")
    def _offers_a_choice(self) -> Self:
        if not 2 <= len(set(self.label_names)) == len(self.labels) <= MAX_LABELS:
            raise ValueError(f"a task has 2 to {MAX_LABELS} labels, each named differently")
        return self

    @property
    def label_names(self) -> tuple[str, ...]:
        return tuple(label.name for label in self.labels)

    @property
    def flagged(self) -> tuple[str, ...]:
        return tuple(label.name for label in self.labels if label.flagged)

    def check(self, label: str) -> str:
        if label not in self.label_names:
            raise ValueError(f"{label!r} is not one of {', '.join(self.label_names)}")
        return label


def _label(name: str, en: str, zh: str, colour: str = _GREY, *, flagged: bool = False) -> Label:
    return Label(name=name, title=Title(en, zh), colour=colour, flagged=flagged)


BULLYING: Final = Task(
    name="bullying",
    title=Title("Bullying", "欺凌"),
    pooling="peak",
    labels=(
        _label("gender", "Gender-based", "性别欺凌", "#e0407b", flagged=True),
        _label("other", "Other bullying", "其他欺凌", "#f59a3b", flagged=True),
        _label("none", "Not bullying", "非欺凌"),
    ),
)
DANGER: Final = Task(
    name="danger",
    title=Title("Danger", "人身危险"),
    pooling="peak",
    labels=(
        _label("threat", "Threat", "威胁", "#b3202c", flagged=True),
        _label("doxxing", "Doxxing", "人肉开盒", "#7a2fb5", flagged=True),
        _label("none", "No danger", "无危险"),
    ),
)
EMOTION: Final = Task(
    name="emotion",
    title=Title("Emotion", "情绪"),
    labels=(
        _label("angry", "Angry", "愤怒", "#d9482f", flagged=True),
        _label("sad", "Sad", "悲伤", "#4a74b8", flagged=True),
        _label("fear", "Afraid", "担忧", "#8a6bbf", flagged=True),
        _label("happy", "Happy", "积极", "#3aa76d"),
        _label("surprise", "Surprised", "惊讶", "#e0b030"),
        _label("neutral", "Neutral", "中性"),
    ),
)
# Its titles say "reports", since a bare "Illegal" on a post reads as a verdict on the post itself.
ETHICS: Final = Task(
    name="ethics",
    title=Title("Conduct reported", "所述行为"),
    labels=(
        _label("moral", "Reports a good deed", "提及善行", "#2fa874"),
        _label("immoral", "Reports an immoral act", "提及失德行为", "#d9b21f", flagged=True),
        _label("illegal", "Reports an offence", "提及违法行为", "#c93a32", flagged=True),
        _label("none", "Reports no act", "未提及行为"),
    ),
)
CATEGORY: Final = Task(
    name="category",
    title=Title("Category", "类别"),
    shortest_text=10,
    labels=(
        _label("finance", "Finance", "财经", "#3d7ea6"),
        _label("real_estate", "Real estate", "房产", "#a37c55"),
        _label("education", "Education", "教育", "#4fa39a"),
        _label("technology", "Technology", "科技", "#6277cc"),
        _label("military", "Military", "军事", "#7d8f4e"),
        _label("auto", "Cars", "汽车", "#77879a"),
        _label("sports", "Sports", "体育", "#62a95c"),
        _label("games", "Games", "游戏", "#a26fbd"),
        _label("entertainment", "Entertainment", "娱乐", "#cf7f92"),
    ),
)
STANCE: Final = Task(
    name="stance",
    title=Title("Stance", "立场"),
    takes_target=True,
    pooling="peak",
    labels=(
        _label("favor", "In favour", "支持", "#2f8fe0"),
        _label("against", "Against", "反对", "#8a5cd6"),
        _label("none", "No stance", "无立场"),
    ),
)

BUILT_IN: Final = {task.name: task for task in (BULLYING, DANGER, EMOTION, ETHICS, CATEGORY, STANCE)}


def describe_task(name: str, labels: Sequence[str], flagged: Collection[str] = ()) -> Task:
    """A user's own task. Its names serve as its titles in every language."""
    try:
        described = [
            _label(label, label, label, colour, flagged=label in flagged)
            for label, colour in zip(labels, cycle(_PALETTE))
        ]
        return Task(name=name, title=Title(name, name), labels=tuple(described))
    except ValidationError as error:
        raise TingchaoError(f"{name!r} cannot be a task: {explain(error)}.") from None


def tasks_in_force(state: State) -> dict[str, Task]:
    """By name: the built-in tasks, then those that were taught or that a bundle declared."""
    return BUILT_IN | _added_tasks(state).all()


def add_task(state: State, task: Task) -> None:
    """Replaces a task of the same name. Stored posts keep their old labels until they are scored again."""
    if task.name in BUILT_IN:
        raise TingchaoError(f"{task.name!r} is a built-in task. Choose another name.")
    if task.takes_target:
        raise TingchaoError(f"{task.name!r} cannot take a target: only stance does.")
    if len(_added_tasks(state).all().keys() - {task.name}) >= MAX_ADDED_TASKS:
        raise TingchaoError(f"There is room for {MAX_ADDED_TASKS} tasks of your own. Forget one first.")
    _added_tasks(state).put(task.name, task)


def forget_task(state: State, name: str) -> bool:
    """Whether there was such a task. Stored posts keep its labels until they are scored again."""
    return _added_tasks(state).remove(name)


def _added_tasks(state: State) -> Shelf[Task]:
    return Shelf(state, "tasks", Task)
