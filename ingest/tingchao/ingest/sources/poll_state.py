"""When a source may be polled next, by whichever process."""

from typing import Final

from pydantic import BaseModel

from tingchao.core.errors import TingchaoError
from tingchao.core.source import Throttled
from tingchao.core.state import Shelf, State
from tingchao.ingest.sources.settings import DAY_SECONDS, RateLimit

MAX_BACKOFF_SECONDS: Final = 900
MIN_THROTTLE_SECONDS: Final = 60


class Pace(BaseModel):
    """A rate limit that outlives the process: at most `burst + T / spacing` requests in any T seconds."""

    rested_at: float = 0.0  # when a whole burst is allowed again

    def delay(self, limit: RateLimit, now: float) -> float:
        """How long the next request must wait."""
        return max(self.rested_at - limit.head_start_seconds - now, 0.0)

    def spend(self, limit: RateLimit, now: float) -> None:
        self.rested_at = max(self.rested_at, now) + limit.spacing_seconds

    def pause_until(self, limit: RateLimit, moment: float) -> None:
        self.rested_at = max(self.rested_at, moment + limit.head_start_seconds)


class PollState(BaseModel):
    """Times are epoch seconds. A setup is the fingerprint of the source's settings and secrets."""

    pace: Pace = Pace()
    due_at: float = 0.0
    failures: int = 0  # in a row
    setup: str = ""  # of the last poll
    refused_setups: list[str] = []
    missed: str | None = None  # a gap that is reported once a poll has ended well

    def is_due(self, setup: str, now: float) -> bool:
        """An operator who has changed something need not wait for a back-off to end."""
        is_mended = setup != self.setup and self.failures > 0
        return setup not in self.refused_setups and (self.due_at <= now or is_mended)

    def pause_after(self, failure: TingchaoError, interval: float) -> float:
        """Counts the failure, and returns how many seconds to leave the service alone."""
        self.failures += 1
        doubled = interval * 2.0 ** min(self.failures - 1, 20)
        pause = max(interval, min(doubled, MAX_BACKOFF_SECONDS))
        if not isinstance(failure, Throttled):
            return pause
        if failure.retry_seconds is None:
            return max(pause, MIN_THROTTLE_SECONDS)
        return min(max(failure.retry_seconds, 1), DAY_SECONDS)


def poll_states(state: State) -> Shelf[PollState]:
    """By source name."""
    return Shelf(state, "source-standings", PollState)


def resume(state: State, name: str) -> None:
    """Lift a stop or a back-off. The rate limit still holds."""
    poll_states(state).update(
        name, lambda poll_state: PollState(pace=poll_state.pace) if poll_state else PollState()
    )
