"""What a task is. Filters, stores, rules and pages know a task only by its description."""

from typing import Annotated, Final, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

_GREY = "#b4c5d6"


class Title(NamedTuple):
    en: str
    zh: str


class Label(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    title: Title
    colour: Annotated[str, Field(pattern=r"^#[0-9a-f]{6}$")] = _GREY
    flagged: bool = False  # a sign of trouble: what `any` means in a filter, and what a rule counts


class Task(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: str
    title: Title
    labels: tuple[Label, ...]
    takes_target: bool = False
    pooling: Literal["mean", "peak"] = "mean"
    """How the windows of a long text combine. `peak` takes the window least likely to have the last label."""
    shortest_text: int = 0
    """In characters. A shorter text gets no label."""

    @property
    def label_names(self) -> tuple[str, ...]:
        return tuple(label.name for label in self.labels)

    @property
    def flagged(self) -> tuple[str, ...]:
        return tuple(label.name for label in self.labels if label.flagged)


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
