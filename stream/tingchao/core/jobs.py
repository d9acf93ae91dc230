"""Long-lived jobs on threads: the first failure stops them all, and an outage is waited out."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from typing import TypeVar

from tingchao.core.errors import BadRecord, Outage, TingchaoError

logger = logging.getLogger(__name__)

Job = Callable[[threading.Event], object]  # returns soon after the event is set
Result = TypeVar("Result")

_FIRST_RETRY_SECONDS = 0.25
_LONGEST_RETRY_SECONDS = 4.0


class Stopped(Exception):
    """The process was told to stop during an outage. The work in hand is not done, and is no failure."""


class Supervisor:
    def __init__(self, stop: threading.Event) -> None:
        self.stop = stop
        self.failure: BaseException | None = None  # the first

    def start(self, task: Callable[[], object]) -> threading.Thread:
        # A daemon, so that a task which hangs cannot keep the process from ending.
        thread = threading.Thread(target=self.run, args=(task,), daemon=True)
        thread.start()
        return thread

    def run(self, task: Callable[[], object]) -> None:
        """On the calling thread. What the task raises is kept for `raise_failure`."""
        try:
            task()
        except Stopped:
            pass
        except BaseException as failure:
            self.fail(failure)

    def fail(self, failure: BaseException) -> None:
        self.failure = self.failure or failure
        self.stop.set()

    def raise_failure(self) -> None:
        if self.failure:
            raise self.failure


def join_all(threads: Iterable[threading.Thread], seconds: float) -> bool:
    """Whether they all ended within that time."""
    deadline, threads = time.monotonic() + seconds, list(threads)
    for thread in threads:
        thread.join(deadline - time.monotonic())
    return not any(thread.is_alive() for thread in threads)


def outlast(
    action: Callable[[], Result],
    stop: threading.Event,
    on_retry: Callable[[], None] = lambda: None,
    passing: type[TingchaoError] = Outage,
) -> Result:
    """Repeat the action for as long as it raises `passing`. Raises `Stopped` if `stop` is set meanwhile."""
    pause = _FIRST_RETRY_SECONDS
    while True:
        try:
            return action()
        except BadRecord:
            raise
        except passing as outage:
            logger.warning("%s Trying again.", outage)
        on_retry()
        if stop.wait(pause):
            raise Stopped
        pause = min(2 * pause, _LONGEST_RETRY_SECONDS)
