"""What a rule saw in one group and window, in numbers and as a sentence."""

from typing import Final, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from tingchao.core.clock import Moment
from tingchao.core.rules import GroupBy, Kind, family_of
from tingchao.core.tasks import BUILT_IN, BULLYING

Language = Literal["en", "zh"]


class Group(NamedTuple):
    by: GroupBy
    name: str


EVERYTHING: Final = Group("all", "all")


class Measurement(BaseModel):
    model_config = ConfigDict(frozen=True)

    rule: str
    kind: Kind
    group: Group
    since: Moment
    until: Moment
    task: str | None = None  # what was flagged, where the rule reads labels. Release 0.1.0 did not note it
    labels: tuple[str, ...] = ()
    posts: int = 0
    flagged: int = 0
    voices: int = 0  # among the flagged posts
    anonymous: int = 0  # flagged posts with no author, each counted as a voice of its own
    usual: float | None = None  # the baseline: a share or, for a volume rule, posts in such a window
    tolerated: float | None = None  # the highest value that still counts as normal drift, in the same unit
    sigmas: float | None = None  # how far above `usual` the window is
    copied: float | None = None  # the share of the flagged posts that are in the largest copy-paste wave
    cause: str | None = None  # why a source is silent
    unmet: tuple[str, ...] = ()  # the rule's fields that keep it from firing; none, if it fires

    @property
    def share(self) -> float:
        return self.flagged / self.posts if self.posts else 0.0

    @property
    def minutes(self) -> int:
        return max(1, round((self.until - self.since).total_seconds() / 60))

    def is_like(self, kind: Kind, task: str | None) -> bool:
        """Whether a rule of that kind and task looks for the same trouble."""
        return family_of(kind) == family_of(self.kind) and (task == self.task or None in (task, self.task))

    def describe(self, language: Language = "en") -> str:
        """Such as "46 of 120 flagged in 15 min, usually 4%, 39 voices". It quotes no post."""
        volume, silent = self.kind == "volume", self.kind == "source-silent"
        clauses = {
            self.kind if self.kind in _CLAUSES else "share": True,
            "usual posts" if volume else "usual share": self.usual is not None,
            "voices": not silent,
            "anonymous": self.anonymous,
            "copied": self.copied,
        }
        chinese = language == "zh"
        wanted = (_CLAUSES[clause][chinese] for clause, applies in clauses.items() if applies)
        flagged_as = self._flagged_as(chinese)
        return ("，" if chinese else ", ").join(clause.format(self, flagged_as) for clause in wanted)

    def _flagged_as(self, chinese: bool) -> str:
        """Such as " (Emotion: Angry)". "Flagged" alone means bullying."""
        if self.task is None or self.task == BULLYING.name:
            return ""
        task, labels = self.task, self.labels
        if known := BUILT_IN.get(task):
            wanted = {*labels, *(known.flagged if "any" in labels else ())}
            task = known.title[chinese]
            labels = tuple(label.title[chinese] for label in known.labels if label.name in wanted)
        return f"（{task}：{'、'.join(labels)}）" if chinese else f" ({task}: {' or '.join(labels)})"


_CLAUSES: Final = {
    "share": (
        "{0.flagged} of {0.posts} flagged{1} in {0.minutes} min",
        "{0.minutes} 分钟内 {0.posts} 条中有 {0.flagged} 条被标记{1}",
    ),
    "volume": ("{0.posts} posts in {0.minutes} min", "{0.minutes} 分钟内有 {0.posts} 条"),
    "refuted-claim": (
        "{0.flagged} posts repeat a refuted claim in {0.minutes} min",
        "{0.minutes} 分钟内有 {0.flagged} 条在传播已被驳斥的说法",
    ),
    "source-silent": ("nothing for {0.minutes} min: {0.cause}", "已 {0.minutes} 分钟没有数据：{0.cause}"),
    "usual share": ("usually {0.usual:.0%}", "平时为 {0.usual:.0%}"),
    "usual posts": ("usually {0.usual:.0f}", "平时为 {0.usual:.0f} 条"),
    "voices": ("{0.voices} voices", "来自 {0.voices} 个声音"),
    "anonymous": (
        "{0.anonymous} with no author and counted as one each",
        "其中 {0.anonymous} 条没有作者，各算一个",
    ),
    "copied": ("{0.copied:.0%} the same sentence", "{0.copied:.0%} 是同一句话"),
}
