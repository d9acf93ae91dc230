"""Volume and bullying share over time, with the stretches that a reader must know about."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from tingchao.core.backtest import BandPoint
from tingchao.core.clock import floor_time
from tingchao.core.filter import Filter
from tingchao.core.record import LIVE
from tingchao.core.store import Tally
from tingchao.core.tasks import BULLYING
from tingchao.dashboard.backend import LEISURELY, Backend, shared
from tingchao.dashboard.queries.counts import Share, tallies
from tingchao.dashboard.queries.incidents import incidents_in
from tingchao.dashboard.queries.labels import by_label
from tingchao.dashboard.queries.scope import DAY, Scope, future_of, subject_of
from tingchao.dashboard.queries.sources import sources

_FEWEST_TO_MARK_UNSCORED = 5


@dataclass
class Bucket:
    start: datetime
    posts: int
    bullying: dict[str, int]
    abusive: Share
    usual: float | None  # the baseline of the spike rule
    tolerated: float | None  # the most that the rule puts down to drift


@dataclass
class Stretch:
    kind: str  # incident, blind, capped, throttled or unscored
    since: datetime
    until: datetime
    name: str | None = None  # the incident's id, or the source's name


@dataclass
class Timeline:
    step_seconds: int
    buckets: list[Bucket]
    stretches: list[Stretch]
    untimed: int  # posts of which only the day is known, which buckets under a day leave out
    future: int  # posts dated in the future, after the last bucket


def timeline(backend: Backend, scope: Scope) -> Timeline:
    counted = {tally.start: tally for tally in tallies(backend, scope.where, every=scope.step)}
    band = _band(backend, scope)
    buckets = [_bucket(start, counted.get(start, Tally()), band.get(start)) for start in scope.starts]
    stretches = [
        *_unscored(buckets, scope),
        *_source_trouble(backend, scope),
        *(
            Stretch("incident", incident.started_at, incident.resolved_at or scope.end, incident.id)
            for incident in incidents_in(backend, scope.where)
            # These two kinds of incident are not about bullying, and can last for hours.
            if incident.would_page and incident.group.by not in ("source", "claim")
        ),
    ]
    # A post that has arrived since the scope was set is past the last bucket too, and rightly dated.
    beyond = max(scope.end, floor_time(future_of(backend), scope.step))
    return Timeline(
        step_seconds=int(scope.step.total_seconds()),
        buckets=buckets,
        stretches=[s for s in stretches if s.until > scope.start and s.since < scope.end],
        untimed=_untimed(backend, scope.where) if scope.step < DAY else 0,
        future=sum(tally.posts for start, tally in counted.items() if start and start >= beyond),
    )


def _bucket(start: datetime, tally: Tally, baseline: BandPoint | None) -> Bucket:
    return Bucket(
        start=start,
        posts=tally.posts,
        bullying=by_label(BULLYING, tally.of(BULLYING.name)),
        abusive=Share(tally.abusive, tally.scored),
        usual=baseline.usual if baseline else None,
        tolerated=baseline.tolerated if baseline else None,
    )


@shared(LEISURELY)
def _band(backend: Backend, scope: Scope) -> dict[datetime, BandPoint]:
    # A baseline belongs to a topic or a conversation, and says nothing of a search or a label within it.
    if scope.where != subject_of(scope.where).but(since=scope.where.since, until=scope.where.until):
        return {}
    return {point.start: point for point in backend.backtester.band(scope.where, scope.step)}


@shared(LEISURELY)
def _untimed(backend: Backend, where: Filter) -> int:
    # In this order, a post that arrives between the two counts is not taken for an untimed one.
    return max(0, backend.store.count(where) - backend.store.count(where.but(timed=True)))


def _source_trouble(backend: Backend, scope: Scope) -> Iterator[Stretch]:
    for source in sources(backend) if scope.where.run == LIVE else ():
        for trouble in source.stretches:
            yield Stretch(trouble.condition, trouble.since, trouble.until or scope.end, source.name)


def _unscored(buckets: list[Bucket], scope: Scope) -> Iterator[Stretch]:
    def mostly_unscored(bucket: Bucket) -> bool:
        return bucket.posts >= _FEWEST_TO_MARK_UNSCORED and 2 * bucket.abusive.total < bucket.posts

    for unscored, neighbours in groupby(buckets, mostly_unscored):
        if unscored:
            starts = [bucket.start for bucket in neighbours]
            yield Stretch("unscored", starts[0], starts[-1] + scope.step)
