"""Keeps the stored incidents of a run in line with the engine's latest account of a period."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import lru_cache

from tingchao.alerts.detector import CALM_WINDOW
from tingchao.alerts.history import History
from tingchao.core.clock import now
from tingchao.core.incident import Incident, incidents
from tingchao.core.measurement import Group, Measurement
from tingchao.core.record import LIVE
from tingchao.core.rules import Rule
from tingchao.core.store import Store
from tingchao.core.waves import find_waves

_POSTS_COMPARED = 1000  # the newest flagged ones of a window
_NOT_THE_ENGINES = ("id", "run", "recorded_at", "notices", "acknowledged_at", "judgement")


class IncidentRecorder:
    """Late posts can move an incident, so it is recognised by its groups and time, and keeps its id."""

    def __init__(self, store: Store, run: str) -> None:
        self._store = store
        self._run = run
        self._shelf = incidents(store.state)
        self.incidents = {incident.id: incident for incident in self._shelf.all(f"{run}/").values()}
        self._copied_share = lru_cache(1024)(self._largest_wave)

    def with_waves(self, rules: Iterable[Rule], incident: Incident, history: History) -> Incident:
        """Add to its first and its peak window the share of flagged posts that are copies of one sentence."""
        by_name = {rule.name: rule for rule in rules if rule.enabled}

        def measured(measurement: Measurement) -> Measurement:
            rule = by_name.get(measurement.rule)
            if measurement.copied is not None or not measurement.flagged or not rule:
                return measurement
            marks = history.detector(rule).flagged(
                measurement.group, measurement.since.timestamp(), measurement.until.timestamp()
            )
            keys = tuple(mark.key for mark in marks[-_POSTS_COMPARED:])
            return measurement.model_copy(update={"copied": self._copied_share(keys)})

        signals = (measured(incident.why), *incident.signals[1:])
        return incident.model_copy(update={"signals": signals, "peak": measured(incident.peak)})

    def revise(self, account: Iterable[Incident], since: datetime, until: datetime) -> None:
        """Take over what the engine found between two times, of which the second is the newest known."""
        for stored, found in self._paired(account, since, until):
            if found:
                self._adopt(found, stored)
            elif stored:
                self._withdraw(stored, until)

    def correct(self, account: Iterable[Incident], since: datetime, until: datetime) -> None:
        """As `revise`, for an old period. Incidents that go on after it keep their later course."""
        for stored, found in self._paired((one for one in account if one.opened_at), since, until):
            if stored and not (stored.resolved_at and stored.resolved_at <= until):
                self._adopt(_with_beginning(stored, found) if found else stored, stored)
            elif found:
                self._adopt(found.model_copy(update={"resolved_at": found.resolved_at or until}), stored)
            elif stored:
                self._withdraw(stored, until)

    def amend(self, incident: Incident, change: Callable[[Incident], Incident]) -> Incident:
        """Change the stored copy atomically, so that an analyst's click at the same moment is kept."""
        amended = self._shelf.update(incident.key, lambda stored: change(stored or incident))
        self.incidents[amended.id] = amended
        return amended

    def _paired(
        self, account: Iterable[Incident], since: datetime, until: datetime
    ) -> Iterator[tuple[Incident | None, Incident | None]]:
        def is_in_question(incident: Incident) -> bool:
            return incident.started_at <= until and not (
                incident.resolved_at and incident.resolved_at <= since
            )

        unpaired = {id: stored for id, stored in self.incidents.items() if is_in_question(stored)}
        by_group: dict[Group, list[str]] = defaultdict(list)
        for stored in unpaired.values():
            for signal in stored.signals:
                by_group[signal.group].append(stored.id)
        for found in sorted(filter(is_in_question, account), key=lambda found: found.id not in unpaired):
            ids = (found.id, *(id for signal in found.signals for id in by_group[signal.group]))
            same = (id for id in ids if id in unpaired and _is_the_same(found, unpaired[id]))
            yield unpaired.pop(next(same, ""), None), found
        yield from ((stored, None) for stored in unpaired.values())

    def _adopt(self, found: Incident, stored: Incident | None) -> None:
        def keeping(theirs: Incident) -> Incident:
            return found.model_copy(update={field: getattr(theirs, field) for field in _NOT_THE_ENGINES})

        if stored is None or keeping(stored) != stored:
            new = {"run": self._run, "recorded_at": now() if self._run == LIVE else None}
            self.amend(stored or found.model_copy(update=new), keeping)

    def _withdraw(self, incident: Incident, at: datetime) -> None:
        """Late posts show that it should not have fired. It is removed unless it was sent or marked."""
        incident = self.amend(incident, lambda stored: stored)
        if not (incident.notices or incident.judgement):
            self._shelf.remove(incident.key)
            del self.incidents[incident.id]
        elif not incident.resolved_at and at - incident.raised_at >= timedelta(seconds=CALM_WINDOW):
            self.amend(incident, lambda stored: stored.model_copy(update={"resolved_at": at}))

    def _largest_wave(self, keys: Sequence[str]) -> float:
        waves = find_waves(record.post for record in self._store.get(keys, self._run).values())
        return round(len(waves[0].posts) / len(keys), 3) if waves else 0.0


def _with_beginning(incident: Incident, beginning: Incident) -> Incident:
    """An incident, corrected by an account that ends before it does."""
    changes: dict[str, object] = {"peak": max(incident.peak, beginning.peak, key=lambda peak: peak.flagged)}
    if beginning.why.until < incident.why.until:
        earlier = {(signal.rule, signal.group) for signal in beginning.signals}
        later = (signal for signal in incident.signals if (signal.rule, signal.group) not in earlier)
        changes["signals"] = (*beginning.signals, *later)
        changes |= {"started_at": beginning.started_at, "opened_at": beginning.opened_at}
    return incident.model_copy(update=changes)


def _is_the_same(one: Incident, other: Incident) -> bool:
    is_comparable = one.rule == other.rule or not (one.shadow or other.shadow)
    return one.id == other.id or (is_comparable and one.shadow == other.shadow and one.overlaps(other))
