"""Live evaluation. Each time, the recent past is worked out again, so late posts count where they belong."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import filterfalse

from pydantic import BaseModel

from tingchao.alerts.engine import advance, rewind
from tingchao.alerts.history import History
from tingchao.alerts.outbox import TRIED_FOR
from tingchao.alerts.paging import Pager
from tingchao.alerts.recorder import IncidentRecorder
from tingchao.alerts.relabelling import Relabelling
from tingchao.alerts.settings import AlertSettings
from tingchao.alerts.sources import sources_as_of
from tingchao.alerts.survey import survey, tick_before
from tingchao.alerts.timeline import HOUR, MINUTE, moment
from tingchao.core.clock import Clock, Moment, now
from tingchao.core.filter import Filter
from tingchao.core.incident import Incident
from tingchao.core.record import LIVE
from tingchao.core.rules import Rule, active_silences, current_rules, idle_rules
from tingchao.core.state import Shelf
from tingchao.core.store import Store

logger = logging.getLogger(__name__)

# Posts up to this old are taken in at once. Older ones correct the record when there is time.
_REACH = 3 * HOUR
_LONGEST_CORRECTION = 24 * HOUR
_CORRECTING_SECONDS = 2.0  # at a time
_WRITE_DELAY = timedelta(seconds=30)  # between a write's time stamp and its being seen, clock skew included
_CRAWLER_START = timedelta(minutes=1)

# Queues the message of an incident's n-th notice. Repeatable.
Announce = Callable[[Incident, int], None]


class _Progress(BaseModel):
    seen_writes_until: Moment = datetime(1970, 1, 2, tzinfo=UTC)
    uncorrected_hours: list[float] = []


class Evaluator:
    """Holds only what it can read again. After a failure, or a time without the lease, make a new one."""

    def __init__(self, store: Store, settings: AlertSettings, announce: Announce, clock: Clock = now) -> None:
        self._store = store
        self._settings = settings
        self._announce = announce
        self._clock = clock
        self._started_at = clock()
        self._recorder = IncidentRecorder(store, LIVE)
        self._shelf = Shelf(store.state, "alerts", _Progress)
        self._progress = self._shelf.get("progress") or _Progress()
        self._rules: Sequence[Rule] = ()
        self._history = History(())
        self._evaluated_until = 0.0
        self._relabelling = Relabelling(store.state)
        self._idle: dict[str, str] = {}
        # The last evaluator may have died between deciding on a notice and queueing it.
        for incident in self._recorder.incidents.values():
            for index, notice in enumerate(incident.notices):
                if self._started_at - notice.at < TRIED_FOR:
                    announce(incident, index)

    def evaluate(self) -> None:
        """Bring the incidents up to now, and queue whatever is news."""
        at = self._clock()
        until = tick_before(at.timestamp())
        lateness = timedelta(minutes=self._settings.lateness_minutes)
        rules = current_rules(self._store.state)
        horizon = _horizon(rules.values(), until)
        written = self._hours_written(horizon)
        since = min(
            until - lateness.total_seconds(), self._evaluated_until, *(h for h in written if h >= horizon)
        )
        since = max(since, horizon)

        self._warn_of_idle_rules()
        self._read([rule for rule in rules.values() if rule.enabled], written, horizon, since, until)
        self._history.unsettled = self._relabelling.unsettled_topics(at)
        self._history.sources = sources_as_of(self._store.state, at)
        account = advance(self._rules, self._history, self._incidents_as_of(since), since, until)
        account = [self._recorder.with_waves(self._rules, incident, self._history) for incident in account]
        self._recorder.revise(account, moment(since), moment(until))
        self._evaluated_until = until

        silences = active_silences(self._store.state, at)
        self._page(Pager(at, lateness, rules, self._settings.channels, silences, self._history))
        self._shelf.put("progress", self._progress)

    def correct(self) -> None:
        """Record what the old posts that evaluations came across show. Does a few seconds' worth."""
        began, horizon = time.monotonic(), _horizon(self._rules, self._evaluated_until)
        while (hours := self._progress.uncorrected_hours) and time.monotonic() - began < _CORRECTING_SECONDS:
            stretch = [hour for hour in hours if hour < hours[0] + _LONGEST_CORRECTION]
            since, until = stretch[0], min(stretch[-1] + HOUR + _REACH, horizon)
            known = self._incidents_as_of(since)
            (account,) = survey(
                self._store,
                Filter(),
                [self._rules],
                (since, until),
                sources=self._history.sources,
                known=known,
                finish=partial(self._recorder.with_waves, self._rules),
            )
            if known != self._incidents_as_of(since):
                return  # a rescoring began under the survey
            self._recorder.correct(account, moment(since), moment(until))
            self._progress.uncorrected_hours = hours[len(stretch) :]

    def _hours_written(self, horizon: float) -> list[float]:
        asked_at = now()  # the store stamps writes by the real clock
        self._store.refresh()
        hours = [hour.timestamp() for hour in self._store.hours_written(self._progress.seen_writes_until)]
        uncorrected = {*self._progress.uncorrected_hours, *(hour for hour in hours if hour < horizon)}
        self._progress = _Progress(
            seen_writes_until=asked_at - _WRITE_DELAY, uncorrected_hours=sorted(uncorrected)
        )
        return hours

    def _read(
        self, rules: list[Rule], written: list[float], horizon: float, since: float, until: float
    ) -> None:
        if self._relabelling.calls_for_rereading(self._clock()) or rules != self._rules:
            self._rules, self._history = rules, History(rules)
            self._history.read(self._store, Filter(), horizon - self._history.depth, until)
            return
        oldest = horizon - self._history.depth
        self._history.forget(oldest)
        for hour in written:
            if oldest - HOUR < hour < horizon:
                self._history.read(self._store, Filter(), hour, hour + HOUR)
        self._history.read(self._store, Filter(), max(oldest, min(since, self._evaluated_until)), until)

    def _incidents_as_of(self, at: float) -> list[Incident]:
        """Call it after reading the posts. Those that were found on other labels are not worked out again."""
        is_sealed = self._relabelling.seal()
        near = [one for one in self._recorder.incidents.values() if self._history.reaches(one, at)]
        return [*filter(is_sealed, near), *rewind(filterfalse(is_sealed, near), moment(at))]

    def _warn_of_idle_rules(self) -> None:
        known, self._idle = self._idle, idle_rules(self._store.state)
        for name, reason in self._idle.items():
            if reason != known.get(name):
                logger.warning("%s", reason)

    def _page(self, pager: Pager) -> None:
        # Started together with the crawlers, it would otherwise report the time that they were off.
        is_starting = pager.now - self._started_at < _CRAWLER_START
        for incident in list(self._recorder.incidents.values()):
            if is_starting and incident.why.kind == "source-silent":
                continue
            if pager.noticed(incident) is not incident:
                noticed = self._recorder.amend(incident, pager.noticed)
                for index in range(len(incident.notices), len(noticed.notices)):
                    self._announce(noticed, index)
                    news = noticed.notices[index].news
                    logger.info(
                        "Incident %s (%s), %s: %s", noticed.id, noticed.rule, news, noticed.peak.describe()
                    )


def _horizon(rules: Iterable[Rule], at: float) -> float:
    """Posts before this hour are in no current window, so that leaving them for later pages no one."""
    longest = max((rule.window_minutes[-1] * MINUTE for rule in rules if rule.enabled), default=0)
    return (at - max(_REACH, longest)) // HOUR * HOUR
