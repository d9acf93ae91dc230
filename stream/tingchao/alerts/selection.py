"""Which posts a rule counts, in which groups, and which of them it flags."""

from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Self

from tingchao.alerts.timeline import Sighting
from tingchao.core.filter import Filter
from tingchao.core.measurement import EVERYTHING, Group
from tingchao.core.rules import GroupBy, Kind, Rule, family_of
from tingchao.core.store import Mark
from tingchao.core.tasks import Task

Subject = tuple[Kind, str | None]  # the family of a rule's kind, and its task


def subject_of(rule: Rule) -> Subject:
    return family_of(rule.kind), rule.task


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
    flagging: Filter
    min_score: float | None
    group_by: tuple[GroupBy, ...]

    @classmethod
    def of(cls, rule: Rule) -> Self:
        return cls(subject_of(rule), rule.where, rule.flagging, rule.min_score, rule.group_by)

    def sightings(
        self, marks: Iterable[Mark], refuted: Mapping[str, str], tasks: Mapping[str, Task]
    ) -> Iterator[Sighting]:
        """`refuted` names, by post key, the refuted claim that a post spreads."""
        kind, task = self.subject
        if task:
            labels = self.flagging.wanted_labels(tasks)[task]
            return (
                self._stances(marks, labels)
                if kind == "stance-shift"
                else self._labelled(marks, task, labels)
            )
        if kind == "volume":
            return ((mark, self._groups(mark), True) for mark in marks)
        return ((mark, [Group("claim", refuted[mark.key])], True) for mark in marks if mark.key in refuted)

    def _labelled(self, marks: Iterable[Mark], task: str, labels: Set[str]) -> Iterator[Sighting]:
        # A post that lacks the task, such as a bare repost, is no part of the share.
        for mark in marks:
            if label := mark.labels.get(task):
                flags = (
                    label in labels if self.min_score is None else mark.score(task, labels) >= self.min_score
                )
                yield mark, self._groups(mark), flags

    def _stances(self, marks: Iterable[Mark], labels: Set[str]) -> Iterator[Sighting]:
        # The model's guess at a target that nobody taught is too often wrong to page anyone.
        for mark in marks:
            for stance in mark.stance:
                if stance.taught and self.where.target in (None, stance.target):
                    yield mark, [Group("target", stance.target)], stance.label in labels

    def _groups(self, mark: Mark) -> list[Group]:
        return [EVERYTHING, *groups_of(mark, self.group_by)]
