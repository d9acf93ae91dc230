"""The commit fence: how far a partition is durably stored, whatever order batches finish in."""

from typing import NamedTuple

from tingchao.core.errors import TingchaoError
from tingchao.stream.kafka.messages import Message


class Position:
    """One partition, from the moment that it is assigned until it is revoked."""

    def __init__(self, topic: str, partition: int, start: int) -> None:
        self.topic = topic
        self.partition = partition
        self.start = start
        self.stored = start  # every record before this one is durable; never commit more
        self.committed = start
        self._expected = start
        self._stored_early: set[int] = set()

    def admit(self, offset: int) -> bool:
        """False for a record that was admitted before. A skipped one stops the worker, which rereads it."""
        if offset > self._expected:
            raise TingchaoError(
                f"Partition {self.partition} of {self.topic} jumps from offset {self._expected} to {offset}. "
                "Check that Kafka neither expires nor compacts the topic, and that it takes no transactions."
            )
        is_new = offset == self._expected
        self._expected += is_new
        return is_new

    def mark_stored(self, offset: int) -> None:
        self._stored_early.add(offset)
        while self.stored in self._stored_early:
            self._stored_early.remove(self.stored)
            self.stored += 1


class ConsumedRecord(NamedTuple):
    """A record on its way through a worker."""

    position: Position
    offset: int
    appended_at: float  # epoch seconds, by the producer's clock
    received_at: float  # monotonic
    content: Message | str  # or why it cannot be read
