"""A worker: for each lane a Faust reader, the threads that store its batches, and a watchdog."""

import logging
import threading
import time
from collections.abc import Mapping
from contextlib import closing
from functools import partial
from typing import NamedTuple

from tingchao.core.errors import Outage, TingchaoError
from tingchao.core.jobs import Supervisor, join_all, outlast
from tingchao.core.log import Lane
from tingchao.core.store import Store
from tingchao.stream import metrics
from tingchao.stream.batching import BatchLimits
from tingchao.stream.failures import FailurePolicy, Process
from tingchao.stream.kafka.dead_letters import KafkaDeadLetters
from tingchao.stream.kafka.handler import Handler
from tingchao.stream.kafka.producer import KafkaLog
from tingchao.stream.kafka.reader import Reader
from tingchao.stream.kafka.topics import Topics
from tingchao.stream.kafka.watchdog import Watchdog

logger = logging.getLogger(__name__)

DRAIN_SECONDS = 20.0

_LEAVE_SECONDS = 5.0  # where the broker does not answer, the next worker redoes what was not committed
_BEHIND_SECONDS = 0.5  # once a live post has waited this long, other lanes start no batch
_GIVE_WAY_SECONDS = 0.05
_WATCH_SECONDS = 5.0
_TRIM_SECONDS = 3600.0


class LanePlan(NamedTuple):
    """What to do with a lane's posts."""

    process: Process
    limits: BatchLimits
    in_flight: int  # batches at once: with two, one is written while the other is scored


class _Held(NamedTuple):
    """A batch in hand, in monotonic seconds."""

    received_at: float  # its first record
    taken_at: float


class _LaneWorker:
    def __init__(
        self, lane: Lane, plan: LanePlan, store: Store, log: KafkaLog, supervisor: Supervisor
    ) -> None:
        self.lane = lane
        self.reader = Reader(log.settings, log.topics.name(lane), plan.limits, supervisor.fail)
        self._watchdog = Watchdog(lane, log.settings.stall_seconds)
        policy = FailurePolicy(lane, supervisor.stop, log.settings.dead_letter_share, self._watchdog.excuse)
        self._handler = Handler(lane, plan.process, store, policy, KafkaDeadLetters(log))
        self._stop = supervisor.stop
        self._in_hand: list[_Held] = []

    def is_behind(self) -> bool:
        return any(time.monotonic() - held.received_at > _BEHIND_SECONDS for held in tuple(self._in_hand))

    def store_batches(self, ahead: "_LaneWorker | None") -> None:
        """Starts no batch while the lane that is `ahead` of this one has fallen behind."""
        while not self._stop.is_set():
            if ahead and ahead.is_behind():
                self._watchdog.excuse()
                self._stop.wait(_GIVE_WAY_SECONDS)
            elif batch := self.reader.take():
                held = _Held(batch[0].received_at, time.monotonic())
                self._in_hand.append(held)
                self._handler.handle(batch)
                self.reader.acknowledge(batch)
                self._in_hand.remove(held)
                if self.lane == "live":
                    metrics.LATENCY.observe(time.time() - min(entry.appended_at for entry in batch))

    def watch(self, topics: Topics) -> None:
        """Asks the broker how much waits: a reader that has lost its group believes that nothing does."""
        try:
            extents = topics.extents(self.lane)
        except Outage:
            self._watchdog.excuse()
            raise
        metrics.LAG.labels(self.lane).set(sum(at.end - at.resume for at in extents.values()))
        committed = {partition: at.committed for partition, at in self.reader.positions.items()}
        has_unread = any(at.end > committed.get(partition, at.end) for partition, at in extents.items())
        self._watchdog.check(
            committed,
            has_work=has_unread or not self.reader.joined,
            busy_since=min((held.taken_at for held in tuple(self._in_hand)), default=None),
        )


def work(plans: Mapping[Lane, LanePlan], store: Store, log: KafkaLog, stop: threading.Event) -> None:
    """Store each lane's posts until `stop` is set, then finish the batches in hand.

    A failure sets `stop` and is raised. The process must then end, for threads may be left running.
    """
    outlast(log.topics.create_missing, stop)
    supervisor = Supervisor(stop)
    lanes = {lane: _LaneWorker(lane, plan, store, log, supervisor) for lane, plan in plans.items()}
    live = lanes.get("live")
    leave = threading.Event()
    readers = [supervisor.start(partial(worker.reader.run, leave)) for worker in lanes.values()]
    writers = [
        supervisor.start(partial(worker.store_batches, ahead=None if worker is live else live))
        for worker in lanes.values()
        for _ in range(plans[worker.lane].in_flight)
    ]
    supervisor.start(partial(_keep_watch, list(lanes.values()), log, stop))
    logger.info("Working on %s", ", ".join(map(log.topics.name, lanes)))

    stop.wait()
    drained = join_all(writers, _LEAVE_SECONDS if supervisor.failure else DRAIN_SECONDS)
    leave.set()
    join_all(readers, _LEAVE_SECONDS)
    supervisor.raise_failure()
    if not drained:
        raise TingchaoError(
            f"A batch was unfinished {DRAIN_SECONDS:.0f} s after the stop. It will be redone."
        )


def _keep_watch(lanes: list[_LaneWorker], log: KafkaLog, stop: threading.Event) -> None:
    trim_at = time.monotonic()
    with closing(Topics(log.settings)) as topics:
        while not stop.wait(min(_WATCH_SECONDS, log.settings.stall_seconds / 4)):
            for lane in lanes:
                try:
                    lane.watch(topics)
                except Outage as outage:
                    logger.warning("%s", outage)
            if time.monotonic() > trim_at:
                trim_at += _TRIM_SECONDS
                try:
                    for lane in lanes:
                        topics.trim(lane.lane)
                except TingchaoError as error:
                    logger.warning("Stored posts stay in Kafka for now. %s", error)
