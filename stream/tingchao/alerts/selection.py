"""Which posts a rule counts, in which groups, and which of them it flags."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, Self

from tingchao.alerts.timeline import Sighting
from tingchao.core.analysis import ABUSIVE
from tingchao.core.filter import Filter
from tingchao.core.measurement import EVERYTHING, Group
from tingchao.core.rules import BULLYING_LABELS, GroupBy, Label, Rule
from tingchao.core.store import Mark

Subject = Literal["bullying", "ethics", "volume", "stance-shift", "refuted-claim", "source-silent"]


def subject_of(rule: Rule) -> Subject:
    if rule.kind == "spike" or rule.kind == "threshold":
        return "bullying" if rule.label in BULLYING_LABELS else "ethics"
    return rule.kind


def groups_of(mark: Mark, by: Iterable[GroupBy] = ("topic", "conversation")) -> list[Group]:
    groups = [Group("topic", topic) for topic in mark.topics] if "topic" in by else []
    # Only replies count in a conversation, or every lone post would make a group of its own.
    if "conversation" in by and mark.conversation and mark.conversation != mark.key.partition(":")[2]:
        groups.append(Group("conversation", mark.conversation))
    return groups


@dataclass(frozen=True, slots=True)
class PostSelection:
    """Rules that differ only in windows and thresholds select alike, and share a timeline."""

    subject: Subject
    where: Filter
    label: Label
    min_score: float | None
    group_by: tuple[GroupBy, ...]

    @classmethod
    def of(cls, rule: Rule) -> Self:
        return cls(subject_of(rule), rule.where, rule.label, rule.min_score, rule.group_by)

    def sightings(self, marks: Iterable[Mark], refuted: Mapping[str, str]) -> Iterator[Sighting]:
        """`refuted` names, by post key, the refuted claim that a post spreads."""
        if self.subject == "refuted-claim":
            if refuted:
                yield from ((m, [Group("claim", refuted[m.key])], True) for m in marks if m.key in refuted)
        elif self.subject == "stance-shift":
            for mark in marks:
                for stance in mark.stance:
                    if self.where.target in (None, stance.target):
                        yield mark, [Group("target", stance.target)], stance.label == self.label
        else:
            for mark in marks:
                # A bare repost adds to the volume, and has no words to be judged by.
                if mark.labels or self.subject == "volume":
                    yield mark, [EVERYTHING, *groups_of(mark, self.group_by)], self._flags(mark)

    def _flags(self, mark: Mark) -> bool:
        if self.subject != "bullying":
            return self.subject == "volume" or mark.labels.get("ethics") == self.label
        wanted = ABUSIVE if self.label == "any" else (self.label,)
        if self.min_score is None:
            return mark.labels.get("bullying") in wanted
        return mark.score("bullying", wanted) >= self.min_score
