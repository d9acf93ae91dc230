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
        self._since = clock()

    def excuse(self) -> None:
        """The lane waits for a reason: an outage, or live posts that come first."""
        self._since = self._clock()

    def check(self, progress: object, *, has_work: bool, is_busy: bool) -> None:
        """Raises if there is work and `progress` has been the same for too long."""
        if progress != self._progress or not has_work:
            self._progress = progress
            self.excuse()
        stalled = self._clock() - self._since
        if stalled > self._patience * (_BUSY_ALLOWANCE if is_busy else 1):
            raise TingchaoError(
                f"The {self._lane} lane has made no progress for {stalled:.0f} s, though Kafka answers. "
                "Restart the worker; nothing is lost."
            )
