"""Backtests, and why a rule did or did not fire: the engine run over stored scores."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from statistics import median

from tingchao.alerts import statistics
from tingchao.alerts.history import History
from tingchao.alerts.sources import sources_as_of
from tingchao.alerts.survey import stored_period, survey
from tingchao.alerts.timeline import HOUR, MINUTE, Counts, moment
from tingchao.core.backtest import BandPoint, Trial
from tingchao.core.clock import floor_time, now
from tingchao.core.filter import Filter
from tingchao.core.incident import Incident, list_incidents
from tingchao.core.measurement import Group, Measurement
from tingchao.core.record import LIVE
from tingchao.core.rules import Rule, find_rule
from tingchao.core.store import Store
from tingchao.core.tasks import tasks_in_force

_HOUR = timedelta(hours=1)


class StoreBacktester:
    def __init__(self, store: Store) -> None:
        self._store = store

    def backtest(self, candidates: Sequence[Sequence[Rule]], where: Filter) -> list[Trial]:
        # A shadow or disabled rule is tried in order to learn what it would do if it paged.
        candidates = [[rule.but(enabled=True, shadow=False) for rule in rules] for rules in candidates]
        self._check_labels(rule for rules in candidates for rule in rules)
        self._store.refresh()
        period = stored_period(self._store, where)
        if period is None:
            return [_trial([], [], days=0) for _ in candidates]
        sources = sources_as_of(self._store.state, now()) if where.run == LIVE else {}
        accounts = survey(self._store, where, candidates, period, sources=sources)
        marked = [
            incident
            for incident in list_incidents(self._store.state, where.run, *map(moment, period))
            if incident.judgement and _is_within(incident, where)
        ]
        days = (period[1] - period[0]) / (24 * HOUR)
        return [
            _trial([one for one in account if one.would_page], _of_kinds(marked, rules), days)
            for rules, account in zip(candidates, accounts, strict=True)
        ]

    def explain(self, rule: Rule, group: Group, at: datetime, run: str = LIVE) -> Measurement:
        self._check_labels([rule])
        history = History([rule], sources_as_of(self._store.state, now()) if run == LIVE else {})
        since, until = at.timestamp() - history.depth, at.timestamp() + MINUTE
        history.read(self._store, Filter(run=run), since, until)
        known = list_incidents(self._store.state, run, moment(since), moment(until))
        rivals = [
            one for one in known if (one.shadow and one.rule == rule.name) or not (one.shadow or rule.shadow)
        ]
        detector = history.detector(rule, rivals)
        for incident in (one for one in rivals if not one.resolved_at or at < one.resolved_at):
            for signal in (one for one in incident.signals if (one.rule, one.group) == (rule.name, group)):
                if at <= signal.until < moment(until):  # `at` is only exact to the minute
                    return detector.explain(group, signal.until.timestamp())
                if signal.until < at and (holding := detector.hold(group, at.timestamp(), incident)):
                    return holding
        return detector.explain(group, at.timestamp())

    def band(self, where: Filter, every: timedelta) -> list[BandPoint]:
        """From hourly counts alone, shrunk toward the typical share, so that a chart can afford it."""
        rule = find_rule(self._store.state, "bullying-spike")
        depth = rule.baseline_hours * _HOUR
        since = where.since and floor_time(where.since, max(every, _HOUR)) - depth
        hours = self._store.tally(where.but(since=since, bullying=()), every=_HOUR)
        starts = [hour.start for hour in hours if hour.start]
        counts = [Counts(hour.scored, hour.abusive) for hour in hours]
        points = []
        for start in sorted(
            {floor_time(hour + step * every, every) for hour in starts for step in _steps(every)}
        ):
            if (not where.since or start + every > where.since) and (not where.until or start < where.until):
                before = slice(
                    bisect_left(starts, start - depth), bisect_left(starts, floor_time(start, _HOUR))
                )
                usual = statistics.usual_share(counts[before], statistics.TYPICAL_FLAGGED_SHARE)
                points.append(BandPoint(start, usual, statistics.tolerated_share(usual, rule)))
        return points

    def _check_labels(self, rules: Iterable[Rule]) -> None:
        tasks = tasks_in_force(self._store.state)
        for rule in rules:
            rule.check_labels(tasks)


def _steps(every: timedelta) -> range:
    """Enough buckets to cover an hour."""
    return range(-(-_HOUR // every))


def _is_within(incident: Incident, where: Filter) -> bool:
    names = {*incident.topics, *(signal.group.name for signal in incident.signals)}
    return all(name in names for name in (where.topic, where.conversation) if name)


def _of_kinds(marked: list[Incident], rules: Sequence[Rule]) -> list[Incident]:
    """The marked incidents that these kinds of rule could catch: a spike rule cannot see a dead crawler."""
    return [one for one in marked if any(one.why.is_like(rule.kind, rule.task) for rule in rules)]


def _trial(pages: list[Incident], marked: list[Incident], days: float) -> Trial:
    real = [incident for incident in marked if incident.judgement == "real"]
    delays = [
        max(0, (min(openings) - incident.started_at).total_seconds() / 60)
        for incident in real
        if (openings := [page.opened_at for page in pages if page.opened_at and page.overlaps(incident)])
    ]
    false_pages = [page for page in pages if not any(map(page.overlaps, real))]
    return Trial(
        incidents=pages,
        days=round(days, 2),
        real=len(real),
        caught=len(delays),
        false_pages=len(false_pages),
        unmarked=sum(not any(map(page.overlaps, marked)) for page in false_pages),
        false_pages_a_day=round(len(false_pages) / max(days, 1), 2),  # an hour is no basis for a daily rate
        minutes_to_detect=round(median(delays), 1) if delays else None,
    )
