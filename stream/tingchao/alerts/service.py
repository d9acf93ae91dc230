"""The alerts job: evaluation, delivery and the daily digest on a schedule, under one lease."""

import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import partial

from prometheus_client import Gauge

from tingchao.alerts.evaluator import Evaluator
from tingchao.alerts.messages import Writer
from tingchao.alerts.notifiers import Channel, open_channel
from tingchao.alerts.outbox import Outbox
from tingchao.alerts.settings import AlertSettings
from tingchao.core.clock import Clock, now
from tingchao.core.errors import Outage
from tingchao.core.filter import Filter
from tingchao.core.incident import Incident, list_incidents
from tingchao.core.schedule import daily, every, run_schedule
from tingchao.core.state import hold_lease
from tingchao.core.store import Store, Tally

EVALUATED_AT = Gauge("tingchao_alerts_evaluated_timestamp_seconds", "When the rules were last evaluated")

_LEASE = timedelta(seconds=20)
_RENEWAL_SECONDS = 4
_DELIVERY_SECONDS = 1


class _Throttle:
    """Keeps a job to a share of one core, so that evaluating rules does not slow down scoring."""

    def __init__(self, share: float, longest_rest_seconds: float, clock: Clock) -> None:
        self._share = share
        self._longest_rest_seconds = longest_rest_seconds
        self._clock = clock
        self._rested_from, self._rest_seconds = clock(), 0.0

    def offer(self, job: Callable[[], None]) -> bool:
        """Do the job, unless it is resting."""
        if 0 <= (self._clock() - self._rested_from).total_seconds() < self._rest_seconds:
            return False
        used = time.thread_time()
        job()
        self._rested_from = self._clock()
        self._rest_seconds = min((time.thread_time() - used) / self._share, self._longest_rest_seconds)
        return True


class AlertService:
    """Any number may run. The one with the lease works, and the others stand by."""

    def __init__(self, store: Store, settings: AlertSettings, dashboard_url: str, clock: Clock = now) -> None:
        self._store = store
        self._settings = settings
        self._clock = clock
        self._outbox = Outbox(store.state, clock)
        self._writers = {name: Writer.of(settings, name, dashboard_url) for name in settings.channels}
        self._holder = secrets.token_hex(8)
        self._leased_until = 0.0
        self._term = 0  # how often the lease was newly won
        self._evaluators: dict[int, Evaluator] = {}  # at most one, by its term
        self._evaluating = _Throttle(0.1, 30, clock)
        self._correcting = _Throttle(0.05, 600, clock)

    def run(self, stop: threading.Event) -> None:
        """Block until `stop` is set. Waits out an outage; any other failure sets `stop` and is raised."""
        with suppress(Outage):
            self.renew_lease()  # first, or the first evaluation would find no lease
        schedule = [
            every(_RENEWAL_SECONDS, self.renew_lease),
            every(self._settings.interval_seconds, self.evaluate),
            every(timedelta(days=1).total_seconds(), self._outbox.tidy),
            *(
                every(_DELIVERY_SECONDS, partial(self._deliver, name, open_channel(channel), stop))
                for name, channel in self._settings.channels.items()
            ),
        ]
        if (digest_at := self._settings.digest_at) != "never":
            schedule.append(daily(digest_at, self.queue_digest))
        try:
            run_schedule(schedule, stop)
        finally:
            with suppress(Outage):
                hold_lease(self._store.state, "alerts", self._holder, timedelta(0), self._clock)

    def renew_lease(self) -> None:
        asked_at = self._clock().timestamp()
        if hold_lease(self._store.state, "alerts", self._holder, _LEASE, self._clock):
            if not self._has_lease():
                self._term += 1
            self._leased_until = asked_at + _LEASE.total_seconds()

    def evaluate(self) -> None:
        # Taken out while it works, so that one that fails half-way is never used again.
        term = self._term
        evaluator = self._evaluators.pop(term, None)
        if self._has_lease():
            evaluator = evaluator or Evaluator(self._store, self._settings, self.announce, self._clock)
            if self._evaluating.offer(evaluator.evaluate):
                EVALUATED_AT.set(time.time())
                self._correcting.offer(evaluator.correct)
            self._evaluators = {term: evaluator}

    def announce(self, incident: Incident, index: int) -> None:
        notice = incident.notices[index]
        for channel in self._writers.keys() & notice.channels:
            message = self._writers[channel].news(f"{incident.id}-{index}", notice.news, incident)
            self._outbox.queue(channel, incident.id, message)

    def queue_digest(self) -> None:
        """Every process may: the message is named by its day, and so is queued once."""
        at = self._clock()
        since = at - timedelta(days=1)
        day = next(iter(self._store.tally(Filter(since=since, until=at))), Tally())
        incidents = [one for one in list_incidents(self._store.state, since=since) if one.would_page]
        for channel, writer in self._writers.items():
            self._outbox.queue(channel, "digest", writer.digest(at, day, incidents))

    def _deliver(self, name: str, channel: Channel, stop: threading.Event) -> None:
        while self._has_lease() and (rest := self._outbox.deliver(name, channel)) is not None:
            if stop.wait(rest):
                return

    def _has_lease(self) -> bool:
        return self._clock().timestamp() < self._leased_until
