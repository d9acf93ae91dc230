"""One lane as a Faust application: its agent gathers batches, and offsets move once they are stored.

Faust's own acknowledgements are off. It acknowledges a batch that failed, and commits past records that
were never acknowledged, so `Position.stored` is the only offset that this module ever commits.
"""

import asyncio
import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import cast

import faust
from faust.app import BootStrategy
from faust.transport.drivers.aiokafka import AIOKafkaConsumerThread, Consumer
from faust.types import TP, StreamT
from faust.types.auth import CredentialsT
from mode.threads import WorkerThread

from tingchao.core.errors import BadRecord, TingchaoError
from tingchao.stream.batching import BatchLimits, tokens_of
from tingchao.stream.kafka.connection import tls_context
from tingchao.stream.kafka.messages import Message
from tingchao.stream.kafka.positions import ConsumedRecord, Position
from tingchao.stream.settings import KafkaSettings

logger = logging.getLogger(__name__)
# Both log every failed attempt while a broker is away. The watchdog says so once in a while.
logging.getLogger("aiokafka").setLevel(logging.CRITICAL)
logging.getLogger("faust").setLevel(logging.ERROR)
logging.getLogger("mode").setLevel(logging.ERROR)

_BUFFERED = 2048  # records, in Faust's queue and again in ours
_IDLE_SECONDS = 0.25
_UNREADABLE_TOKENS = 64


class _ConsumeOnly(BootStrategy):
    enable_kafka_producer = False
    enable_web = False


class _App(faust.App):
    def _create_directories(self) -> None:
        """There are no tables to keep, and the working folder may be read-only."""


class _DaemonThread(WorkerThread):
    """Faust's own would keep the process alive for as long as a broker does not answer."""

    def start(self) -> None:
        self.daemon = True
        super().start()

    def run(self) -> None:
        with suppress(asyncio.CancelledError):  # aiokafka leaks one if it is stopped during an outage
            super().run()


class _Consumer(Consumer):
    logger = logging.getLogger("faust.subclass")  # or its chatter would be logged as this module's
    on_seek: Callable[[Mapping[TP, int]], None]

    def _new_consumer_thread(self) -> AIOKafkaConsumerThread:
        return AIOKafkaConsumerThread(self, loop=self.loop, beacon=self.beacon, Worker=_DaemonThread)

    async def seek_to_committed(self) -> Mapping[TP, int]:
        # Faust drops what it fetches during a rebalance, and rewinds only where there is a commit.
        committed = await super().seek_to_committed()
        earliest = await self.earliest_offsets(*committed)
        starts = {tp: max(offset or 0, earliest[tp]) for tp, offset in committed.items()}
        for tp, offset in committed.items():
            if offset is not None and 0 <= offset < earliest[tp]:
                logger.error(
                    "Kafka expired %d records of %s before they were stored", earliest[tp] - offset, tp
                )
        await self.seek_wait(starts)
        self.on_seek(starts)
        return starts

    def on_buffer_full(self, tp: TP) -> None:
        """Let the full queue hold the fetcher back. Faust would pause, and sleep a second at a time."""


class Reader:
    """`run` needs a thread of its own. Other threads `take` batches and `acknowledge` them."""

    def __init__(
        self, settings: KafkaSettings, topic: str, limits: BatchLimits, fail: Callable[[Exception], None]
    ) -> None:
        self.positions: dict[int, Position] = {}  # by partition; replaced at each rebalance, never edited
        self._settings = settings
        self._topic = topic
        self._limits = limits
        self._fail = fail
        self._loop = asyncio.new_event_loop()
        self._arrived: asyncio.Queue[ConsumedRecord] = asyncio.Queue(_BUFFERED)
        self._gathering = asyncio.Lock()
        self._commit_due = asyncio.Event()
        self._app: faust.App | None = None

    @property
    def joined(self) -> bool:
        """Whether the group has settled, with this reader in it."""
        return bool(self._app and self._app.rebalancing_count and not self._app.rebalancing)

    def run(self, leave: threading.Event) -> None:
        """Consume until `leave` is set, then commit and leave the group, which takes a broker."""
        asyncio.set_event_loop(self._loop)
        self._loop.run_until_complete(self._run(leave))

    def take(self) -> list[ConsumedRecord]:
        """The next batch, closed by the token budget or the deadline. Empty after a quiet moment."""
        return asyncio.run_coroutine_threadsafe(self._gather(), self._loop).result()

    def acknowledge(self, batch: Sequence[ConsumedRecord]) -> None:
        """Call only once every entry is durable."""

        def mark() -> None:
            for entry in batch:
                entry.position.mark_stored(entry.offset)
            self._commit_due.set()

        self._loop.call_soon_threadsafe(mark)

    async def _run(self, leave: threading.Event) -> None:
        app = self._app = self._build_app()
        tasks = [asyncio.create_task(app.start()), asyncio.create_task(self._keep_committing(app))]
        while not leave.is_set():
            await asyncio.sleep(_IDLE_SECONDS / 2)
            crashes = (app.crash_reason, *(task.exception() for task in tasks if task.done()))
            if crash := next(filter(None, crashes), None):
                self._fail(TingchaoError(f"Reading {self._topic} failed: {crash!r}. Restart the worker."))
        for task in tasks:
            task.cancel()
        await self._commit(app)
        await app.stop()

    def _build_app(self) -> faust.App:
        settings = self._settings
        app = _App(
            self._topic,  # also the consumer group
            loop=self._loop,
            broker=[f"aiokafka://{server}" for server in settings.servers],
            broker_client_id="tingchao",
            broker_credentials=_credentials(settings),
            broker_session_timeout=settings.session_seconds,
            broker_heartbeat_interval=min(1.0, settings.session_seconds / 4),
            broker_max_poll_interval=86_400,  # a worker that waits out the store keeps its partitions
            broker_max_poll_records=_BUFFERED // 2,
            key_serializer="raw",
            value_serializer="raw",  # Faust would skip whatever it cannot decode
            stream_buffer_maxsize=_BUFFERED,
            stream_wait_empty=False,  # a rebalance waits for no batch: the store merges a late write
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            web_enabled=False,
        )
        app.boot_strategy = _ConsumeOnly(app)
        app.transport.Consumer = _Consumer  # type: ignore[misc]
        cast(_Consumer, app.consumer).on_seek = self._start_at
        app.on_partitions_revoked.connect(self._forget_partitions)
        app.agent(app.topic(self._topic, value_type=bytes, acks=False), name="receive")(self._receive)
        return app

    def _start_at(self, starts: Mapping[TP, int]) -> None:
        self.positions = {tp.partition: Position(tp.topic, tp.partition, at) for tp, at in starts.items()}

    async def _forget_partitions(self, *_: object, **__: object) -> None:
        self.positions = {}

    async def _receive(self, stream: StreamT[bytes]) -> None:
        """The agent. It must not raise: Faust would restart it and go on from the next record."""
        try:
            async for event in stream.events():
                record = event.message
                position = self.positions.get(record.partition)
                if position and position.admit(record.offset):
                    content = _read(record.value)
                    await self._arrived.put(
                        ConsumedRecord(position, record.offset, record.timestamp, time.monotonic(), content)
                    )
        except Exception as error:
            self._fail(error)

    async def _gather(self) -> list[ConsumedRecord]:
        batch: list[ConsumedRecord] = []
        tokens = 0
        with suppress(TimeoutError):
            async with self._gathering, asyncio.timeout(_IDLE_SECONDS) as wait:
                while tokens < self._limits.tokens:
                    entry = await self._arrived.get()
                    if entry.position is not self.positions.get(entry.position.partition):
                        continue  # from before a rebalance; its partition's owner rereads it
                    if not batch:
                        wait.reschedule(entry.received_at + self._limits.deadline_seconds)
                    batch.append(entry)
                    content = entry.content
                    tokens += tokens_of(content.post) if isinstance(content, Message) else _UNREADABLE_TOKENS
        return batch

    async def _keep_committing(self, app: faust.App) -> None:
        while True:
            await self._commit_due.wait()
            self._commit_due.clear()
            if not await self._commit(app):
                self._loop.call_later(1, self._commit_due.set)

    async def _commit(self, app: faust.App) -> bool:
        due = {p: p.stored for p in self.positions.values() if p.stored > p.committed}
        offsets = {TP(p.topic, p.partition): at for p, at in due.items()}
        if offsets and not await cast(_Consumer, app.consumer)._commit(offsets):
            return False
        for position, offset in due.items():
            position.committed = offset
        return True


def _read(value: bytes | None) -> Message | str:
    try:
        return Message.decode(value)
    except BadRecord as bad:
        return str(bad)


def _credentials(settings: KafkaSettings) -> CredentialsT | None:
    context = tls_context(settings)
    if settings.password:
        return faust.SASLCredentials(
            username=settings.username,
            password=settings.password.get_secret_value(),
            mechanism=settings.sasl_mechanism,
            ssl_context=context,
        )
    return faust.SSLCredentials(context) if context else None
