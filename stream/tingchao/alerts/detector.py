"""One rule applied to a timeline: when to look at a group, and what is found there."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise
from typing import Final, NamedTuple, Protocol

from tingchao.alerts import statistics
from tingchao.alerts.timeline import HOUR, MINUTE, Counts, Timeline, moment
from tingchao.core.incident import Incident
from tingchao.core.measurement import EVERYTHING, Group, Measurement
from tingchao.core.rules import Rule
from tingchao.core.store import Mark

CALM_WINDOW: Final = 15 * MINUTE  # the least time over which an incident is judged to be going on

_BASELINE_STEP = 5 * MINUTE
_CLEAR_SIGMAS = 2.33  # 99% sure


class Detector(Protocol):
    rule: Rule

    def due(self, since: float, until: float) -> Iterator[tuple[float, Group]]:
        """The times in [since, until) right after which a group might fire."""

    def fire(self, group: Group, at: float, not_before: float = 0) -> Measurement | None:
        """The shortest window that ends at `at` and fires. None reaches back past `not_before`."""

    def hold(self, group: Group, at: float, incident: Incident) -> Measurement | None:
        """The looser test that keeps an incident going, so that it does not flap."""

    def is_going_on(self, group: Group, since: float, until: float, incident: Incident) -> bool:
        """Whether these minutes alone clearly bear the incident out."""

    def explain(self, group: Group, at: float) -> Measurement:
        """The window that fires or, failing that, comes nearest."""

    def flagged(self, group: Group, since: float, until: float) -> list[Mark]: ...

    def onset(self, measurement: Measurement, not_before: float) -> float: ...


class _Baseline(NamedTuple):
    usual: float
    tolerated: float
    is_known: bool = True


class PostDetector:
    """Every kind of rule that counts posts. Its cached baselines last until the history changes."""

    def __init__(self, rule: Rule, timeline: Timeline, incidents: Sequence[Incident] = ()) -> None:
        self.rule = rule
        self._timeline = timeline
        self._incidents = incidents
        self._windows = [minutes * MINUTE for minutes in rule.window_minutes]
        self._is_plain = rule.kind in ("threshold", "refuted-claim")
        self._looser = rule.model_copy(
            update={"sigmas": 0, "min_posts": 1, "min_voices": (rule.min_voices + 1) // 2}
        )
        self._shares: dict[tuple[Group, float], _Baseline] = {}
        self._overall_shares: dict[float, float] = {}

    def due(self, since: float, until: float) -> Iterator[tuple[float, Group]]:
        before = self.rule.min_voices - 1
        for group, series in self._timeline.groups.items():
            times = series.flagged_times
            if len(times) > before and group.by in self.rule.group_by:
                for index in range(max(before, bisect_left(times, since)), bisect_left(times, until)):
                    if times[index] - times[index - before] < self._windows[-1]:
                        yield times[index], group

    def fire(self, group: Group, at: float, not_before: float = 0) -> Measurement | None:
        for window in self._windows:
            since = max(at - window, not_before)
            if measurement := self._passing(self.rule, group, since, at, since):
                return measurement
        return None

    def hold(self, group: Group, at: float, incident: Incident) -> Measurement | None:
        if self._is_plain:
            return self.fire(group, at)
        started_at = incident.started_at.timestamp()
        # A slow rise is too faint to see in a short window, so use one as long as it took to detect.
        window = max(CALM_WINDOW, incident.why.until.timestamp() - started_at)
        since = max(started_at, at - window)
        return self._passing(self._looser, group, since, at, self._calm_until(incident, at))

    def is_going_on(self, group: Group, since: float, until: float, incident: Incident) -> bool:
        rule = self._looser.model_copy(update={"sigmas": min(self.rule.sigmas, _CLEAR_SIGMAS)})
        return self._passing(rule, group, since, until, self._calm_until(incident, until)) is not None

    def explain(self, group: Group, at: float) -> Measurement:
        measurements = (self._measure(self.rule, group, at - w, at, at - w) for w in self._windows)
        return self.fire(group, at) or min(measurements, key=lambda f: (len(f.unmet), -(f.sigmas or 0)))

    def flagged(self, group: Group, since: float, until: float) -> list[Mark]:
        return self._timeline[group].flagged_in(since, until)

    def onset(self, measurement: Measurement, not_before: float) -> float:
        """The flagged post from which on the group is most surely above what is tolerated."""
        series, until = self._timeline[measurement.group], measurement.until.timestamp()
        if measurement.tolerated is None or self.rule.kind == "volume":
            return series.flagged_in(measurement.since.timestamp(), until)[0].at
        marks = series.flagged_in(max(until - self._windows[-1], not_before), until)
        share = measurement.tolerated
        return max(marks, key=lambda mark: statistics.share_sigmas(series.counts(mark.at, until), share)).at

    def _calm_until(self, incident: Incident, at: float) -> float:
        """Where the baseline ends: at the onset, until the incident has lasted half of `baseline_hours`."""
        return max(incident.started_at.timestamp(), at - self.rule.baseline_hours * HOUR / 2)

    def _passing(
        self, rule: Rule, group: Group, since: float, until: float, calm_until: float
    ) -> Measurement | None:
        # Cheap tests on counts first: they rule out nearly every window without reading its posts.
        counts = self._timeline[group].counts(since, until)
        if counts.posts < rule.min_posts or counts.flagged < rule.min_voices:
            return None
        if counts.flagged < counts.posts * rule.min_share:
            return None
        baseline = self._baseline(group, calm_until, until - since)
        if baseline and not all(self._demands(rule, counts, baseline).values()):
            return None
        measurement = self._measure(rule, group, since, until, calm_until)
        return None if measurement.unmet else measurement

    def _measure(
        self, rule: Rule, group: Group, since: float, until: float, calm_until: float
    ) -> Measurement:
        series = self._timeline[group]
        counts, marks = series.counts(since, until), series.flagged_in(since, until)
        voices: Counter[Hashable] = Counter(mark.voice or mark.key for mark in marks)
        baseline = self._baseline(group, calm_until, until - since)
        evidence = statistics.without_repeaters(counts, voices)
        demands = {
            "min_posts": counts.posts >= rule.min_posts,
            "min_voices": len(voices) >= rule.min_voices,
            "min_share": counts.flagged >= counts.posts * rule.min_share,
        } | (self._demands(rule, evidence, baseline) if baseline else {})
        return Measurement(
            rule=rule.name,
            kind=rule.kind,
            group=group,
            since=moment(since),
            until=moment(until),
            task=rule.task,
            labels=rule.labels,
            posts=counts.posts,
            flagged=counts.flagged,
            voices=len(voices),
            anonymous=sum(mark.voice is None for mark in marks),
            usual=baseline and round(baseline.usual, 4),
            tolerated=baseline and round(baseline.tolerated, 4),
            sigmas=baseline and round(self._sigmas(evidence, baseline.usual), 2),
            unmet=tuple(field for field, is_met in demands.items() if not is_met),
        )

    def _demands(self, rule: Rule, counts: Counts, baseline: _Baseline) -> dict[str, bool]:
        """`sigmas` stops small windows firing by chance; `tolerated` stops large ones firing on drift."""
        margin = "min_share" if baseline.tolerated == rule.min_share else "ratio"
        return {
            "baseline_hours": baseline.is_known,
            "sigmas": self._sigmas(counts, baseline.usual) >= rule.sigmas,
            margin: self._sigmas(counts, baseline.tolerated) >= min(rule.sigmas, _CLEAR_SIGMAS),
        }

    def _sigmas(self, counts: Counts, expected: float) -> float:
        if self.rule.kind == "volume":
            return statistics.volume_sigmas(counts.posts, expected)
        return statistics.share_sigmas(counts, expected)

    def _baseline(self, group: Group, until: float, window: float) -> _Baseline | None:
        until -= until % _BASELINE_STEP
        if self._is_plain:
            return None
        if self.rule.kind == "volume":
            return self._usual_volume(group, until, window)
        if (group, until) not in self._shares:
            self._shares[group, until] = self._usual_share(group, until)
        return self._shares[group, until]

    def _usual_volume(self, group: Group, until: float, window: float) -> _Baseline:
        times = self._timeline[EVERYTHING].times
        first = bisect_left(times, until - self.rule.baseline_hours * HOUR)
        since = min([*times[first : first + 1], until])
        usual = self._timeline[group].counts(since, until).posts * window / max(until - since, window)
        return _Baseline(usual, max(1, self.rule.ratio * usual), is_known=until - since >= window)

    def _usual_share(self, group: Group, until: float) -> _Baseline:
        hours = [self._timeline[group].counts(*hour) for hour in self._hours_before(until)]
        is_stance = self.rule.kind == "stance-shift"
        # Stances differ so much between targets that only a target's own past can show a shift.
        posts, flagged = map(sum, zip(*hours, strict=True))
        prior = (flagged + 1) / (posts + 2) if is_stance else self._overall_share(until)
        usual = statistics.usual_share(hours, prior)
        is_known = not is_stance or posts >= self.rule.min_posts
        return _Baseline(usual, statistics.tolerated_share(usual, self.rule), is_known)

    def _overall_share(self, until: float) -> float:
        """Leaves out the posts of incidents, so that one pile-on does not raise the baseline for the next."""
        if until not in self._overall_shares:
            hours = (self._outside_incidents(*hour, until) for hour in self._hours_before(until))
            share = statistics.usual_share(hours, statistics.TYPICAL_FLAGGED_SHARE)
            self._overall_shares[until] = min(share, statistics.HIGHEST_PRIOR_SHARE)
        return self._overall_shares[until]

    def _outside_incidents(self, since: float, until: float, as_of: float) -> Counts:
        posts, flagged = self._timeline[EVERYTHING].counts(since, until)
        start, end, known_by = moment(since), moment(until), moment(as_of)
        for incident in self._incidents:
            first, last = max(start, incident.started_at), min(end, incident.resolved_at or end)
            was_open = incident.opened_at is not None and incident.opened_at <= known_by
            if first < last and was_open and incident.why.kind == self.rule.kind:
                inside = self._timeline[incident.group].counts(first.timestamp(), last.timestamp())
                posts, flagged = posts - inside.posts, flagged - inside.flagged
        return Counts(posts, flagged)

    def _hours_before(self, until: float) -> Iterator[tuple[float, float]]:
        return pairwise(until - hours * HOUR for hours in range(self.rule.baseline_hours, -1, -1))
