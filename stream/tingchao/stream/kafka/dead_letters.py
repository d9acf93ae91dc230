"""Records that a worker set aside. A letter points at its record and quotes none of it."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from typing import NamedTuple

from kafka import KafkaConsumer, TopicPartition

from tingchao.core.clock import Moment
from tingchao.core.errors import BadRecord, Outage
from tingchao.core.log import Lane
from tingchao.core.post import Post
from tingchao.core.store import Store
from tingchao.stream.kafka.connection import client_options, reaching, timeout_ms
from tingchao.stream.kafka.messages import Message, Versioned
from tingchao.stream.kafka.producer import KafkaLog
from tingchao.stream.kafka.topics import Channel


class Letter(Versioned):
    at: Moment
    lane: Lane
    partition: int
    offset: int
    reason: str
    run: str | None = None  # None, as is `post`, where the record cannot be read
    post: str | None = None  # its key
    stored: bool = False  # the post is counted, and lacks only what this lane adds

    @property
    def place(self) -> str:
        return f"{self.lane}/{self.partition}/{self.offset}"


class Retried(NamedTuple):
    resent: int
    unreadable: int  # these letters stay
    gone: int  # the post was deleted, or its record has left Kafka


class DeadLetters:
    def __init__(self, log: KafkaLog) -> None:
        self._log = log

    def add(self, letters: Sequence[Letter]) -> None:
        """Block until they are durable."""
        self._log.send("dead-letters", ((letter.place, letter.encode()) for letter in letters))

    def count(self) -> int:
        """Without reading them, so a record that was set aside twice counts twice."""
        return sum(at.end - at.resume for at in self._log.topics.extents("dead-letters").values())

    def all(self) -> list[Letter]:
        return self._read()[0]

    def clear(self) -> int:
        letters, ends = self._read()
        self._log.topics.remove_before("dead-letters", ends)
        return len(letters)

    def retry(self, store: Store) -> Retried:
        """Put the posts back on their lanes. One that fails again gets a new letter."""
        letters, ends = self._read()
        due: dict[tuple[str, Lane], list[Post]] = {}
        unreadable = []
        with self._consumer() as consumer:
            for letter in letters:
                try:
                    if found := self._post_of(letter, store, consumer):
                        due.setdefault((found[0], letter.lane), []).append(found[1])
                except BadRecord:
                    unreadable.append(letter)
        for (run, lane), posts in due.items():
            self._log.append(posts, run, lane)
        self.add(unreadable)
        self._log.topics.remove_before("dead-letters", ends)
        resent = sum(map(len, due.values()))
        return Retried(resent, len(unreadable), len(letters) - resent - len(unreadable))

    def _post_of(self, letter: Letter, store: Store, consumer: KafkaConsumer) -> tuple[str, Post] | None:
        if letter.stored and letter.post and letter.run:
            # From the store, so that a post which was deleted since stays deleted.
            record = store.get([letter.post], letter.run).get(letter.post)
            return (letter.run, record.post) if record else None
        for value in self._values(consumer, letter.lane, letter.partition, letter.offset, letter.offset + 1):
            message = Message.decode(value)
            return message.run, message.post
        return None

    def _read(self) -> tuple[list[Letter], dict[int, int]]:
        """One letter a record, oldest first, and the offsets at which they end."""
        extents = self._log.topics.extents("dead-letters")
        with self._consumer() as consumer:
            letters = [
                Letter.decode(value)
                for partition, extent in extents.items()
                for value in self._values(consumer, "dead-letters", partition, *extent)
            ]
        latest = {letter.place: letter for letter in letters}
        ends = {partition: extent.end for partition, extent in extents.items()}
        return sorted(latest.values(), key=lambda letter: letter.at), ends

    def _values(
        self, consumer: KafkaConsumer, channel: Channel, partition: int, start: int, end: int
    ) -> Iterator[bytes | None]:
        """Of the records in a range that Kafka still has."""
        place = TopicPartition(self._log.topics.name(channel), partition)
        patience = timeout_ms(self._log.settings)
        consumer.assign([place])
        start = max(start, consumer.beginning_offsets([place], patience)[place])
        consumer.seek(place, start)
        while start < end:
            if not (records := consumer.poll(patience).get(place)):
                raise Outage(f"Kafka sends nothing from {place.topic}. Try again.")
            yield from (record.value for record in records if record.offset < end)
            start = records[-1].offset + 1

    @contextmanager
    def _consumer(self) -> Iterator[KafkaConsumer]:
        settings = self._log.settings
        with (
            reaching(settings),
            closing(
                KafkaConsumer(
                    **client_options(settings),
                    enable_auto_commit=False,
                    allow_auto_create_topics=False,
                    auto_offset_reset="earliest",
                    fetch_max_wait_ms=10,
                )
            ) as consumer,
        ):
            yield consumer
