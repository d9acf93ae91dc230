"""The headline figures of a period, beside those of the period before."""

from dataclasses import dataclass
from datetime import datetime

from tingchao.core.clock import floor_time
from tingchao.core.filter import Filter
from tingchao.core.tasks import BULLYING, CATEGORY, DANGER, ETHICS
from tingchao.dashboard.backend import Backend
from tingchao.dashboard.queries.counts import Share, total
from tingchao.dashboard.queries.labels import by_label, flagged_share, post_tasks
from tingchao.dashboard.queries.scope import Scope


@dataclass
class Figures:
    since: datetime | None
    until: datetime | None
    total: int
    scored: int  # a bare repost is counted, and not scored
    abusive: Share
    gender_based: Share
    dangerous: Share  # threats and doxxing
    unethical: Share  # the post reports an immoral act or an offence
    labels: dict[str, dict[str, int]]  # by task, for all but stance. Each adds up to its own denominator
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
    labels = {name: by_label(task, tally.of(name)) for name, task in post_tasks(backend).items()}
    return Figures(
        since=where.since,
        until=where.until,
        total=tally.posts,
        scored=tally.scored,
        abusive=flagged_share(BULLYING, tally),
        gender_based=Share(labels[BULLYING.name]["gender"], tally.scored),
        dangerous=flagged_share(DANGER, tally),
        unethical=flagged_share(ETHICS, tally),
        labels=labels,
        bullying=labels[BULLYING.name],
        ethics=labels[ETHICS.name],
        category=labels[CATEGORY.name],
    )
