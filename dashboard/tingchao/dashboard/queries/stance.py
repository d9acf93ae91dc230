"""Stance toward watched targets: in all, over time, and on either side of a moment."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from tingchao.core.filter import Filter
from tingchao.dashboard.backend import Backend
from tingchao.dashboard.queries.counts import Share, lead, tallies
from tingchao.dashboard.queries.scope import Scope
from tingchao.dashboard.queries.summary import by_label

_BEYOND_CHANCE = 1.96


@dataclass
class Stances:
    target: str
    total: int
    labels: dict[str, int]


@dataclass
class StanceBucket:
    start: datetime
    labels: dict[str, int]


@dataclass
class Shift:
    moment: datetime
    before: Stances
    after: Stances
    beyond_chance: list[str]  # the labels whose share moved by more than chance explains


@dataclass
class StanceCourse:
    overall: Stances
    buckets: list[StanceBucket]
    shift: Shift | None


def stances(backend: Backend, where: Filter) -> list[Stances]:
    """For each target, the most discussed first."""
    found = [
        Stances(tally.group, tally.stance.total(), by_label("stance", tally.stance))
        for tally in tallies(backend, where, by="target")
        if tally.group and where.target in (None, tally.group)
    ]
    return sorted(found, key=lambda stances: (-stances.total, stances.target))


def stance_course(backend: Backend, scope: Scope, moment: datetime | None = None) -> StanceCourse | None:
    """Toward the filter's target, or else the most discussed one. None where no stance was judged."""
    overall = next(iter(stances(backend, scope.where)), None)
    if overall is None:
        return None
    counted = {
        tally.start: tally.stance
        for tally in tallies(backend, scope.where, by="target", every=scope.step)
        if tally.group == overall.target
    }
    buckets = [
        StanceBucket(start, by_label("stance", counted.get(start, Counter()))) for start in scope.starts
    ]
    return StanceCourse(overall, buckets, _shift(backend, scope, overall.target, moment) if moment else None)


def _shift(backend: Backend, scope: Scope, target: str, moment: datetime) -> Shift:
    def within(since: datetime, until: datetime) -> Stances:
        found = {each.target: each for each in stances(backend, scope.between(since, until))}
        return found.get(target) or Stances(target, 0, by_label("stance", Counter()))

    before, after = within(scope.start, moment), within(moment, scope.end)
    moved = [
        label
        for label, count in after.labels.items()
        if abs(lead(Share(count, after.total), Share(before.labels[label], before.total))) >= _BEYOND_CHANCE
    ]
    return Shift(moment, before, after, moved)
