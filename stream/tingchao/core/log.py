"""The durable queue between whatever brings posts and the batch step."""

from collections.abc import Sequence
from typing import Protocol

from tingchao.core.post import Post
from tingchao.core.record import LIVE


class Log(Protocol):
    def append(self, posts: Sequence[Post], run: str = LIVE) -> None:
        """Block until every post is durable. After an `Outage` some may be: append them all again."""

    def backlog(self, run: str = LIVE) -> int:
        """How many posts wait on the lane that carries this run."""

    def close(self) -> None: ...
