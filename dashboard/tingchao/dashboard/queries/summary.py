"""The headline figures of a period, beside those of the period before."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from tingchao.core.analysis import LABELS, Task
from tingchao.core.clock import floor_time
from tingchao.core.filter import Filter
from tingchao.dashboard.backend import Backend
from tingchao.dashboard.queries.counts import Share, total
from tingchao.dashboard.queries.scope import Scope


@dataclass
class Figures:
    since: datetime | None
    until: datetime | None
    total: int
    scored: int  # a bare repost is counted, and not scored
    abusive: Share
    gender_based: Share
    unethical: Share  # immoral or illegal
    bullying: dict[str, int]
    ethics: dict[str, int]
    category: dict[str, int]


@dataclass
class Summary(Figures):
    previous: Figures | None


def summary(backend: Backend, scope: Scope) -> Summary:
    earlier = _period_before(scope, backend.clock())
    previous = _figures(backend, earlier) if earlier else None
    return Summary(**vars(_figures(backend, scope.where)), previous=previous)


def by_label(task: Task, counts: Counter[str]) -> dict[str, int]:
    """Every label of the task, in its fixed order."""
    return {label: counts[label] for label in LABELS[task]}


def _period_before(scope: Scope, now: datetime) -> Filter | None:
    """The period before, if there is one. One that is still running is compared with an equal part of it."""
    if (since := scope.where.since) is None:
        return None
    until = scope.where.until or scope.end
    tick = scope.step / 10
    reached = min(until, max(since, floor_time(now, tick) + tick))
    return scope.where.but(since=since - (until - since), until=reached - (until - since))


def _figures(backend: Backend, where: Filter) -> Figures:
    tally = total(backend, where)
    return Figures(
        since=where.since,
        until=where.until,
        total=tally.posts,
        scored=tally.scored,
        abusive=Share(tally.abusive, tally.scored),
        gender_based=Share(tally.of("bullying")["gender"], tally.scored),
        unethical=Share(tally.of("ethics")["immoral"] + tally.of("ethics")["illegal"], tally.scored),
        bullying=by_label("bullying", tally.of("bullying")),
        ethics=by_label("ethics", tally.of("ethics")),
        category=by_label("category", tally.of("category")),
    )
