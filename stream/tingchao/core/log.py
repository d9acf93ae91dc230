"""The durable queue between whatever brings posts and the steps that work on them."""

from collections.abc import Sequence
from typing import Literal, Protocol

from tingchao.core.errors import Outage
from tingchao.core.post import Post
from tingchao.core.record import LIVE

# Lanes are consumed apart, so that neither a replay nor slow fact checking delays live posts.
Lane = Literal["live", "replay", "claims"]


class LaneFull(Outage):
    """The lane holds as many posts as it may. It takes more once some are done."""


def lane_of(run: str) -> Lane:
    """Where the posts of a run wait for the batch step."""
    return "live" if run == LIVE else "replay"


class Log(Protocol):
    def append(self, posts: Sequence[Post], run: str = LIVE, lane: Lane | None = None) -> None:
        """Block until every post is durable. After an `Outage` some may be: append them all again."""

    def backlog(self, lane: Lane = "live") -> int:
        """How many posts wait on the lane."""

    def close(self) -> None: ...
