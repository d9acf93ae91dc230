"""Files every reply under the post at the top of its thread, in whatever order the posts arrive.

Many rows name only their parent. Such a reply goes under its highest known ancestor, and moves up when that
turns out to be a reply too. Each writer first writes, and then looks both up and down the thread. So of two
that store a parent and its reply at the same time, at least one sees the other's post.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from tingchao.core.post import Post, merge_posts
from tingchao.core.store import Store


def filed(store: Store, run: str, posts: Sequence[Post]) -> list[Post]:
    """The posts, each under its highest ancestor among them and in the store. Writes nothing."""
    return _Ancestry(store, run, posts).file(posts)


def settle(store: Store, run: str, posts: Sequence[Post]) -> None:
    """Call it once the posts are stored. Moves up the earlier replies to them, and what a race misfiled."""
    if replies := [post for post in posts if _is_reply(post)]:
        _move_up(store, run, [*replies, *store.filed_under([post.key for post in replies], run)], news=True)


def mend(store: Store, run: str, posts: Sequence[Post]) -> set[str]:
    """Moves up those of some stored posts that are filed under a reply, and returns their keys."""
    return _move_up(store, run, posts, news=False)


def merge_threads(one: Post, other: Post) -> Post:
    """As `merge_posts`, but a copy that knows more of its thread than its parent gives the conversation.

    That parent may be missing, or deleted since, so the thread cannot always be climbed again.
    """
    merged = merge_posts(one, other)
    if len(higher := {one.conversation, other.conversation} - {None, merged.parent_id}) == 1:
        knows = one if one.conversation in higher else other
        if _is_reply(knows) or knows.parent_id:
            merged.conversation = knows.conversation
    return merged


def _move_up(store: Store, run: str, posts: Sequence[Post], *, news: bool) -> set[str]:
    moved: set[str] = set()
    # The new top may itself have arrived as a reply meanwhile, so those that moved go round again.
    while posts := [
        new for new, old in zip(_Ancestry(store, run).file(posts), posts, strict=True) if new is not old
    ]:
        store.refile(posts, run, news=news)
        moved.update(post.key for post in posts)
    return moved


def _named(post: Post) -> str:
    """The id that a post hangs under: its own, if it is at the top."""
    return post.conversation or post.parent_id or post.id


def _is_reply(post: Post) -> bool:
    return _named(post) != post.id


class _Ancestry:
    """What stands above some posts, read once and a generation at a time."""

    def __init__(self, store: Store, run: str, unstored: Iterable[Post] = ()) -> None:
        self._store = store
        self._run = run
        self._known: dict[str, Post | None] = {post.key: post for post in unstored}
        self._tops: dict[str, str] = {}

    def file(self, posts: Sequence[Post]) -> list[Post]:
        """A post that is where it belongs comes back as the same object."""
        generation = posts
        while replies := [post for post in generation if _is_reply(post)]:
            above = self._read(_key(post, _named(post)) for post in replies)
            on_reposts = filter(self._comments_on_repost, replies)
            generation = above + self._read(_key(p, p.parent_id) for p in on_reposts if p.parent_id)
        return [self._under_top(post) if _is_reply(post) else post for post in posts]

    def _under_top(self, post: Post) -> Post:
        above = self._above(post)
        top = self._top(above) if above else _named(post)
        return post if top == post.conversation else replace(post, conversation=top)

    def _top(self, post: Post) -> str:
        path: dict[str, Post] = {}
        while post.key not in self._tops and post.key not in path and (above := self._above(post)):
            path[post.key], post = post, above
        top = self._tops.get(post.key) or (self._head_of_ring(post) if post.key in path else _named(post))
        self._tops.update(dict.fromkeys(path, top))
        return top

    def _above(self, post: Post) -> Post | None:
        """The stored post whose conversation this one shares."""
        if not _is_reply(post):
            return None
        # A repost is a page of its own: comments that were given as its conversation stay with it.
        above = post.parent_id if self._comments_on_repost(post) else _named(post)
        return self._known.get(_key(post, above)) if above else None

    def _comments_on_repost(self, post: Post) -> bool:
        named = self._known.get(_key(post, _named(post)))
        return post.kind == "comment" and named is not None and named.kind == "repost"

    def _head_of_ring(self, start: Post) -> str:
        """Posts that answer each other in a circle have no top, so the smallest id stands in.

        Parents never move, so going by them gives every writer the same ring, and the same head.
        """

        def parent(post: Post) -> Post | None:
            self._read([key := _key(post, post.parent_id or _named(post))])
            return self._known[key]

        return min(_ring(start, parent) or _ring(start, self._above))

    def _read(self, keys: Iterable[str]) -> list[Post]:
        """Returns the posts that were not known before."""
        wanted = list({key: None for key in keys if key not in self._known})
        found = (
            {key: record.post for key, record in self._store.get(wanted, self._run).items()} if wanted else {}
        )
        self._known.update({key: found.get(key) for key in wanted})
        return list(found.values())


def _ring(start: Post, step: Callable[[Post], Post | None]) -> list[str]:
    """The ids of the circle that the steps lead into. None, if they come to an end."""
    places: dict[str, int] = {}
    post: Post | None = start
    while post and post.id not in places:
        places[post.id] = len(places)
        post = step(post)
    return list(places)[places[post.id] :] if post else []


def _key(relative: Post, post_id: str) -> str:
    return f"{relative.platform}:{post_id}"
