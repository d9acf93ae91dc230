"""Which posts gain comments fast enough that their threads are worth following."""

import math
from collections.abc import Collection
from datetime import datetime
from typing import Final

from pydantic import BaseModel

from tingchao.core.clock import Moment

POSTS_TRACKED: Final = 200


class Sighting(BaseModel):
    at: Moment
    comments: int = 0
    per_hour: float = 0.0  # a moving average that forgets within hours
    topics: tuple[str, ...] = ()  # for the comments, which rarely hold the keyword

    def rate(self, now: datetime) -> float:
        return self.per_hour * math.exp(-self._hours_until(now))

    def seen_again(self, comments: int, now: datetime) -> "Sighting":
        hours = self._hours_until(now)
        # Assume that new comments came evenly since the last look, so that the older ones weigh little.
        remembered = -math.expm1(-hours) / hours if hours else 1.0
        per_hour = self.rate(now) + max(comments - self.comments, 0) * remembered
        return Sighting(at=now, comments=max(comments, self.comments), per_hour=per_hour, topics=self.topics)

    def _hours_until(self, now: datetime) -> float:
        return max((now - self.at).total_seconds() / 3600, 0.0)


class Growth(BaseModel):
    """A cursor: the comment counts last seen, by post id."""

    sightings: dict[str, Sighting] = {}

    def track(self, post_id: str, created_at: datetime, topics: Collection[str]) -> None:
        sighting = self.sightings.setdefault(post_id, Sighting(at=created_at))
        sighting.topics = tuple(sorted({*sighting.topics, *topics}))

    def count(self, post_id: str, comments: int | None, now: datetime) -> None:
        if post_id in self.sightings and comments:
            self.sightings[post_id] = self.sightings[post_id].seen_again(comments, now)

    def fastest(self, now: datetime, at_least: float = 0.0) -> list[str]:
        rates = {post_id: sighting.rate(now) for post_id, sighting in self.sightings.items()}
        return sorted((post_id for post_id in rates if rates[post_id] >= at_least), key=lambda i: -rates[i])

    def forget_slowest(self, now: datetime) -> None:
        self.sightings = {post_id: self.sightings[post_id] for post_id in self.fastest(now)[:POSTS_TRACKED]}
