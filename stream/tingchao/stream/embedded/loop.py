"""Empties a lane of the embedded log."""

import threading
import time
from functools import partial

from tingchao.core.clock import now
from tingchao.core.log import Lane
from tingchao.stream import metrics
from tingchao.stream.batching import BatchLimits
from tingchao.stream.dead_letters import DeadLetter
from tingchao.stream.embedded.dead_letters import SqliteDeadLetters
from tingchao.stream.embedded.log import QueuedPost, SqliteLog
from tingchao.stream.failures import Delivery, FailurePolicy, Process, Rejection
from tingchao.stream.settings import DEAD_LETTER_SHARE

_POLL_SECONDS = 0.025


def drain(
    log: SqliteLog,
    lane: Lane,
    process: Process,
    limits: BatchLimits,
    stop: threading.Event,
    dead_letter_share: float = DEAD_LETTER_SHARE,
) -> None:
    """Keep a lane empty until told to stop."""
    policy = FailurePolicy(lane, stop, dead_letter_share)
    while not stop.is_set():
        metrics.LAG.labels(lane).set(policy.outlast(partial(log.backlog, lane)))
        if not advance(log, lane, process, limits, policy):
            stop.wait(_POLL_SECONDS)


def advance(
    log: SqliteLog, lane: Lane, process: Process, limits: BatchLimits, policy: FailurePolicy | None = None
) -> int:
    """Process the next batch, if one is due, and only then acknowledge it. Returns its size."""
    policy = policy or FailurePolicy(lane)
    if not (batch := policy.outlast(partial(log.next_batch, lane, limits))):
        return 0
    rejections = [Rejection(entry, "not a post that tingchao can read") for entry in batch if not entry.post]
    metrics.REJECTS.labels("message").inc(len(rejections))
    rejections += policy.process(
        process, (Delivery(entry, entry.run, entry.post) for entry in batch if entry.post)
    )
    policy.set_aside(
        [_letter(lane, rejection) for rejection in rejections], len(batch), SqliteDeadLetters(log)
    )
    policy.outlast(partial(log.acknowledge, lane, batch[-1].position))
    if lane == "live":
        metrics.LATENCY.observe(time.time() - batch[0].appended_at)
    return len(batch)


def _letter(lane: Lane, rejection: Rejection[QueuedPost]) -> DeadLetter:
    entry = rejection.place
    return DeadLetter(
        at=now(),
        lane=lane,
        partition=0,
        offset=entry.position,
        reason=rejection.reason,
        run=entry.run,
        post=entry.post.key if entry.post else None,
        stored=rejection.stored,
    )
