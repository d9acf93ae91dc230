"""m.weibo.cn with the operator's cookie: keyword searches, and the comments under chosen posts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

from tingchao.core.errors import BadRecord
from tingchao.core.post import Post
from tingchao.core.source import Page
from tingchao.core.topics import Watchlist
from tingchao.ingest.sources.context import Context
from tingchao.ingest.sources.growth import Growth
from tingchao.ingest.sources.listing import ListingCursor, ListingPage, Position, walk
from tingchao.ingest.sources.round_robin import Listing, in_turn
from tingchao.ingest.sources.settings import WeiboSettings
from tingchao.ingest.sources.weibo_items import Comment, Status, exactly_timed
from tingchao.ingest.sources.weibo_site import WeiboSite

_GROWTH = "growth"
_COMMENTS_UNDER = "comments under "
_HIDDEN_SHARE = 0.2  # Weibo's count includes comments that it shows to no one


class _Thread(ListingCursor):
    topics: tuple[str, ...] | None = None  # None until the post itself has been read
    counted: int | None = None  # Weibo's count when the comments were last read by popularity


class WeiboSource:
    def __init__(self, settings: WeiboSettings, context: Context) -> None:
        self._settings = settings
        self._context = context
        self._site = WeiboSite(settings, context)
        self._topics = list(context.watched_topics())
        self._watchlist = Watchlist(self._topics)
        self._growth = Growth()

    def poll(self, cursors: Mapping[str, Any]) -> Iterator[Page]:
        self._growth = Growth.model_validate(cursors.get(_GROWTH, {}))
        now = self._context.clock()
        fastest = self._growth.fastest(now, self._settings.follow_comments_per_hour)
        followed = [post_id for post_id in fastest if post_id not in self._settings.posts]
        listings: dict[str, Listing] = {}
        for keyword, topics in self._keywords().items():
            name = f"search for {keyword}"
            listings[name] = partial(self._search, name, cursors.get(name), keyword, topics)
        for post_id in (*self._settings.posts, *followed[: self._settings.follow_threads]):
            name = _COMMENTS_UNDER + post_id
            listings[name] = partial(self._thread, name, cursors.get(name, {}), post_id)
        if not listings:
            yield Page(missed="there is nothing to read: name keywords or posts, or watch a topic")
        for page in in_turn(listings, cursors):
            self._growth.forget_slowest(self._context.clock())
            yield replace(page, cursors={**page.cursors, _GROWTH: self._growth})
        # A thread keeps its cursor while it may be followed again.
        kept = {*listings, *(_COMMENTS_UNDER + post_id for post_id in self._growth.sightings)}
        yield Page(cursors={n: None for n in cursors if n.startswith(_COMMENTS_UNDER) and n not in kept})

    def _keywords(self) -> dict[str, tuple[str, ...]]:
        """Each with the topics that its posts are given. Watched topics find their own posts."""
        if self._settings.keywords is None:
            return {keyword: () for topic in self._topics for keyword in topic.keywords or (topic.name,)}
        return {keyword: () if self._settings.topic else (keyword,) for keyword in self._settings.keywords}

    def _search(self, name: str, cursor: object, keyword: str, topics: tuple[str, ...]) -> Iterator[Page]:
        def fetch(position: Position) -> ListingPage[Status]:
            leaf = self._site.newest_posts(keyword, position)
            self._sight(leaf.items, topics)
            return leaf

        since = self._context.clock() - timedelta(hours=self._settings.lookback_hours)
        progress = ListingCursor.model_validate(cursor) if cursor else ListingCursor(since=since)
        yield from walk(name, _stepped_back(progress), fetch, partial(self._whole_post, topics=topics))
        if self._settings.follow_threads:
            # A new post has no comments yet. By the time it has, it is on this list, or being reposted.
            self._sight(self._site.hottest_posts(keyword), topics)

    def _sight(self, statuses: Sequence[Status], topics: tuple[str, ...]) -> None:
        now = self._context.clock()
        for status in filter(None, (each for s in statuses for each in (s, s.retweeted_status))):
            try:
                post = self._context.anonymiser.admit(replace(status.draft(), crawled_at=now))
            except BadRecord:
                continue  # such as the deleted original of a repost
            if post.comments:
                self._growth.track(post.id, post.created_at, self._watched(post, topics))
                self._growth.count(post.id, post.comments, now)

    def _thread(self, name: str, cursor: object, post_id: str) -> Iterator[Page]:
        thread = _Thread.model_validate(cursor)
        sighting = self._growth.sightings.get(post_id)
        topics = sighting.topics if sighting else ()
        if thread.topics is None and (status := self._site.post(post_id)):
            post = self._whole_post(status, topics)
            thread.topics = self._watched(post, topics) if post else topics
            yield Page([post] if post else [], {name: thread})
        admit = partial(self._comment, topics=thread.topics or topics, under=post_id)
        first, total = self._site.newest_comments(post_id, ())
        self._growth.count(post_id, total, self._context.clock())

        def fetch(position: Position) -> ListingPage[Comment]:
            return self._site.newest_comments(post_id, position).leaf if position else first

        if first.items:
            yield from walk(name, _stepped_back(thread), fetch, admit)
        else:
            yield from self._by_heat(name, thread, post_id, admit)

    def _by_heat(
        self, name: str, thread: _Thread, post_id: str, admit: Callable[[Comment], Post | None]
    ) -> Iterator[Page]:
        """Where Weibo lists no comments by time, read them all by popularity whenever their count changes."""
        total = None
        for leaf, stated in self._site.hottest_comments(post_id):
            total = total or stated
            if total and total == thread.counted:
                break
            fresh = {comment.number: comment for comment in leaf.items if thread.is_new(comment)}
            thread.seen.update(fresh)
            yield Page([post for comment in fresh.values() if (post := admit(comment))], {name: thread})
        thread.counted = total
        self._growth.count(post_id, total, self._context.clock())
        missed = None
        if total and len(thread.seen) < (1 - _HIDDEN_SHARE) * total:
            missed = f"{name}: Weibo lists only some of the {total:,}"
        elif not total and thread.topics is None and post_id in self._settings.posts:
            missed = f"post {post_id} is deleted, private or mistyped"
        yield Page((), {name: thread}, missed)

    def _whole_post(self, status: Status, topics: tuple[str, ...]) -> Post | None:
        full_text = self._site.long_text(status.id) if status.is_long and not status.full_text else None
        post = self._context.admit(status.draft(topics, full_text))
        return exactly_timed(post) if post else None

    def _comment(self, comment: Comment, topics: tuple[str, ...], under: str) -> Post | None:
        post = self._context.admit(comment.draft(topics, under))
        return exactly_timed(post) if post else None

    def _watched(self, post: Post, topics: tuple[str, ...]) -> tuple[str, ...]:
        """What a post's comments inherit: not its hashtags, which would each count the thread again."""
        return self._watchlist.topics_of(replace(post, topics=topics))


def _stepped_back(progress: ListingCursor) -> ListingCursor:
    """Resume a page early: posts that were deleted meanwhile have pulled unread ones up."""
    if progress.position:
        progress.position = (max(progress.position[0] - 1, 1),)
    return progress
