"""The engine's input: recent posts as timelines, and the health of sources, read from the store."""

from collections.abc import Iterable, Mapping, Sequence, Set
from datetime import datetime

from tingchao.alerts.detector import CALM_WINDOW, Detector, PostDetector
from tingchao.alerts.selection import PostSelection
from tingchao.alerts.sources import SourceDetector, Sources
from tingchao.alerts.timeline import HOUR, MINUTE, Timeline, moment
from tingchao.core.claims import Library, verdicts_between
from tingchao.core.filter import Filter
from tingchao.core.incident import Incident
from tingchao.core.measurement import Group
from tingchao.core.post import MAX_NAME_LENGTH
from tingchao.core.rules import Rule
from tingchao.core.store import Mark, Store
from tingchao.core.tasks import BUILT_IN, Task, tasks_in_force

READING_STEP = 6 * HOUR  # bounds the memory that a long period takes


class History:
    def __init__(self, rules: Sequence[Rule], sources: Sources | None = None) -> None:
        self.sources = sources or {}
        self.unsettled: Set[Group] = (
            frozenset()
        )  # their past is still being filled in, so nothing opens on them
        self._timelines = {
            PostSelection.of(rule): Timeline() for rule in rules if rule.kind != "source-silent"
        }
        # How far back a check can look: over its longest window, or into an incident, and then a baseline.
        self.depth = max(
            (
                CALM_WINDOW + rule.window_minutes[-1] * MINUTE + rule.baseline_hours * HOUR * 1.5
                for rule in rules
            ),
            default=0,
        )

    def detector(self, rule: Rule, incidents: Sequence[Incident] = ()) -> Detector:
        if rule.kind == "source-silent":
            return SourceDetector(rule, self.sources)
        return PostDetector(rule, self._timelines[PostSelection.of(rule)], incidents)

    def reaches(self, incident: Incident, at: float) -> bool:
        """Whether the incident can still bear on a check at that time."""
        return incident.resolved_at is None or incident.resolved_at.timestamp() > at - self.depth

    def learn(
        self,
        since: float,
        until: float,
        marks: Mapping[Filter, Sequence[Mark]],
        refuted: Mapping[str, str] | None = None,
        tasks: Mapping[str, Task] = BUILT_IN,
    ) -> None:
        """Replace what is known of [since, until), given the posts that pass each rule's filter."""
        for selection, timeline in self._timelines.items():
            timeline.replace(since, until, selection.sightings(marks[selection.where], refuted or {}, tasks))

    def forget(self, before: float) -> None:
        for timeline in self._timelines.values():
            timeline.replace(float("-inf"), before)

    def read(self, store: Store, scope: Filter, since: float, until: float) -> bool:
        """Learn [since, until) from the store, and tell if it held a post. `scope` narrows every rule."""
        found, tasks = False, tasks_in_force(store.state)
        filters = {selection.where for selection in self._timelines}
        wants_claims = any(selection.subject[0] == "refuted-claim" for selection in self._timelines)
        while since < until:
            end = min(until, since + READING_STEP)
            period = scope.but(since=moment(since), until=moment(end), timed=True)
            marks = {where: list(_marks(store, period, where)) for where in filters}
            found = found or any(marks.values())
            has_claims = wants_claims and any(marks.values())
            refuted = _refuted(store, scope.run, moment(since), moment(end)) if has_claims else {}
            self.learn(since, end, marks, refuted, tasks)
            since = end
        return found


def _marks(store: Store, period: Filter, where: Filter) -> Iterable[Mark]:
    narrower = where.model_dump(exclude_defaults=True)
    if not narrower.keys() & period.model_dump(exclude_defaults=True).keys():
        return store.marks(period.but(**narrower))
    # One filter cannot hold two conditions on a field, such as two topics.
    keys = {mark.key for mark in store.marks(period.but(**narrower))}
    return (mark for mark in store.marks(period) if mark.key in keys)


def _refuted(store: Store, run: str, since: datetime, until: datetime) -> dict[str, str]:
    if Library(store.state).edition() is None:
        return {}
    return {
        verdict.post: verdict.subject_title[:MAX_NAME_LENGTH] or verdict.subject
        for verdict in verdicts_between(store.state, run, since, until)
        if verdict.spreads_refuted
    }
