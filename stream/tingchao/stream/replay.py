"""Sends past posts through the stream again, under the name of a run."""

import time
from collections.abc import Callable, Iterable, Iterator

from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter
from tingchao.core.log import Lane, Log
from tingchao.core.post import Post
from tingchao.core.tasks import BUILT_IN
from tingchao.core.text import fold
from tingchao.core.topics import Watchlist
from tingchao.stream.batching import BatchLimits, in_batches

_NEEDS_SCORES = (*BUILT_IN, "label", "target", "taught")
_PACING_SECONDS = 0.25  # posts that are due this close together go in one batch
_POLL_SECONDS = 0.25
_STALL_SECONDS = 180.0


def matching(posts: Iterable[Post], where: Filter, watchlist: Watchlist) -> Iterator[Post]:
    """The filter, for posts that are not stored yet."""
    if unknown := [name for name in _NEEDS_SCORES if getattr(where, name)]:
        raise TingchaoError(f"Posts in files have no labels for --{unknown[0]}. Import them, then replay.")
    words = fold(where.search or "").split()
    return (
        post
        for post in posts
        if (not where.since or post.created_at >= where.since)
        and (not where.until or post.created_at < where.until)
        and where.platform in (None, post.platform)
        and where.conversation in (None, post.conversation)
        and (not where.topic or where.topic in watchlist.topics_of(post))
        and all(word in fold(post.text) for word in words)
    )


def paced(
    posts: Iterable[Post],
    speed: float,
    limits: BatchLimits,
    clock: Callable[[], float] = time.monotonic,
    sleep: Callable[[float], None] = time.sleep,
) -> Iterator[list[Post]]:
    """Batches of posts that are in time order, each as it falls due at `speed` times the original pace."""
    due: list[Post] = []
    origin = None
    for post in posts:
        at = post.created_at.timestamp() / speed
        origin = at - clock() if origin is None else origin
        if at - origin - clock() > _PACING_SECONDS or len(due) >= limits.tokens:
            yield from in_batches(due, limits)
            due = []
            sleep(max(0, at - origin - clock()))
        due.append(post)
    yield from in_batches(due, limits)


def wait_until_empty(log: Log, lane: Lane, stall_seconds: float = _STALL_SECONDS) -> None:
    """Workers acknowledge a post only once it is stored, so an empty lane means that all are."""
    last, moved_at = 0, time.monotonic()
    while backlog := log.backlog(lane):
        if backlog != last:
            last, moved_at = backlog, time.monotonic()
        elif time.monotonic() - moved_at > stall_seconds:
            raise TingchaoError(
                f"{backlog:,} posts wait on the {lane} lane and no worker takes them. "
                "Start `tingchao worker`, then repeat this command."
            )
        time.sleep(_POLL_SECONDS)
