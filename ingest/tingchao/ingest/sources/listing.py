"""Reads a newest-first listing without gaps or repeats, though it shifts as people post.

A walk goes from the first page down to where the last one began. It can be cut off after any page
and taken up there later, because new posts only ever push the unread ones further down.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Final, Generic, TypeVar

from pydantic import BaseModel

from tingchao.core.clock import Moment
from tingchao.core.errors import TingchaoError
from tingchao.core.post import Post
from tingchao.core.source import Page
from tingchao.ingest.sources.weibo_items import Item

IDS_KEPT: Final = 1000
DEAD_END_TRIES: Final = 3

Listed = TypeVar("Listed", bound=Item)
Position = tuple[int, ...]  # whatever a listing needs to find a page; empty for the first


@dataclass(frozen=True, slots=True)
class ListingPage(Generic[Listed]):
    """One page of a listing. With no items and a next position, it may be empty by mistake."""

    items: Sequence[Listed]
    next: Position | None  # None where the listing is known to end
    is_deepest: bool = False  # there is more, and the service does not show it


class ListingCursor(BaseModel):
    """The cursor of one listing."""

    since: Moment | None = None  # how far back the first walk goes
    reached: int = 0  # the newest id of the last finished walk
    floor: int = 0  # ids up to this one are done with
    seen: set[int] = set()  # ids above the floor that are in the log
    top: int = 0  # the newest id of the walk under way
    position: Position = ()
    dead_ends: int = 0

    def is_new(self, item: Item) -> bool:
        return item.number not in self.seen and not 0 < item.number <= self.floor

    def finish(self, tail: int) -> None:
        forgotten = sorted(self.seen)[:-IDS_KEPT]
        self.floor = max([self.floor if self.reached else tail, *forgotten])
        self.seen = {number for number in self.seen if number > self.floor}
        self.reached = max(self.reached, self.top)
        self.position, self.dead_ends = (), 0


def walk(
    name: str,
    progress: ListingCursor,
    fetch: Callable[[Position], ListingPage[Listed]],
    admit: Callable[[Listed], Post | None],
) -> Iterator[Page]:
    """Moves `progress`, which each page carries as the cursor `name`. `admit` may make requests too."""
    if progress.position:
        yield from _descend(name, progress, fetch, admit)  # the rest of a walk that was cut off
    yield from _descend(name, progress, fetch, admit)


def _descend(
    name: str,
    progress: ListingCursor,
    fetch: Callable[[Position], ListingPage[Listed]],
    admit: Callable[[Listed], Post | None],
) -> Iterator[Page]:
    is_joined = False
    while (listed := fetch(progress.position)).items or listed.next is None:
        posts: list[Post] = []
        try:
            for item in filter(progress.is_new, listed.items):
                posts += filter(None, [admit(item)])
                progress.seen.add(item.number)
        except TingchaoError:
            yield Page(posts, {name: progress})
            raise
        numbers = [item.number for item in listed.items if item.number and not item.is_pinned]
        progress.top = max([progress.top, *numbers])
        is_joined = bool(numbers) and numbers[-1] <= progress.reached
        # The newer of the last two ids, so that one old post out of order does not end the walk.
        tail = max(numbers[-2:], default=progress.top)
        if listed.next is None or (numbers and _is_far_enough(progress, tail, posts)):
            progress.finish(0 if listed.next is None else tail)
            yield Page(posts, {name: progress})
            return
        if listed.is_deepest or listed.next == progress.position:
            progress.finish(tail)
            missed = None if is_joined else f"{name}: more was posted than the service lists"
            yield Page(posts, {name: progress}, missed)
            return
        progress.position = listed.next
        yield Page(posts, {name: progress})
    yield _dead_end(name, progress, is_joined)


def _is_far_enough(progress: ListingCursor, tail: int, posts: Sequence[Post]) -> bool:
    if progress.reached:
        # Going on to a page with nothing new catches posts that the listing took in late.
        return tail <= progress.floor or (tail <= progress.reached and not posts)
    since = progress.since
    return since is not None and bool(posts) and all(post.created_at < since for post in posts[-2:])


def _dead_end(name: str, progress: ListingCursor, is_joined: bool) -> Page:
    """An empty page is the end, or a hiccup. Unless known posts came before it, walk again next time."""
    is_short = bool(progress.reached) and not is_joined
    progress.dead_ends += 1
    if is_joined or progress.dead_ends >= DEAD_END_TRIES:
        progress.finish(0)
    progress.position = ()
    missed = f"{name}: the listing ends before the posts that it held last time" if is_short else None
    return Page((), {name: progress}, missed)
