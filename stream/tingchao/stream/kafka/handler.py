"""Makes a batch durable: each record ends in the store, among the dead letters, or both."""

import logging
import threading
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from functools import partial
from itertools import groupby
from typing import NamedTuple, TypeVar

from tingchao.core.clock import now
from tingchao.core.errors import BadRecord, Outage, TingchaoError
from tingchao.core.log import Lane
from tingchao.core.post import Post
from tingchao.core.record import Record
from tingchao.core.store import Store
from tingchao.core.topics import Watchlist, watched_topics
from tingchao.stream import metrics
from tingchao.stream.kafka.dead_letters import DeadLetters, Letter
from tingchao.stream.kafka.messages import VERSION, Message
from tingchao.stream.kafka.positions import ConsumedRecord
from tingchao.stream.kafka.producer import KafkaLog
from tingchao.stream.kafka.suspects import DEATHS_TO_ISOLATE, DEATHS_TO_SET_ASIDE, Attempts, on_probation
from tingchao.stream.step import Outcome

logger = logging.getLogger(__name__)

Process = Callable[[Sequence[Post], str], object]
Result = TypeVar("Result")

_FLOOD_WINDOW = 1000  # records
_FIRST_RETRY_SECONDS = 0.25
_LAST_RETRY_SECONDS = 4.0


class Abandoned(Exception):
    """The worker was told to stop during an outage. Nothing of the batch may be acknowledged."""


class _Readable(NamedTuple):
    entry: ConsumedRecord
    run: str
    post: Post


def outlast(
    action: Callable[[], Result],
    stop: threading.Event,
    on_retry: Callable[[], None] = lambda: None,
    passing: type[TingchaoError] = Outage,
) -> Result:
    """Try for as long as it takes. The wait is the backpressure: nothing more is fetched meanwhile."""
    pause = _FIRST_RETRY_SECONDS
    while True:
        try:
            return action()
        except BadRecord:
            raise
        except passing as outage:
            logger.warning("%s Trying again.", outage)
        on_retry()
        if stop.wait(pause):
            raise Abandoned
        pause = min(2 * pause, _LAST_RETRY_SECONDS)


class Handler:
    """Safe to share between the threads of a lane."""

    def __init__(
        self,
        lane: Lane,
        process: Process,
        store: Store,
        log: KafkaLog,
        stop: threading.Event,
        on_retry: Callable[[], None],
    ) -> None:
        self._lane = lane
        self._process = process
        self._store = store
        self._dead_letters = DeadLetters(log)
        self._attempts = Attempts(store.state, lane)
        self._probation = threading.Lock()
        self._stop = stop
        self._on_retry = on_retry
        self._flood = log.settings.dead_letter_share * _FLOOD_WINDOW
        self._recent: deque[bool] = deque(maxlen=_FLOOD_WINDOW)  # whether each record was set aside

    def handle(self, batch: Sequence[ConsumedRecord]) -> None:
        """Block until the batch may be acknowledged."""
        letters = [self._letter(entry, entry.content) for entry in batch if isinstance(entry.content, str)]
        metrics.REJECTS.labels("message").inc(len(letters))
        readable = [
            _Readable(entry, entry.content.run, entry.content.post)
            for entry in batch
            if isinstance(entry.content, Message)
        ]
        if on_probation(batch):
            with self._probation:  # one at a time, or a death would be laid to both batches
                letters += self._store_warily(readable)
        else:
            letters += self._store_all(readable)
        self._refuse_a_flood(letters, len(batch))
        if letters:
            self._outlast(partial(self._dead_letters.add, letters))
            logger.warning(
                "Set %d aside; see `tingchao dead-letters list`: %s", len(letters), letters[0].reason
            )

    def _store_warily(self, items: list[_Readable]) -> list[Letter]:
        deaths = self._outlast(partial(self._attempts.deaths, [item.entry for item in items]))
        counted = list(zip(items, deaths, strict=True))
        letters = []
        for item, count in counted:
            if count >= DEATHS_TO_SET_ASIDE:
                self._outlast(partial(self._store_unscored, item))
                metrics.REJECTS.labels("fatal").inc()
                letters.append(self._letter(item.entry, f"{count} workers died on this post", stored=True))
            elif count >= DEATHS_TO_ISOLATE:
                letters += self._attempt([item])
        return letters + self._attempt([item for item, count in counted if count < DEATHS_TO_ISOLATE])

    def _attempt(self, items: list[_Readable]) -> list[Letter]:
        name = uuid.uuid4().hex
        self._outlast(partial(self._attempts.begin, name, [item.entry for item in items]))
        try:
            letters = self._store_all(items)
        except (TingchaoError, Abandoned):  # no fault of these posts
            self._outlast(partial(self._attempts.finish, name))
            raise
        self._outlast(partial(self._attempts.finish, name))
        return letters

    def _store_all(self, items: list[_Readable]) -> list[Letter]:
        by_run = groupby(sorted(items, key=lambda item: item.run), key=lambda item: item.run)
        return [letter for run, group in by_run for letter in self._store_run(list(group), run)]

    def _store_run(self, items: list[_Readable], run: str) -> list[Letter]:
        """Halves a batch that the store refuses, until the posts to blame stand alone."""
        try:
            outcome = self._outlast(partial(self._process, [item.post for item in items], run))
        except BadRecord:
            if middle := len(items) // 2:
                return self._store_run(items[:middle], run) + self._store_run(items[middle:], run)
            metrics.REJECTS.labels("store").inc()
            # Not the store's own words, which may quote the post.
            return [self._letter(items[0].entry, "the store refuses this post")]
        reasons = {f.post.key: f.reason for f in outcome.unscored} if isinstance(outcome, Outcome) else {}
        return [
            self._letter(item.entry, reasons[item.post.key], stored=True)
            for item in items
            if item.post.key in reasons
        ]

    def _store_unscored(self, item: _Readable) -> None:
        post = Watchlist(watched_topics(self._store.state).all().values()).tag(item.post)
        self._store.upsert([Record(post)], item.run)

    def _refuse_a_flood(self, letters: list[Letter], handled: int) -> None:
        """Many bad records point to a broken release, and setting them aside would hide it."""
        self._recent.extend([False] * (handled - len(letters)) + [True] * len(letters))
        if letters and (bad := self._recent.count(True)) > self._flood:
            raise TingchaoError(
                f"{bad} of the last {len(self._recent)} records on the {self._lane} lane are bad "
                f"({letters[-1].reason}). They stay in Kafka. Mend the cause, or set "
                "TINGCHAO_KAFKA__DEAD_LETTER_SHARE=1 to set them all aside."
            )

    def _letter(self, entry: ConsumedRecord, reason: str, stored: bool = False) -> Letter:
        message = entry.content if isinstance(entry.content, Message) else None
        return Letter(
            version=VERSION,
            at=now(),
            lane=self._lane,
            partition=entry.position.partition,
            offset=entry.offset,
            reason=reason,
            run=message.run if message else None,
            post=message.post.key if message else None,
            stored=stored,
        )

    def _outlast(self, action: Callable[[], Result]) -> Result:
        # Fact checking that cannot go on, say for want of its model, must not stop live posts.
        return outlast(
            action, self._stop, self._on_retry, TingchaoError if self._lane == "claims" else Outage
        )
