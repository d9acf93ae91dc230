"""Incidents as an analyst reads them, and what other thresholds would have done."""

from dataclasses import dataclass
from datetime import datetime

from tingchao.core.backtest import Trial
from tingchao.core.clock import floor_time
from tingchao.core.filter import Filter
from tingchao.core.incident import Incident, list_incidents
from tingchao.core.measurement import Measurement
from tingchao.core.record import LIVE
from tingchao.core.rules import Rule
from tingchao.dashboard.backend import LEISURELY, LIVELY, Backend, shared
from tingchao.dashboard.queries.scope import MINUTE


@dataclass
class Event:
    at: datetime
    kind: str
    measurement: Measurement | None = None


@dataclass
class Backtest:
    current: Trial | None  # of the saved rule of that name, if there is one
    candidate: Trial


@shared(LIVELY)
def incidents_of(backend: Backend, run: str) -> list[Incident]:
    return list_incidents(backend.store.state, run)


def incidents_in(backend: Backend, where: Filter) -> list[Incident]:
    """Those that overlap the period and concern its topic and conversation, newest first."""

    def concerns(incident: Incident) -> bool:
        groups = {*(signal.group for signal in incident.signals), *(("topic", t) for t in incident.topics)}
        return (
            (not where.topic or ("topic", where.topic) in groups)
            and (not where.conversation or ("conversation", where.conversation) in groups)
            and not (where.since and incident.resolved_at and incident.resolved_at < where.since)
            and not (where.until and incident.started_at >= where.until)
        )

    return list(filter(concerns, incidents_of(backend, where.run)))


def ongoing(incidents: list[Incident]) -> list[Incident]:
    return [incident for incident in incidents if incident.would_page and not incident.resolved_at]


def history(incident: Incident) -> list[Event]:
    """All that happened to it, oldest first."""
    events = [Event(incident.started_at, "started")]
    if incident.opened_at:
        events.append(Event(incident.opened_at, "opened", incident.why))
    events += (Event(signal.until, "joined", signal) for signal in incident.signals[1:])
    events += (Event(measurement.until, "worse", measurement) for measurement in incident.worsenings)
    events += (Event(notice.at, "paged") for notice in incident.notices)
    for kind, at in (("acknowledged", incident.acknowledged_at), ("resolved", incident.resolved_at)):
        if at:
            events.append(Event(at, kind))
    return sorted(events, key=lambda event: event.at)


def surroundings(backend: Backend, incident: Incident) -> Filter:
    """Its posts, with enough calm on either side for a chart to show the rise and the fall."""
    # A replay's posts may end while an incident is open, long before now.
    ended = incident.resolved_at or (backend.clock() if incident.run == LIVE else incident.raised_at)
    ended = floor_time(max(ended, incident.started_at), MINUTE) + MINUTE
    margin = max((ended - incident.started_at) // MINUTE // 2, 30) * MINUTE
    since = floor_time(incident.started_at, MINUTE) - margin
    return incident.where.but(since=since, until=ended + margin if incident.resolved_at else ended)


@shared(LEISURELY)
def backtest(backend: Backend, candidate: Rule, current: Rule | None, where: Filter) -> Backtest:
    # A rule that is off, or in shadow, is tried as if it paged.
    rules = [rule.but(enabled=True, shadow=False) for rule in (candidate, current) if rule]
    trials = backend.backtester.backtest([[rule] for rule in rules], where)
    return Backtest(current=trials[1] if current else None, candidate=trials[0])
