"""Whether a live source can see, now and in the past. Crawlers report it; charts and rules read it."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from tingchao.core.clock import Moment
from tingchao.core.state import Shelf, State

# throttled: waiting out a rate limit. capped: more was posted than could be fetched. blind: fetching fails.
Condition = Literal["ok", "throttled", "capped", "blind"]

_STRETCHES_KEPT = 500


class Stretch(BaseModel):
    """A time during which a source was not ok."""

    condition: Condition
    cause: str
    since: Moment
    until: Moment | None = None  # None while it lasts


class SourceHealth(BaseModel):
    name: str
    interval_seconds: float  # how often it should report; a crawler that died reports nothing
    checked_at: Moment
    last_post_at: Moment | None = None
    stretches: tuple[Stretch, ...] = ()

    @property
    def trouble(self) -> Stretch | None:
        return self.stretches[-1] if self.stretches and self.stretches[-1].until is None else None

    @property
    def condition(self) -> Condition:
        return self.trouble.condition if self.trouble else "ok"

    def as_of(self, moment: datetime) -> "SourceHealth":
        """What to believe at `moment`: a source whose crawler has stopped reporting is blind."""
        overdue = (moment - self.checked_at).total_seconds() > max(3 * self.interval_seconds, 300)
        if not overdue or self.condition == "blind":
            return self
        return self._entering("blind", "the crawler is not running", self.checked_at)

    def reporting(self, condition: Condition, cause: str, at: datetime) -> "SourceHealth":
        return self.as_of(at)._entering(condition, cause, at).model_copy(update={"checked_at": at})

    def _entering(self, condition: Condition, cause: str, at: datetime) -> "SourceHealth":
        stretches = list(self.stretches)
        if self.trouble:
            until = None if condition == self.condition else at
            stretches[-1] = self.trouble.model_copy(update={"until": until} if until else {"cause": cause})
        if condition not in ("ok", self.condition):
            stretches.append(Stretch(condition=condition, cause=cause, since=at))
        return self.model_copy(update={"stretches": tuple(stretches[-_STRETCHES_KEPT:])})


def source_health(state: State) -> Shelf[SourceHealth]:
    """By source name. Read each through `as_of`."""
    return Shelf(state, "sources", SourceHealth)
