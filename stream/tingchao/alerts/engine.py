"""The life of incidents in event time. Pure: it reads no clock and no store, and tells no one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from hashlib import blake2s
from typing import Any, Final

from tingchao.alerts.detector import CALM_WINDOW
from tingchao.alerts.history import History
from tingchao.alerts.selection import groups_of, subject_of
from tingchao.alerts.sources import blind_gaps
from tingchao.alerts.timeline import HOUR, MINUTE, moment
from tingchao.core.incident import Incident
from tingchao.core.measurement import EVERYTHING, Group, Measurement
from tingchao.core.rules import Rule
from tingchao.core.store import Mark

TICK: Final = 10  # seconds. The check at a tick sees the posts made before it.

_WORSE = 2  # times as many flagged posts
_GROUPING_RANKS = {"topic": 0, "conversation": 1, "all": 2}  # an incident is best named by the lowest


def advance(
    rules: Sequence[Rule], history: History, incidents: Iterable[Incident], since: float, until: float
) -> list[Incident]:
    """The incidents as of `until`, from those as of `since`. Both times are ticks.

    The result does not depend on the steps in which a period is covered. An incident that was not rewound
    keeps the course that it already has, and its posts open no other.
    """
    # A shadow rule has its incidents to itself, so that it cannot change what pages.
    teams: dict[str | None, tuple[list[Rule], list[Incident]]] = defaultdict(lambda: ([], []))
    for rule in rules:
        if rule.enabled:
            teams[rule.name if rule.shadow else None][0].append(rule)
    for incident in incidents:
        teams[incident.rule if incident.shadow else None][1].append(incident)
    return [
        incident
        for team, known in teams.values()
        for incident in _Engine(team, history, known).run(since, until)
    ]


def rewind(incidents: Iterable[Incident], to: datetime) -> list[Incident]:
    """The incidents as they stood at an earlier tick, so that what followed can be worked out again."""
    return [_as_of(incident, to) for incident in incidents if incident.why.until <= to]


def _as_of(incident: Incident, at: datetime) -> Incident:
    if incident.resolved_at and incident.resolved_at <= at:
        return incident
    signals = tuple(signal for signal in incident.signals if signal.until <= at)
    return _with(
        incident,
        rule=incident.rule if any(signal.rule == incident.rule for signal in signals) else signals[0].rule,
        signals=signals,
        peak=incident.peak if incident.peak.until <= at else signals[0],
        worsenings=tuple(measurement for measurement in incident.worsenings if measurement.until <= at),
        opened_at=incident.opened_at if incident.opened_at and incident.opened_at <= at else None,
        raised_at=min(incident.raised_at, at),
        resolved_at=None,
    )


def _with(incident: Incident, **changes: Any) -> Incident:
    return incident.model_copy(update=changes)


class _Engine:
    def __init__(self, rules: Sequence[Rule], history: History, incidents: list[Incident]) -> None:
        self._incidents = sorted(incidents, key=lambda incident: _precedence(incident.why))
        self._detectors = {rule.name: history.detector(rule, self._incidents) for rule in rules}
        self._blind = {name: blind_gaps(health) for name, health in history.sources.items()}
        # Incidents are known by their place in the list.
        self._active: set[int] = set()
        self._dropped: set[int] = set()
        self._by_group: dict[Group, list[int]] = defaultdict(list)
        self._covered: dict[tuple[str, Group], int] = {}
        self._unsettled = history.unsettled
        self._upcoming = sorted(range(len(self._incidents)), key=lambda i: self._incidents[i].started_at)

    def run(self, since: float, until: float) -> list[Incident]:
        due: dict[int, set[tuple[str, Group]]] = defaultdict(set)
        for name, detector in self._detectors.items():
            for at, group in detector.due(since, until):
                if group not in self._unsettled:
                    due[int(at // TICK + 1) * TICK].add((name, group))
        minutes = range(int(since // MINUTE + 1) * MINUTE, int(until) + 1, MINUTE)
        for tick in sorted({*due, *minutes}):
            self._admit(tick)
            if tick in due:
                self._detect(due[tick], tick)
            if tick % MINUTE == 0:
                for index in sorted(self._active):
                    self._review(index, tick)
        return [incident for index, incident in enumerate(self._incidents) if index not in self._dropped]

    def _admit(self, at: float) -> None:
        """A known incident plays no part until shortly before its onset."""
        while (
            self._upcoming and self._incidents[self._upcoming[0]].started_at.timestamp() - CALM_WINDOW <= at
        ):
            index = self._upcoming.pop(0)
            for signal in self._incidents[index].signals:
                self._index(signal, index)
            if not self._incidents[index].resolved_at:
                self._active.add(index)

    def _detect(self, checks: Iterable[tuple[str, Group]], at: float) -> None:
        found = []
        for name, group in checks:
            if self._covered.get((name, group)) not in self._active:
                measurement = self._detectors[name].fire(group, at)
                not_before = self._explained_until(measurement) if measurement else 0
                if measurement and not_before > measurement.since.timestamp():
                    measurement = self._detectors[name].fire(group, at, not_before)
                if measurement:
                    found.append((measurement, not_before))
        for measurement, not_before in sorted(found, key=lambda entry: _precedence(entry[0])):
            marks = self._marks(measurement)
            related = self._related({measurement.group, EVERYTHING}, marks) & self._active
            index = next(
                (i for i in sorted(related) if self._belongs(measurement, marks, self._incidents[i])), None
            )
            if index is None:
                index = len(self._incidents)
                self._incidents.append(self._begun(measurement, marks, not_before))
                self._active.add(index)
            elif measurement.until < self._incidents[index].raised_at:
                continue  # that part of its course is already told
            else:
                self._incidents[index] = self._joined(self._incidents[index], measurement, marks)
            self._index(measurement, index)

    def _explained_until(self, measurement: Measurement) -> float:
        """Posts of an incident that is over must not open another, though a long window still holds them."""
        rule, until = self._detectors[measurement.rule].rule, measurement.until.timestamp()
        marks = self._detectors[rule.name].flagged(
            measurement.group, until - rule.window_minutes[-1] * MINUTE, until
        )
        ends: dict[Group, float] = defaultdict(float)
        for index in self._related({measurement.group}, marks) - self._active - self._dropped:
            incident = self._incidents[index]
            for signal in incident.signals:
                if self._share_a_subject(signal, measurement):
                    ends[signal.group] = max(ends[signal.group], incident.raised_at.timestamp())
        for mark in reversed(marks) if ends else ():
            if any(mark.at < ends[group] for group in (measurement.group, *groups_of(mark))):
                return mark.at + 1
        return 0

    def _belongs(self, measurement: Measurement, marks: list[Mark], incident: Incident) -> bool:
        """Whether it fires on largely the same posts as each of the groups that name the incident.

        Requiring each group keeps a topic that spans two pile-ons from merging them into one incident.
        """
        signals = [signal for signal in incident.signals if signal.rule in self._detectors]
        best_rank = min(map(_rank, signals), default=0)
        keys = {mark.key for mark in marks}
        overlaps: dict[Group, bool] = defaultdict(bool)
        for signal in signals:
            is_alike = self._share_a_subject(signal, measurement)
            if is_alike and signal.group == measurement.group:
                return True
            if _rank(signal) == best_rank and (theirs := self._marks(signal, during=measurement)):
                # Abuse within a burst of volume is a new incident; gendered abuse within abuse is not.
                whole = (min if is_alike else max)(len(keys), len(theirs))
                overlaps[signal.group] |= 2 * sum(mark.key in keys for mark in theirs) >= whole
        return bool(overlaps) and all(overlaps.values())

    def _begun(self, measurement: Measurement, marks: list[Mark], not_before: float) -> Incident:
        detector = self._detectors[measurement.rule]
        topics = Counter(topic for mark in marks for topic in mark.topics)
        identity = repr((measurement.rule, *measurement.group, measurement.until.timestamp()))
        incident = Incident(
            id=blake2s(identity.encode(), digest_size=5).hexdigest(),
            rule=measurement.rule,
            shadow=detector.rule.shadow,
            signals=(measurement,),
            peak=measurement,
            topics=tuple(sorted(topic for topic, posts in topics.items() if 2 * posts > len(marks))),
            started_at=moment(detector.onset(measurement, not_before)),
            opened_at=None if detector.rule.pending_minutes else measurement.until,
            raised_at=measurement.until,
        )
        return _raised(incident, measurement, marks)

    def _joined(self, incident: Incident, measurement: Measurement, marks: list[Mark]) -> Incident:
        rule = self._detectors[measurement.rule].rule
        incident = _with(_raised(incident, measurement, marks), signals=(*incident.signals, measurement))
        if not incident.opened_at and not rule.pending_minutes:
            incident = _with(incident, opened_at=measurement.until)
        named = self._detectors.get(incident.rule)
        if (
            named
            and "any" in set(named.rule.labels) - set(rule.labels)
            and self._share_a_subject(incident.why, measurement)
        ):
            window = incident.group, measurement.since.timestamp(), measurement.until.timestamp()
            if 2 * len(self._detectors[rule.name].flagged(*window)) > len(named.flagged(*window)):
                incident = _with(incident, rule=rule.name)
        return incident

    def _review(self, index: int, at: float) -> None:
        incident, now = self._incidents[index], moment(at)
        if now < incident.raised_at:
            return
        detectors = [
            (self._detectors[s.rule], s.group) for s in incident.signals if s.rule in self._detectors
        ]
        measurement = next(
            filter(None, (detector.hold(group, at, incident) for detector, group in detectors)), None
        )
        gaps = (gap for source in incident.sources for gap in self._blind.get(source, ()))
        is_blind = bool(detectors) and any(gap.since <= at < gap.until for gap in gaps)
        # An incident whose rules are all gone ends at once.
        quiet = timedelta(minutes=detectors[0][0].rule.resolve_minutes if detectors else 0)
        if measurement:
            incident = self._continued(_raised(incident, measurement, self._marks(measurement)), measurement)
        elif not incident.opened_at:
            self._active.remove(index)
            self._dropped.add(index)
        elif is_blind:
            incident = _with(incident, raised_at=now)
        elif now - incident.raised_at >= quiet:
            incident = _with(incident, resolved_at=now)
            self._active.remove(index)
        self._incidents[index] = _with(incident, blind=is_blind)

    def _continued(self, incident: Incident, measurement: Measurement) -> Incident:
        detector, at = self._detectors[measurement.rule], measurement.until.timestamp()
        if (measurement.flagged, measurement.minutes) > (incident.peak.flagged, incident.peak.minutes):
            incident = _with(incident, peak=measurement)
        if not incident.opened_at:
            is_due = measurement.until - incident.why.until >= timedelta(
                minutes=detector.rule.pending_minutes
            )
            return _with(incident, opened_at=measurement.until if is_due else None)
        # Compare with the first full window after the onset or, later, with the last window that was worse.
        window = max(CALM_WINDOW, at - measurement.since.timestamp())
        then = max(
            incident.started_at.timestamp() + window,
            incident.opened_at.timestamp(),
            at - detector.rule.baseline_hours * HOUR / 2,
            *(worse.until.timestamp() for worse in incident.worsenings),
        )
        before = len(detector.flagged(measurement.group, then - window, then))
        if then < at and measurement.flagged >= _WORSE * max(
            before, incident.why.flagged, detector.rule.min_posts
        ):
            return _with(incident, worsenings=(*incident.worsenings, measurement))
        return incident

    def _index(self, signal: Measurement, index: int) -> None:
        self._by_group[signal.group].append(index)
        if not self._incidents[index].resolved_at:
            self._covered[signal.rule, signal.group] = index

    def _related(self, groups: set[Group], marks: Iterable[Mark]) -> set[int]:
        groups = groups.union(*map(groups_of, marks))
        return {index for group in groups for index in self._by_group.get(group, ())}

    def _marks(self, signal: Measurement, during: Measurement | None = None) -> list[Mark]:
        window = during or signal
        return self._detectors[signal.rule].flagged(
            signal.group, window.since.timestamp(), window.until.timestamp()
        )

    def _share_a_subject(self, one: Measurement, other: Measurement) -> bool:
        detectors = [self._detectors.get(measurement.rule) for measurement in (one, other)]
        return len({detector and subject_of(detector.rule) for detector in detectors}) == 1


def _raised(incident: Incident, measurement: Measurement, marks: Sequence[Mark]) -> Incident:
    return _with(
        incident,
        raised_at=measurement.until,
        sources=tuple(sorted({*incident.sources, *(mark.source for mark in marks if mark.source)})),
    )


def _rank(measurement: Measurement) -> int:
    return _GROUPING_RANKS.get(measurement.group.by, 0)


def _precedence(measurement: Measurement) -> tuple[object, ...]:
    return (
        measurement.until,
        _rank(measurement),
        -(measurement.sigmas or measurement.flagged),
        measurement.rule,
        measurement.group,
    )
