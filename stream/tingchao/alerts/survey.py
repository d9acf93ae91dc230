"""Runs the engine over stored history, for replays, backtests and corrections."""

from collections.abc import Callable, Iterable, Sequence

from tingchao.alerts.engine import TICK, advance
from tingchao.alerts.history import READING_STEP, History
from tingchao.alerts.sources import Sources
from tingchao.alerts.timeline import moment
from tingchao.core.filter import Filter
from tingchao.core.incident import Incident
from tingchao.core.rules import Rule
from tingchao.core.store import Store


def tick_before(seconds: float) -> float:
    return seconds - seconds % TICK


def stored_period(store: Store, scope: Filter) -> tuple[float, float] | None:
    """The ticks just around the posts that rules can read."""
    span = store.span(scope.but(timed=True))
    return span and (tick_before(span.first.timestamp()), tick_before(span.last.timestamp()) + TICK)


def survey(
    store: Store,
    scope: Filter,
    candidates: Sequence[Sequence[Rule]],
    period: tuple[float, float],
    *,
    sources: Sources | None = None,
    known: Iterable[Incident] = (),
    finish: Callable[[Incident, History], Incident] = lambda incident, history: incident,
) -> list[list[Incident]]:
    """For each set of rules, its incidents at the end of the period, given those `known` at its start.

    `finish` sees each incident while its posts are still in memory.
    """
    since, until = period
    history = History([rule for rules in candidates for rule in rules if rule.enabled], sources)
    history.read(store, scope, since - history.depth, since)
    recent = [list(known) for _ in candidates]
    forgotten: list[list[Incident]] = [[] for _ in candidates]
    while since < until:
        end = min(until, since + READING_STEP)
        has_posts = history.read(store, scope, since, end)
        for index, rules in enumerate(candidates):
            incidents = [
                finish(incident, history) for incident in advance(rules, history, recent[index], since, end)
            ]
            recent[index] = [incident for incident in incidents if history.reaches(incident, end)]
            forgotten[index] += (incident for incident in incidents if not history.reaches(incident, end))
        history.forget(end - history.depth)
        since = end
        if not has_posts and not any(recent):
            rest = stored_period(store, scope.but(since=moment(end), until=moment(until)))
            since = rest[0] if rest else until
    return [
        sorted([*older, *newer], key=lambda incident: incident.why.until)
        for older, newer in zip(forgotten, recent, strict=True)
    ]
