"""From a URL's filter and period to the posts and the time axis that they mean."""

import re
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, Final, Literal, Self

from pydantic import Field, model_validator

from tingchao.core.clock import Moment, floor_time
from tingchao.core.filter import Filter
from tingchao.core.store import Span
from tingchao.core.tasks import BUILT_IN, STANCE
from tingchao.dashboard.backend import LIVELY, Backend, shared

Period = Literal["15m", "1h", "24h", "7d", "30d", "all"]

MINUTE: Final = timedelta(minutes=1)
HOUR: Final = timedelta(hours=1)
DAY: Final = timedelta(days=1)
LENGTHS: Final[dict[Period, timedelta]] = {
    "15m": 15 * MINUTE,
    "1h": HOUR,
    "24h": DAY,
    "7d": 7 * DAY,
    "30d": 30 * DAY,
}

_STEPS: Final = (
    *(n * MINUTE for n in (1, 2, 5, 10, 15, 30)),
    *(n * HOUR for n in (1, 2, 3, 6, 12)),
    *(n * DAY for n in (1, 2, 7, 14, 30, 90, 365, 1825)),
)
_MOST_BUCKETS: Final = 90
_CLOCK_ERROR: Final = 15 * MINUTE  # by which two machines may honestly differ
_YEARS: Final = range(1970, 2200)
_LOST_PLUS = re.compile(r"(?<=:\d\d) (?=\d\d:\d\d$)")  # a URL turns the + of +08:00 into a space


class View(Filter):
    """A filter as a query string gives it. `period` counts back from now, unless times are given."""

    period: Period | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_query_string(cls, fields: dict[str, Any]) -> dict[str, Any]:
        given = {
            name: ",".join(value) if isinstance(value, list) else value for name, value in fields.items()
        }
        for name in ("since", "until", "moment"):
            if isinstance(given.get(name), str):
                given[name] = _LOST_PLUS.sub("+", given[name])
        return {name: value for name, value in given.items() if value != ""}

    @model_validator(mode="after")
    def _in_living_memory(self) -> Self:
        if any(isinstance(value, datetime) and value.year not in _YEARS for _, value in self):
            raise ValueError(f"times lie between {_YEARS.start} and {_YEARS.stop}")
        return self

    @property
    def where(self) -> Filter:
        return Filter.model_validate(self.model_dump(include=set(Filter.model_fields)))


class AroundMoment(View):
    moment: Moment | None = Field(default=None, description="Splits the period in two")


@dataclass(frozen=True)
class Scope:
    """The matching posts, and the buckets from `start` to `end` that a chart of them has."""

    where: Filter
    period: Period | None  # None where times were given
    start: datetime
    end: datetime
    step: timedelta

    @property
    def starts(self) -> list[datetime]:
        return [self.start + n * self.step for n in range((self.end - self.start) // self.step)]

    def between(self, since: datetime, until: datetime) -> Filter:
        """The matching posts of a part of the period."""
        since = max(since, self.where.since or since)
        return self.where.but(since=since, until=max(since, min(until, self.where.until or until)))


@shared(LIVELY)
def span_of(backend: Backend, where: Filter) -> Span | None:
    return backend.store.span(where)


def future_of(backend: Backend) -> datetime:
    """A post dated from here on has a wrong time. In whole minutes, so that viewers share their answers."""
    return floor_time(backend.clock(), MINUTE) + MINUTE + _CLOCK_ERROR


def _charted_span(backend: Backend, where: Filter) -> Span | None:
    """A post dated in the future stretches no chart, unless there is no other."""
    span, future = span_of(backend, where), future_of(backend)
    return span_of(backend, where.but(until=future)) if span and span.first < future <= span.last else span


def subject_of(where: Filter) -> Filter:
    """The run, topic and conversation alone: what stays the same while an analyst narrows a page."""
    return Filter(run=where.run, topic=where.topic, conversation=where.conversation)


def without_guesses(where: Filter) -> Filter:
    """For pages and the report, on which a condition on stance finds taught stances alone."""
    return where.but(taught=True) if STANCE.name in where.wanted_labels(BUILT_IN) else where


def fitting_period(backend: Backend, where: Filter) -> Period:
    """Where a page opens: on the present while posts are arriving, and otherwise on all that there is."""
    span, now = _charted_span(backend, subject_of(where)), backend.clock()
    if span is None or span.last < now - HOUR or span.first > now + MINUTE:
        return "all"
    if span.first > now - 14 * MINUTE:
        return "15m"
    return "1h" if span.first > now - 59 * MINUTE else "24h"


def scope_of(backend: Backend, where: Filter, period: Period | None = None) -> Scope:
    """With no period and no times, all time."""
    timed = bool(where.since or where.until)
    if not timed and period in LENGTHS:
        step = _step_for(LENGTHS[period])
        end = floor_time(backend.clock(), step) + step
        start = end - LENGTHS[period]
        return Scope(where.but(since=start, until=end), period, start, end, step)

    span = None if where.since and where.until else _charted_span(backend, subject_of(where))
    last = where.until - timedelta.resolution if where.until else span.last if span else backend.clock()
    first = where.since or (span.first if span else last - DAY)
    first, last = (first, max(first, last)) if where.since else (min(first, last), last)
    step = _step_for(last - first)
    if step < DAY and span and not span_of(backend, subject_of(where).but(timed=True)):
        step = DAY  # only the days are known
    return Scope(
        where, None if timed else "all", floor_time(first, step), floor_time(last, step) + step, step
    )


def _step_for(length: timedelta) -> timedelta:
    return next((step for step in _STEPS if length <= _MOST_BUCKETS * step), _STEPS[-1])
