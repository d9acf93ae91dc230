"""An incident: what the rules found, who was told, and what the analyst made of it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, ConfigDict, computed_field

from tingchao.core.clock import Clock, Moment, now
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter
from tingchao.core.measurement import Group, Measurement
from tingchao.core.record import LIVE
from tingchao.core.rules import Silence
from tingchao.core.state import Shelf, State

Status = Literal["pending", "open", "worse", "acknowledged", "resolved"]
Judgement = Literal["real", "false"]
News = Literal["opened", "worse", "reminder", "resolved"]


class Notice(BaseModel):
    """A decision to tell people. The outbox delivers it."""

    news: News
    at: Moment  # by the wall clock
    channels: tuple[str, ...] = ()
    flagged: int = 0  # flagged posts at the peak that it reported


class Incident(BaseModel):
    """Rules and groupings that fire on largely the same posts, as one. Times are event times."""

    model_config = ConfigDict(frozen=True)

    id: str
    run: str = LIVE
    rule: str  # the narrowest rule that accounts for most of the flagged posts
    shadow: bool = False
    signals: tuple[Measurement, ...]  # why each rule and group joined; the first is why the incident began
    peak: Measurement
    worsenings: tuple[Measurement, ...] = ()
    topics: tuple[str, ...] = ()  # those of most of the flagged posts
    sources: tuple[str, ...] = ()  # the live sources that brought them

    started_at: Moment  # the likeliest onset
    opened_at: Moment | None = None  # None while pending
    raised_at: Moment  # the last check at which it was still going on
    resolved_at: Moment | None = None
    blind: bool = False  # held open, because one of its sources cannot see

    recorded_at: Moment | None = None  # by the wall clock, for live data
    notices: tuple[Notice, ...] = ()  # none, if it paged no one: shadow, silenced, replayed or found late
    acknowledged_at: Moment | None = None
    judgement: Judgement | None = None

    @property
    def key(self) -> str:
        return f"{self.run}/{self.id}"

    @property
    def why(self) -> Measurement:
        return self.signals[0]

    @property
    def group(self) -> Group:
        return self.why.group

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> Status:
        if self.resolved_at:
            return "resolved"
        if not self.opened_at:
            return "pending"
        worse_at = self.worsenings[-1].until if self.worsenings else None
        if self.acknowledged_at and not (worse_at and worse_at > self.acknowledged_at):
            return "acknowledged"
        return "worse" if worse_at else "open"

    @property
    def would_page(self) -> bool:
        return self.opened_at is not None and not self.shadow

    @property
    def where(self) -> Filter:
        """The posts of its group and time. A filter cannot name a claim or a source."""
        by, name = self.group
        group = {by: name} if by in ("topic", "conversation", "target") else {}
        return Filter(run=self.run).but(since=self.started_at, until=self.resolved_at, **group)

    def summary(self) -> dict[str, str | None]:
        """As `replay` and `backtest` print it."""
        times = self.model_dump(mode="json", include={"opened_at", "resolved_at"})
        return {"rule": self.rule, "group": self.group.name, **times}

    def overlaps(self, other: "Incident") -> bool:
        """Whether the same kind of rule fired on a group of both, while both lasted."""
        ends = [incident.resolved_at for incident in (self, other) if incident.resolved_at]
        return all(max(self.started_at, other.started_at) < end for end in ends) and any(
            ours.group == theirs.group and ours.is_like(theirs.kind, theirs.task)
            for ours in self.signals
            for theirs in other.signals
        )

    def is_silenced_by(self, silence: Silence) -> bool:
        """A rule's silence covers the incident only while no other rule has fired on it."""
        groups = {*self.topics, *(signal.group.name for signal in self.signals)}
        rules = {signal.rule for signal in self.signals}
        return (not silence.rule or rules == {silence.rule}) and (
            not silence.group or silence.group in groups
        )


def incidents(state: State) -> Shelf[Incident]:
    """By `Incident.key`."""
    return Shelf(state, "incidents", Incident)


def list_incidents(
    state: State, run: str = LIVE, since: datetime | None = None, until: datetime | None = None
) -> list[Incident]:
    """Those that overlap the period, newest first."""
    overlapping = (
        incident
        for incident in incidents(state).all(f"{run}/").values()
        if not (since and incident.resolved_at and incident.resolved_at < since)
        and not (until and incident.started_at >= until)
    )
    return sorted(overlapping, key=lambda incident: (incident.why.until, incident.id), reverse=True)


def find_incident(state: State, incident_id: str, run: str = LIVE) -> Incident:
    return _existing(incidents(state).get(f"{run}/{incident_id}"), incident_id)


def acknowledge(state: State, incident_id: str, run: str = LIVE, clock: Clock = now) -> Incident:
    """Stop the reminders. People still hear when it gets worse, and when it is resolved."""
    return _amend(state, incident_id, run, acknowledged_at=clock())


def judge(state: State, incident_id: str, judgement: Judgement | None, run: str = LIVE) -> Incident:
    """Mark it real or false, or take the mark back. Backtests are scored against these marks."""
    return _amend(state, incident_id, run, judgement=judgement)


def _amend(state: State, incident_id: str, run: str, **changes: object) -> Incident:
    return incidents(state).update(
        f"{run}/{incident_id}", lambda stored: _existing(stored, incident_id).model_copy(update=changes)
    )


def _existing(incident: Incident | None, incident_id: str) -> Incident:
    if incident is None:
        raise TingchaoError(f"There is no incident {incident_id!r}. `tingchao alerts list` shows their ids.")
    return incident
