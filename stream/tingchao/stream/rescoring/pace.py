"""When rescoring may go on: in one process at a time, and after live posts."""

import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

from tingchao.core.errors import Outage
from tingchao.core.jobs import Stopped
from tingchao.core.state import State, hold_lease

_LEASE = timedelta(seconds=15)  # how long the work of a killed process lies still
_LOOK_SECONDS = 1.0  # Kafka's backlog moves about once a second
_LONGEST_REST = 5  # looks, so that rescoring ends even under a stream that never lets up
_BUSY = 200  # waiting live posts


class _TurnLost(Exception):
    pass


class Pace:
    def __init__(self, state: State, live_backlog: Callable[[], int], stop: threading.Event) -> None:
        self._state = state
        self._live_backlog = live_backlog
        self._stop = stop
        self._holder = secrets.token_hex(8)
        self._backlog = 0
        self._looked_at = 0.0

    @contextmanager
    def turn(self) -> Iterator[bool]:
        """Whether this process may work. The block ends early if it stalls and another takes over."""
        if not self._hold(_LEASE):
            yield False
            return
        try:
            with suppress(_TurnLost):
                yield True
        finally:
            with suppress(Outage):
                self._hold(timedelta(0))

    def give_way(self) -> None:
        """Call it before each batch of a turn. Raises `Stopped` once told to stop."""
        self.rest(0)
        if time.monotonic() - self._looked_at < _LOOK_SECONDS:
            return
        for _ in range(_LONGEST_REST):
            if not self._hold(_LEASE):
                raise _TurnLost
            if not self._are_live_posts_queueing():
                break
            self.rest(_LOOK_SECONDS)
        self._looked_at = time.monotonic()

    def rest(self, seconds: float) -> None:
        if self._stop.wait(seconds):
            raise Stopped

    def _are_live_posts_queueing(self) -> bool:
        # A backlog that stands still has no worker, and resting would not shorten it.
        before, self._backlog = self._backlog, self._live_backlog()
        return self._backlog >= _BUSY and self._backlog != before

    def _hold(self, duration: timedelta) -> bool:
        return hold_lease(self._state, "rescoring", self._holder, duration)
