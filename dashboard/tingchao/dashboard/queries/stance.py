"""Stance toward watched targets: in all, over time, and on either side of a moment.

The model's general guess is wrong too often to be shown. So once a target is taught, only taught
stances are counted; until then the guesses are, and they are marked for pages to leave out.
"""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from tingchao.core.filter import Filter
from tingchao.core.store import Tally
from tingchao.core.tasks import STANCE
from tingchao.dashboard.backend import Backend
from tingchao.dashboard.queries.counts import Share, lead, tallies
from tingchao.dashboard.queries.labels import LabelBucket, by_label
from tingchao.dashboard.queries.review import ReviewedStance, reviewed_stance
from tingchao.dashboard.queries.scope import Scope

_BEYOND_CHANCE = 1.96


@dataclass
class Stances:
    target: str
    total: int
    labels: dict[str, int]
    taught: bool
    uncounted: int  # of a taught target: the posts that still carry a guess
    reviewed: ReviewedStance | None


@dataclass
class Shift:
    moment: datetime
    before: Stances
    after: Stances
    beyond_chance: list[str]  # the labels whose share moved by more than chance explains


@dataclass
class StanceCourse:
    overall: Stances
    buckets: list[LabelBucket]
    shift: Shift | None


def stances(backend: Backend, where: Filter) -> list[Stances]:
    """For each target: the taught ones first, and among them the most discussed."""
    found = [
        _stances(backend, where, target, tally, taught=tally.taught_stance.total() > 0)
        for target, tally in _by_target(backend, where).items()
        if where.target in (None, target)
    ]
    return sorted(found, key=lambda stances: (not stances.taught, -stances.total, stances.target))


def stance_course(backend: Backend, scope: Scope, moment: datetime | None = None) -> StanceCourse | None:
    """Toward the filter's target, or else the first of `stances`. None where no stance was judged."""
    overall = next(iter(stances(backend, scope.where)), None)
    if overall is None:
        return None
    counted = {
        tally.start: _counted(tally, overall.taught)
        for tally in tallies(backend, scope.where, by="target", every=scope.step)
        if tally.group == overall.target
    }
    buckets = [LabelBucket(start, by_label(STANCE, counted.get(start, Counter()))) for start in scope.starts]
    return StanceCourse(overall, buckets, _shift(backend, scope, overall, moment) if moment else None)


def _by_target(backend: Backend, where: Filter) -> dict[str, Tally]:
    return {tally.group: tally for tally in tallies(backend, where, by="target") if tally.group}


def _counted(tally: Tally, taught: bool) -> Counter[str]:
    return tally.taught_stance if taught else tally.stance


def _stances(backend: Backend, where: Filter, target: str, tally: Tally, taught: bool) -> Stances:
    counts = _counted(tally, taught)
    return Stances(
        target=target,
        total=counts.total(),
        labels=by_label(STANCE, counts),
        taught=taught,
        uncounted=tally.stance.total() - counts.total(),
        reviewed=reviewed_stance(backend, where, target),
    )


def _shift(backend: Backend, scope: Scope, overall: Stances, moment: datetime) -> Shift:
    def within(since: datetime, until: datetime) -> Stances:
        where = scope.between(since, until)
        tally = _by_target(backend, where).get(overall.target, Tally())
        return _stances(backend, where, overall.target, tally, overall.taught)

    before, after = within(scope.start, moment), within(moment, scope.end)
    moved = [
        label
        for label, count in after.labels.items()
        if abs(lead(Share(count, after.total), Share(before.labels[label], before.total))) >= _BEYOND_CHANCE
    ]
    return Shift(moment, before, after, moved)
