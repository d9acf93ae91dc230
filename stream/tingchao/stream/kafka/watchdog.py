"""Notices a worker that is alive and gets nothing done, as Faust's can be after a failed rebalance."""

import time
from collections.abc import Callable

from tingchao.core.errors import TingchaoError
from tingchao.core.log import Lane

_BUSY_ALLOWANCE = 10  # a batch may have to load a model first


class Watchdog:
    def __init__(self, lane: Lane, patience: float, clock: Callable[[], float] = time.monotonic) -> None:
        self._lane = lane
        self._patience = patience
        self._clock = clock
        self._progress: object = None
        self._moved_at = self._excused_at = clock()

    def excuse(self) -> None:
        """The lane waits for a reason: an outage, or live posts that come first."""
        self._excused_at = self._clock()

    def check(self, progress: object, *, has_work: bool, busy_since: float | None) -> None:
        """Raises if work waits and `progress` has long been the same, or a batch has long been in hand."""
        if progress != self._progress or not has_work:
            self._progress = progress
            self._moved_at = self._clock()
        if busy_since is None:
            since, patience = self._moved_at, self._patience
        else:
            # Other partitions may move on while a batch hangs.
            since, patience = min(self._moved_at, busy_since), self._patience * _BUSY_ALLOWANCE
        if (stalled := self._clock() - max(since, self._excused_at)) > patience:
            raise TingchaoError(
                f"The {self._lane} lane has been stuck for {stalled:.0f} s, though Kafka answers. "
                "Restart the worker; nothing is lost."
            )
