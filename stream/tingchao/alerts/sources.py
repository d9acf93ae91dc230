"""The rule that reads the health of sources, and not posts."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from math import inf
from typing import NamedTuple

from tingchao.alerts.timeline import MINUTE, moment
from tingchao.core.health import SourceHealth, source_health
from tingchao.core.incident import Incident
from tingchao.core.measurement import Group, Measurement
from tingchao.core.rules import Rule
from tingchao.core.state import State
from tingchao.core.store import Mark

Sources = Mapping[str, SourceHealth]


class Gap(NamedTuple):
    since: float
    until: float
    cause: str


def sources_as_of(state: State, at: datetime) -> Sources:
    return {name: health.as_of(at) for name, health in source_health(state).all().items()}


def blind_gaps(health: SourceHealth) -> list[Gap]:
    return [
        Gap(stretch.since.timestamp(), stretch.until.timestamp() if stretch.until else inf, stretch.cause)
        for stretch in health.stretches
        if stretch.condition == "blind"
    ]


class SourceDetector:
    def __init__(self, rule: Rule, sources: Sources) -> None:
        self.rule = rule
        # Each gap, with the time from which it is too long.
        self._gaps: dict[Group, list[tuple[float, Gap]]] = {}
        for name, health in sources.items():
            gaps = [(gap.since + rule.window_minutes[0] * MINUTE, gap) for gap in blind_gaps(health)]
            if health.last_post_at:
                empty = Gap(health.last_post_at.timestamp(), inf, "it answers with no new posts")
                gaps.append((empty.since + rule.max_gap_minutes * MINUTE, empty))
            self._gaps[Group("source", name)] = gaps

    def due(self, since: float, until: float) -> Iterator[tuple[float, Group]]:
        for group, gaps in self._gaps.items():
            for overdue_at, gap in gaps:
                if (at := max(overdue_at, since)) < min(until, gap.until):
                    yield at, group

    def fire(self, group: Group, at: float, not_before: float = 0) -> Measurement | None:
        gaps = (gap for overdue_at, gap in self._gaps.get(group, ()) if overdue_at <= at < gap.until)
        return next((self._measurement(group, gap.since, at, cause=gap.cause) for gap in gaps), None)

    def hold(self, group: Group, at: float, incident: Incident) -> Measurement | None:
        return self.fire(group, at)

    def is_going_on(self, group: Group, since: float, until: float, incident: Incident) -> bool:
        return self.fire(group, until) is not None

    def explain(self, group: Group, at: float) -> Measurement:
        since = at - self.rule.window_minutes[0] * MINUTE
        return self.fire(group, at) or self._measurement(group, since, at, unmet=("window_minutes",))

    def flagged(self, group: Group, since: float, until: float) -> list[Mark]:
        return []

    def onset(self, measurement: Measurement, not_before: float) -> float:
        return measurement.since.timestamp()

    def _measurement(
        self, group: Group, since: float, until: float, cause: str | None = None, unmet: tuple[str, ...] = ()
    ) -> Measurement:
        return Measurement(
            rule=self.rule.name,
            kind=self.rule.kind,
            group=group,
            since=moment(since),
            until=moment(until),
            cause=cause,
            unmet=unmet,
        )
