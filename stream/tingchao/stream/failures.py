"""What a failure on a lane leads to, for the embedded and the Kafka driver alike.

An outage is waited out. A post that the store refuses or the model fails on is set aside, unless so many
are that the release must be at fault. Anything else is a bug, and is raised.
"""

import logging
import threading
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Final, Generic, TypeVar

from tingchao.core.errors import BadRecord, Outage, TingchaoError
from tingchao.core.jobs import Result, outlast
from tingchao.core.log import Lane
from tingchao.core.post import Post
from tingchao.stream import metrics
from tingchao.stream.dead_letters import DeadLetter, DeadLetters
from tingchao.stream.settings import DEAD_LETTER_SHARE
from tingchao.stream.step import Outcome

logger = logging.getLogger(__name__)

Process = Callable[[Sequence[Post], str], object]  # is given posts and their run
Place = TypeVar("Place")

_FLOOD_WINDOW: Final = 1000  # records


@dataclass(frozen=True, slots=True)
class Delivery(Generic[Place]):
    """A post, and where its driver found it."""

    place: Place
    run: str
    post: Post


@dataclass(frozen=True, slots=True)
class Rejection(Generic[Place]):
    place: Place
    reason: str
    stored: bool = False  # the post is counted, and lacks only what this lane adds


class FailurePolicy:
    """Safe to share between the threads of a lane."""

    def __init__(
        self,
        lane: Lane,
        stop: threading.Event | None = None,
        dead_letter_share: float = DEAD_LETTER_SHARE,
        on_retry: Callable[[], None] = lambda: None,
    ) -> None:
        """Without `stop` an outage is raised at once, as suits a command that someone is waiting for."""
        self._lane = lane
        self._stop = stop
        self._on_retry = on_retry
        self._most_set_aside = dead_letter_share * _FLOOD_WINDOW
        self._recent: deque[bool] = deque(maxlen=_FLOOD_WINDOW)  # whether each record was set aside

    def outlast(self, action: Callable[[], Result]) -> Result:
        """The wait is the backpressure: the lane takes no further batch meanwhile."""
        if self._stop is None:
            return action()
        # Fact checking that cannot go on, say for want of its model, must not stop live posts.
        passing = TingchaoError if self._lane == "claims" else Outage
        return outlast(action, self._stop, self._on_retry, passing)

    def process(self, process: Process, deliveries: Iterable[Delivery[Place]]) -> list[Rejection[Place]]:
        """Block until each post is either done or among those returned."""
        by_run: dict[str, list[Delivery[Place]]] = {}
        for delivery in deliveries:
            by_run.setdefault(delivery.run, []).append(delivery)
        return [rejection for group in by_run.values() for rejection in self._process_run(process, group)]

    def set_aside(self, letters: Sequence[DeadLetter], handled: int, dead_letters: DeadLetters) -> None:
        """Call it for every batch, of `handled` records, before acknowledging it."""
        self._recent.extend([False] * (handled - len(letters)) + [True] * len(letters))
        if not letters:
            return
        if (bad := self._recent.count(True)) > self._most_set_aside:
            raise TingchaoError(
                f"{bad} of the last {len(self._recent)} records on the {self._lane} lane are bad "
                f"({letters[-1].reason}). They stay in their lane. Mend the cause, or set "
                "TINGCHAO_KAFKA__DEAD_LETTER_SHARE=1 to set them all aside."
            )
        self.outlast(partial(dead_letters.add, letters))
        logger.warning("Set %d aside; see `tingchao dead-letters list`: %s", len(letters), letters[0].reason)

    def _process_run(self, process: Process, batch: list[Delivery[Place]]) -> list[Rejection[Place]]:
        """Halves a batch that the store refuses, until the posts to blame stand alone."""
        try:
            outcome = self.outlast(partial(process, [delivery.post for delivery in batch], batch[0].run))
        except BadRecord:
            if middle := len(batch) // 2:
                return self._process_run(process, batch[:middle]) + self._process_run(process, batch[middle:])
            metrics.REJECTS.labels("store").inc()
            # Not the store's own words, which may quote the post.
            return [Rejection(batch[0].place, "the store refuses this post")]
        reasons = {f.post.key: f.reason for f in outcome.unscored} if isinstance(outcome, Outcome) else {}
        return [
            Rejection(delivery.place, reasons[delivery.post.key], stored=True)
            for delivery in batch
            if delivery.post.key in reasons
        ]
