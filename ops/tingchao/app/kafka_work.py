"""The job of a Kafka worker: what is done with the posts of each lane."""

import threading

from tingchao.app.installation import Installation
from tingchao.core.log import Lane
from tingchao.stream.batching import CLAIM_LIMITS
from tingchao.stream.kafka.worker import LanePlan, work

# Short, for a live batch may have to wait until one has been scored.
_REPLAY_TOKENS = 4096


def work_until(installation: Installation, stop: threading.Event) -> None:
    limits = installation.settings.batch

    def plan(lane: Lane) -> LanePlan:
        if lane == "claims":
            return LanePlan(installation.claim_step, CLAIM_LIMITS, in_flight=1)
        if lane == "replay" and "live" in lanes:
            short = limits.model_copy(update={"tokens": min(limits.tokens, _REPLAY_TOKENS)})
            return LanePlan(installation.step.process, short, in_flight=2)
        return LanePlan(installation.step.process, limits, in_flight=2)

    lanes = installation.settings.kafka.lanes
    work({lane: plan(lane) for lane in sorted(lanes)}, installation.store, installation.kafka_log, stop)
