"""Finds a post that kills the worker outright, by a crash in native code, a hang or a lack of memory.

Until a partition has moved since it was assigned, each attempt on it is noted in the store first, and
the note is removed afterwards. So every restart either gets further or leaves a note, and the notes that
cover a record count the workers that died holding it.
"""

from collections.abc import Sequence
from datetime import timedelta
from typing import Final

from pydantic import BaseModel

from tingchao.core.clock import Moment, now
from tingchao.core.log import Lane
from tingchao.core.state import Shelf, State
from tingchao.stream.kafka.positions import ConsumedRecord

# `kill -9` and power cuts leave notes too, so each step waits for two deaths.
DEATHS_TO_ISOLATE: Final = 2
DEATHS_TO_SET_ASIDE: Final = 4

_REMEMBERED = timedelta(days=1)


class Attempt(BaseModel):
    at: Moment
    offsets: dict[int, tuple[int, int]]  # first and last, by partition

    def covers(self, entry: ConsumedRecord) -> bool:
        span = self.offsets.get(entry.position.partition)
        return span is not None and span[0] <= entry.offset <= span[1]


def on_probation(batch: Sequence[ConsumedRecord]) -> bool:
    return any(entry.position.committed == entry.position.start for entry in batch)


class Attempts:
    """Each method is repeatable, and may raise `Outage`."""

    def __init__(self, state: State, lane: Lane) -> None:
        self._shelf = Shelf(state, f"attempts-{lane}", Attempt)

    def deaths(self, batch: Sequence[ConsumedRecord]) -> list[int]:
        """For each entry, how many attempts never finished."""
        unfinished = []
        for name, attempt in self._shelf.all().items():
            if now() - attempt.at > _REMEMBERED:
                self._shelf.remove(name)
            else:
                unfinished.append(attempt)
        return [sum(attempt.covers(entry) for attempt in unfinished) for entry in batch]

    def begin(self, name: str, entries: Sequence[ConsumedRecord]) -> None:
        offsets: dict[int, tuple[int, int]] = {}
        for entry in entries:
            first, _ = offsets.get(entry.position.partition, (entry.offset, None))
            offsets[entry.position.partition] = (first, entry.offset)
        self._shelf.put(name, Attempt(at=now(), offsets=offsets))

    def finish(self, name: str) -> None:
        self._shelf.remove(name)
