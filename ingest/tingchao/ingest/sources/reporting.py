"""Tells the store, and the log of the process, how a source is doing."""

import logging
from collections.abc import Collection
from datetime import datetime, timedelta

from tingchao.core.clock import Clock
from tingchao.core.health import Condition, SourceHealth, source_health
from tingchao.core.state import State

logger = logging.getLogger(__name__)

_HEARTBEAT = timedelta(seconds=30)


class HealthReporter:
    def __init__(self, state: State, name: str, interval_seconds: float, clock: Clock) -> None:
        self._shelf = source_health(state)
        self._name = name
        self._interval_seconds = interval_seconds
        self._clock = clock
        self._newest_post: datetime | None = None
        self._written_at: datetime | None = None
        self._logged: tuple[Condition, str] = ("ok", "")

    def report(self, condition: Condition, cause: str, pause_seconds: float = 0.0) -> None:
        """The outcome of a poll. During a stated pause, the crawler is not taken for dead."""
        self._write((condition, cause), max(pause_seconds, self._interval_seconds))
        if (condition, cause) != self._logged:
            self._logged = (condition, cause)
            level = logging.INFO if condition == "ok" else logging.WARNING
            logger.log(level, "%s is %s", self._name, f"{condition}: {cause}" if cause else "ok again")

    def note_progress(self, newest_post: datetime | None) -> None:
        """Shows that a long poll is alive. A blind source stays so until it has caught up."""
        self._newest_post = max(filter(None, (self._newest_post, newest_post)), default=None)
        if not self._written_at or self._clock() - self._written_at >= _HEARTBEAT:
            self._write(None, self._interval_seconds)

    def _write(self, outcome: tuple[Condition, str] | None, interval_seconds: float) -> None:
        now = self._written_at = self._clock()

        def change(stored: SourceHealth | None) -> SourceHealth:
            fresh = SourceHealth(name=self._name, interval_seconds=interval_seconds, checked_at=now)
            health = (stored or fresh).as_of(now)
            condition, cause = outcome or (health.condition, health.trouble.cause if health.trouble else "")
            last_post_at = max(filter(None, (health.last_post_at, self._newest_post)), default=None)
            update = {"interval_seconds": interval_seconds, "last_post_at": last_post_at}
            return health.reporting(condition, cause, now).model_copy(update=update)

        self._shelf.update(self._name, change)


def forget_other_sources(state: State, names: Collection[str]) -> None:
    """A source that left the settings would otherwise stay blind for ever, and page someone."""
    shelf = source_health(state)
    for name in shelf.all().keys() - names:
        shelf.remove(name)
