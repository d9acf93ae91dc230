"""Dead letters in a topic of their own. The records that they point at stay in their lanes."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from functools import partial

from kafka import KafkaConsumer, TopicPartition

from tingchao.core.errors import Outage
from tingchao.core.post import Post
from tingchao.core.store import Store
from tingchao.stream.dead_letters import DeadLetter, Retried, resend
from tingchao.stream.kafka.connection import client_options, reaching, timeout_ms
from tingchao.stream.kafka.messages import VERSION, Message, Versioned
from tingchao.stream.kafka.producer import KafkaLog
from tingchao.stream.kafka.topics import Channel


class _VersionedLetter(DeadLetter, Versioned):
    pass


class KafkaDeadLetters:
    def __init__(self, log: KafkaLog) -> None:
        self._log = log

    def add(self, letters: Sequence[DeadLetter]) -> None:
        versioned = (
            _VersionedLetter.model_validate(dict(letter) | {"version": VERSION}) for letter in letters
        )
        self._log.send("dead-letters", ((letter.place, letter.encode()) for letter in versioned))

    def count(self) -> int:
        """Without reading them, so a record that was set aside twice counts twice."""
        return sum(at.end - at.resume for at in self._log.topics.extents("dead-letters").values())

    def all(self) -> list[DeadLetter]:
        return self._read()[0]

    def clear(self) -> int:
        letters, ends = self._read()
        self._log.topics.remove_before("dead-letters", ends)
        return len(letters)

    def retry(self, store: Store) -> Retried:
        letters, ends = self._read()
        with self._consumer() as consumer:
            retried, unreadable = resend(letters, store, self._log, partial(self._fetch, consumer))
        self.add(unreadable)
        self._log.topics.remove_before("dead-letters", ends)
        return retried

    def _fetch(self, consumer: KafkaConsumer, letter: DeadLetter) -> tuple[str, Post] | None:
        for value in self._values(consumer, letter.lane, letter.partition, letter.offset, letter.offset + 1):
            message = Message.decode(value)
            return message.run, message.post
        return None

    def _read(self) -> tuple[list[DeadLetter], dict[int, int]]:
        """One letter a record, oldest first, and the offsets at which they end."""
        extents = self._log.topics.extents("dead-letters")
        with self._consumer() as consumer:
            letters = [
                _VersionedLetter.decode(value)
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
