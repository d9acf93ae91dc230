"""Makes a batch durable: each record ends in the store, among the dead letters, or both."""

import threading
import uuid
from collections.abc import Sequence
from functools import partial

from tingchao.core.clock import now
from tingchao.core.errors import TingchaoError
from tingchao.core.jobs import Stopped
from tingchao.core.log import Lane
from tingchao.core.record import Record
from tingchao.core.store import Store
from tingchao.core.topics import Watchlist, watched_topics
from tingchao.stream import metrics
from tingchao.stream.dead_letters import DeadLetter, DeadLetters
from tingchao.stream.failures import Delivery, FailurePolicy, Process, Rejection
from tingchao.stream.kafka.messages import Message
from tingchao.stream.kafka.positions import ConsumedRecord
from tingchao.stream.kafka.suspects import DEATHS_TO_ISOLATE, DEATHS_TO_SET_ASIDE, Attempts, on_probation

_Delivery = Delivery[ConsumedRecord]
_Rejections = list[Rejection[ConsumedRecord]]


class Handler:
    """Safe to share between the threads of a lane."""

    def __init__(
        self, lane: Lane, process: Process, store: Store, policy: FailurePolicy, dead_letters: DeadLetters
    ) -> None:
        self._lane = lane
        self._process = process
        self._store = store
        self._policy = policy
        self._dead_letters = dead_letters
        self._attempts = Attempts(store.state, lane)
        self._probation = threading.Lock()

    def handle(self, batch: Sequence[ConsumedRecord]) -> None:
        """Block until the batch may be acknowledged."""
        rejections = [
            Rejection(record, record.content) for record in batch if isinstance(record.content, str)
        ]
        metrics.REJECTS.labels("message").inc(len(rejections))
        deliveries = [
            Delivery(record, record.content.run, record.content.post)
            for record in batch
            if isinstance(record.content, Message)
        ]
        if on_probation(batch):
            with self._probation:  # one at a time, or a crash would count against both batches
                rejections += self._isolating_suspects(deliveries)
        else:
            rejections += self._policy.process(self._process, deliveries)
        self._policy.set_aside(list(map(self._letter, rejections)), len(batch), self._dead_letters)

    def _isolating_suspects(self, deliveries: list[_Delivery]) -> _Rejections:
        """A post that workers have died holding is tried alone, and in the end stored without labels."""
        deaths = self._policy.outlast(partial(self._attempts.deaths, [one.place for one in deliveries]))
        counted = list(zip(deliveries, deaths, strict=True))
        rejections = []
        for delivery, count in counted:
            if count >= DEATHS_TO_SET_ASIDE:
                self._policy.outlast(partial(self._store_unscored, delivery))
                metrics.REJECTS.labels("fatal").inc()
                rejections.append(
                    Rejection(delivery.place, f"{count} workers died on this post", stored=True)
                )
            elif count >= DEATHS_TO_ISOLATE:
                rejections += self._attempt([delivery])
        return rejections + self._attempt([one for one, count in counted if count < DEATHS_TO_ISOLATE])

    def _attempt(self, deliveries: list[_Delivery]) -> _Rejections:
        name = uuid.uuid4().hex
        self._policy.outlast(partial(self._attempts.begin, name, [one.place for one in deliveries]))
        try:
            rejections = self._policy.process(self._process, deliveries)
        except (TingchaoError, Stopped):  # no fault of these posts
            self._policy.outlast(partial(self._attempts.finish, name))
            raise
        self._policy.outlast(partial(self._attempts.finish, name))
        return rejections

    def _store_unscored(self, delivery: _Delivery) -> None:
        post = Watchlist(watched_topics(self._store.state).all().values()).tag(delivery.post)
        self._store.upsert([Record(post)], delivery.run)

    def _letter(self, rejection: Rejection[ConsumedRecord]) -> DeadLetter:
        record = rejection.place
        message = record.content if isinstance(record.content, Message) else None
        return DeadLetter(
            at=now(),
            lane=self._lane,
            partition=record.position.partition,
            offset=record.offset,
            reason=rejection.reason,
            run=message.run if message else None,
            post=message.post.key if message else None,
            stored=rejection.stored,
        )
