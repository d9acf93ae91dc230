"""The log in Kafka."""

import threading
from collections.abc import Iterable, Sequence
from itertools import islice

from kafka import KafkaProducer

from tingchao.core.log import Lane, lane_of
from tingchao.core.post import Post
from tingchao.core.record import LIVE
from tingchao.stream.kafka.connection import client_options, reaching, timeout_ms
from tingchao.stream.kafka.messages import VERSION, Message
from tingchao.stream.kafka.topics import Channel, Topics
from tingchao.stream.settings import KafkaSettings

_UNCONFIRMED = 2000  # records at a time: the client's own buffer has no limit


class KafkaLog:
    """Connects, and creates missing topics, on the first append. Safe to share between threads."""

    def __init__(self, settings: KafkaSettings) -> None:
        self.settings = settings
        self.topics = Topics(settings)
        self._connecting = threading.Lock()
        self._producer: KafkaProducer | None = None

    def append(self, posts: Sequence[Post], run: str = LIVE, lane: Lane | None = None) -> None:
        # Keyed by post, so that a hot topic spreads over all partitions and copies of a post share one.
        self.send(
            lane or lane_of(run),
            (
                (post.key, Message.model_construct(version=VERSION, run=run, post=post).encode())
                for post in posts
            ),
        )

    def send(self, channel: Channel, records: Iterable[tuple[str, bytes]]) -> None:
        """Block until Kafka has confirmed each (key, value)."""
        topic = self.topics.name(channel)
        unsent = iter(records)
        with reaching(self.settings):
            while chunk := list(islice(unsent, _UNCONFIRMED)):
                producer = self._connected()
                receipts = []
                for key, value in chunk:
                    receipts.append(producer.send(topic, value, key.encode()))
                    if receipts[-1].failed():
                        break  # each further send would wait out the same time-out
                # `flush` returns normally even if every record failed. Only the futures tell.
                for receipt in receipts:
                    receipt.get(self.settings.timeout_seconds)

    def backlog(self, lane: Lane = "live") -> int:
        return sum(extent.end - extent.resume for extent in self.topics.extents(lane).values())

    def drop(self) -> None:
        """Delete the topics, with all that they hold."""
        self.topics.delete()

    def close(self) -> None:
        if self._producer:
            self._producer.close(timeout=1)  # whatever is still unsent was reported as failed
        self.topics.close()

    def _connected(self) -> KafkaProducer:
        with self._connecting:
            if not self._producer:
                self.topics.create_missing()
                self._producer = KafkaProducer(
                    **client_options(self.settings),
                    enable_idempotence=True,
                    acks="all",
                    allow_auto_create_topics=False,
                    compression_type="gzip",
                    batch_size=256 * 1024,
                    linger_ms=10,
                    delivery_timeout_ms=timeout_ms(self.settings),
                    max_block_ms=timeout_ms(self.settings),
                    metrics_enabled=False,
                )
            return self._producer
