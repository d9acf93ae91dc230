"""The messages that weiboSpider's Kafka writer sends. The topic is only read: offsets are cursors."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from typing import Any

import orjson
from kafka import KafkaConsumer, TopicPartition
from kafka.errors import KafkaError

from tingchao.core.errors import BadRecord, Outage
from tingchao.core.source import Page
from tingchao.ingest.door import Draft
from tingchao.ingest.layouts import draft_of
from tingchao.ingest.sources.context import Context
from tingchao.ingest.sources.settings import WeiboSpiderSettings

_TIMEOUT_MS = 10_000


class WeiboSpiderSource:
    def __init__(self, settings: WeiboSpiderSettings, context: Context) -> None:
        self._settings = settings
        self._context = context

    def poll(self, cursors: Mapping[str, Any]) -> Iterator[Page]:
        try:
            with closing(self._connect()) as consumer:
                numbers = consumer.partitions_for_topic(self._settings.kafka_topic)
                if not numbers:
                    raise Outage(f"the Kafka topic {self._settings.kafka_topic} does not exist")
                partitions = [
                    TopicPartition(self._settings.kafka_topic, number) for number in sorted(numbers)
                ]
                starts = consumer.beginning_offsets(partitions, _TIMEOUT_MS)
                ends = consumer.end_offsets(partitions, _TIMEOUT_MS)
                for partition in partitions:
                    yield from self._read(consumer, partition, starts[partition], ends[partition], cursors)
        except KafkaError as error:
            raise Outage(f"weiboSpider's Kafka cannot be read ({type(error).__name__})") from None

    def _connect(self) -> KafkaConsumer:
        # Without TLS or a password, as weiboSpider itself connects.
        return KafkaConsumer(
            bootstrap_servers=self._settings.bootstrap_servers.replace(",", " ").split(),
            client_id="tingchao",
            enable_auto_commit=False,
            auto_offset_reset="none",
            allow_auto_create_topics=False,
            bootstrap_timeout_ms=_TIMEOUT_MS,
            request_timeout_ms=_TIMEOUT_MS,
            metrics_enabled=False,
        )

    def _read(
        self, consumer: KafkaConsumer, partition: Any, start: int, end: int, cursors: Mapping[str, Any]
    ) -> Iterator[Page]:
        name = f"{partition.topic} {partition.partition}"
        offset = cursors.get(name, start)
        if not start <= offset <= end:
            missed = (
                f"Kafka dropped {start - offset:,} messages before they were read" if offset < start else None
            )
            offset = start  # past the end, the topic has been made anew
            yield Page((), {name: offset}, missed)
        consumer.assign([partition])
        consumer.seek(partition, offset)
        while offset < end:
            messages = consumer.poll(_TIMEOUT_MS).get(partition, [])
            before, offset = offset, consumer.position(partition, _TIMEOUT_MS)
            if offset in (before, None):
                raise Outage("weiboSpider's Kafka does not deliver its messages")
            yield Page(self._context.admit_all(self._drafts(messages)), {name: offset})

    def _drafts(self, messages: Sequence[Any]) -> Iterator[Draft]:
        for message in messages:
            try:
                # None for a profile, which the sample configuration sends to the same topic.
                if draft := draft_of(orjson.loads(message.value or b"")):
                    draft.crawled_at = draft.crawled_at or message.timestamp
                    yield draft
            except orjson.JSONDecodeError:
                self._context.rejected["the message is not JSON in UTF-8"] += 1
            except BadRecord as reason:
                self._context.rejected[str(reason)] += 1
