"""An installation's topics: their names, their creation, and how far they have been read."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Final, Literal, NamedTuple, get_args

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import OffsetSpec

from tingchao.core.log import Lane
from tingchao.stream.kafka.connection import client_options, reaching
from tingchao.stream.settings import KafkaSettings

Channel = Lane | Literal["dead-letters"]
LANES: Final[tuple[Lane, ...]] = get_args(Lane)
CHANNELS: Final[tuple[Channel, ...]] = (*LANES, "dead-letters")

_REPLICAS = 3
_SETTLE_SECONDS = 0.25
# Kafka's own retention would also remove posts that no worker has stored, so `trim` does that job.
_CONFIGURATION = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}


class Extent(NamedTuple):
    """Offsets in one partition."""

    resume: int  # where a worker would start
    end: int


class Topics:
    """Connects on first use. Safe to share between threads. Any method may raise `Outage`."""

    def __init__(self, settings: KafkaSettings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._client: KafkaAdminClient | None = None

    def name(self, channel: Channel) -> str:
        """Of the topic, and of the consumer group that reads it."""
        return f"{self._settings.prefix}-{channel}"

    def partitions(self) -> dict[Channel, int]:
        """How many each topic has, for those that exist."""
        found = self._ask(lambda admin: admin.describe_topics())
        counts = {topic["name"]: len(topic["partitions"]) for topic in found}
        return {channel: counts[self.name(channel)] for channel in CHANNELS if self.name(channel) in counts}

    def create_missing(self) -> None:
        if not (missing := set(CHANNELS) - self.partitions().keys()):
            return
        replicas = min(_REPLICAS, self.brokers())
        options = {
            self.name(channel): {
                "num_partitions": self._settings.partitions if channel in LANES else 1,
                "replication_factor": replicas,
                "configs": _CONFIGURATION | {"min.insync.replicas": str(max(1, replicas - 1))},
            }
            for channel in missing
        }

        def create(admin: KafkaAdminClient) -> None:
            with suppress(errors.TopicAlreadyExistsError):  # another process was quicker
                admin.create_topics(options)
            admin.wait_for_topics(list(options))

        self._ask(create)

    def grow(self) -> None:
        """Give each lane as many partitions as the settings ask for. Kafka cannot take any away."""
        wanted = self._settings.partitions
        short = [lane for lane, count in self.partitions().items() if lane in LANES and count < wanted]
        if short:
            self._ask(lambda admin: admin.create_partitions({self.name(lane): wanted for lane in short}))

    def brokers(self) -> int:
        return len(self._ask(lambda admin: admin.describe_cluster())["brokers"])

    def workers(self, lane: Lane) -> int:
        group = self.name(lane)
        return len(self._ask(lambda admin: admin.describe_groups([group]))[group]["members"])

    def extents(self, channel: Channel) -> dict[int, Extent]:
        """By partition. Empty where the topic does not exist."""
        name = self.name(channel)
        (topic,) = self._ask(lambda admin: admin.describe_topics([name]))
        partitions = [TopicPartition(name, found["partition_index"]) for found in topic["partitions"]]
        if not partitions:
            return {}
        # The ends come last, so that none can lie before an offset that was committed meanwhile.
        commits = self._ask(lambda admin: admin.list_group_offsets(name))[name]
        starts = self._offsets(partitions, OffsetSpec.EARLIEST)
        ends = self._offsets(partitions, OffsetSpec.LATEST)
        return {
            p.partition: Extent(max(commits[p].offset if p in commits else 0, starts[p]), ends[p])
            for p in partitions
        }

    def trim(self, lane: Lane) -> None:
        """Remove the records that are both stored and older than `keep_days`."""
        stored = {TopicPartition(self.name(lane), p): at.resume for p, at in self.extents(lane).items()}
        young = self._offsets(list(stored), int((time.time() - self._settings.keep_days * 86_400) * 1000))
        self.remove_before(
            lane, {p.partition: at if young[p] < 0 else min(at, young[p]) for p, at in stored.items()}
        )

    def remove_before(self, channel: Channel, offsets: dict[int, int]) -> None:
        limits = {TopicPartition(self.name(channel), partition): at for partition, at in offsets.items()}
        self._ask(lambda admin: admin.delete_records(limits))

    def delete(self) -> None:
        if names := [self.name(channel) for channel in self.partitions()]:
            self._ask(lambda admin: admin.delete_topics(names))

    def close(self) -> None:
        client, self._client = self._client, None
        if client:
            client.close()

    def _offsets(self, partitions: list[TopicPartition], when: int) -> dict[TopicPartition, int]:
        """The first offset at or after a time in milliseconds, or -1."""
        found = self._ask(lambda admin: admin.list_partition_offsets(dict.fromkeys(partitions, when)))
        return {partition: found[partition].offset for partition in partitions}

    def _ask(self, question: Callable[[KafkaAdminClient], Any]) -> Any:
        """Asks again while the broker says "not yet", as it does after a start or an election."""
        deadline = time.monotonic() + self._settings.timeout_seconds / 3
        with self._lock, reaching(self._settings):
            while True:
                client = self._client = self._client or KafkaAdminClient(**client_options(self._settings))
                try:
                    return question(client)
                except errors.KafkaError as error:
                    self.close()  # the client would go on asking a coordinator that has moved
                    if not error.retriable or time.monotonic() > deadline:
                        raise
                time.sleep(_SETTLE_SECONDS)
