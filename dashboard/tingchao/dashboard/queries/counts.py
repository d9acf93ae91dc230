"""Counts from the store, and the shares that are made of them."""

from dataclasses import dataclass
from datetime import timedelta
from math import sqrt

from pydantic import computed_field

from tingchao.core.clock import floor_time
from tingchao.core.filter import Filter
from tingchao.core.store import Grouping, Tally
from tingchao.dashboard.backend import LEISURELY, LIVELY, Backend, shared
from tingchao.dashboard.queries.scope import HOUR


@dataclass
class Share:
    """A count with its denominator. The share is None where that is zero."""

    count: int
    total: int

    @computed_field  # type: ignore[prop-decorator]
    @property
    def value(self) -> float | None:
        return self.count / self.total if self.total else None


def lead(one: Share, other: Share) -> float:
    """By how many standard errors the first share exceeds the second."""
    if one.value is None or other.value is None or one.value == other.value:
        return 0.0
    pooled = (one.count + other.count) / (one.total + other.total)
    return (one.value - other.value) / sqrt(pooled * (1 - pooled) * (1 / one.total + 1 / other.total))


def tallies(
    backend: Backend, where: Filter, by: Grouping | None = None, every: timedelta | None = None
) -> list[Tally]:
    """As `Store.tally`, in no order. History is counted less often than the newest hours, which stay live."""
    recent = floor_time(backend.clock() - HOUR / 4, HOUR)
    if where.since and where.since >= recent:
        return _fresh(backend, where, by, every)
    if where.until and where.until <= recent:
        return _settled(backend, where, by, every)
    parts: dict[object, list[Tally]] = {}
    for tally in (
        *_settled(backend, where.but(until=recent), by, every),
        *_fresh(backend, where.but(since=recent), by, every),
    ):
        parts.setdefault((tally.group, tally.start), []).append(tally)
    return [_sum(halves) for halves in parts.values()]


def total(backend: Backend, where: Filter) -> Tally:
    return _sum(tallies(backend, where) or [Tally()])


def _tally(backend: Backend, where: Filter, by: Grouping | None, every: timedelta | None) -> list[Tally]:
    return backend.store.tally(where, by=by, every=every)


_fresh = shared(LIVELY)(_tally)
_settled = shared(LEISURELY)(_tally)


def _sum(parts: list[Tally]) -> Tally:
    if len(parts) == 1:
        return parts[0]
    whole = Tally(parts[0].group, parts[0].start)
    for part in parts:
        whole.add(part)
    return whole
