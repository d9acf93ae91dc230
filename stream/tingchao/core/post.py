"""A post after cleaning: nothing in it names its author."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Final, Literal, Self, get_args

from tingchao.core.clock import Moment
from tingchao.core.platforms import DEFAULT_PLATFORM, link_to
from tingchao.core.text import own_words

MAX_TEXT_LENGTH: Final = 20_000
MAX_NAME_LENGTH: Final = 200  # ids, platforms and topics

Kind = Literal["post", "repost", "comment"]
# Best first. "rough" is a time worked out from words such as "3 hours ago".
Precision = Literal["second", "minute", "rough", "day"]


@dataclass(slots=True, kw_only=True)
class Post:
    id: str
    platform: str = DEFAULT_PLATFORM
    created_at: Moment
    precision: Precision = "second"
    text: str
    truncated: bool = False
    kind: Kind = "post"
    topics: tuple[str, ...] = ()  # sorted, without repeats
    matched_topics: tuple[str, ...] = ()  # those of `topics` that it has only by a watched topic's keywords
    parent_id: str | None = None
    conversation: str | None = None
    voice: str | None = None  # None where the author is unknown: the post is then a voice of its own
    source: str | None = None  # the live source that fetched it
    crawled_at: Moment | None = None
    likes: int | None = None
    reposts: int | None = None
    comments: int | None = None

    @property
    def key(self) -> str:
        """Identifies the post within a run. A platform's name holds no colon."""
        return f"{self.platform}:{self.id}"

    @property
    def own_text(self) -> str:
        return own_words(self.text)

    @property
    def own_topics(self) -> set[str]:
        """Those that came with it, as hashtags or from its source. Editing a watched topic leaves them."""
        return set(self.topics).difference(self.matched_topics)

    def matching(self, watched: Iterable[str]) -> Self:
        """A copy under its own topics and these watched ones, in place of those that it matched before."""
        own, matched = self.own_topics, set(watched)
        return replace(self, topics=tuple(sorted(own | matched)), matched_topics=tuple(sorted(matched - own)))

    @property
    def link(self) -> str | None:
        """Where the post can be reported, built from ids alone. A comment is found under its post."""
        page = self.conversation if self.kind == "comment" else self.id
        return link_to(self.platform, page) if page else None


def fullness(post: Post) -> tuple[bool, int, str]:
    """Orders copies of a post by how much of its text they hold."""
    # A file saved in a legacy encoding has "??" for each emoji: longer, and holding less.
    return not post.truncated, len(post.text) - post.text.count("?"), post.text


def merge_posts(one: Post, other: Post) -> Post:
    """Two copies of a post as one. Commutative, associative and idempotent, so order never matters."""
    copies = (one, other)
    fullest = max(copies, key=fullness)
    best_timed = min(copies, key=lambda post: (_PRECISIONS.index(post.precision), post.created_at))
    counted_last = max(copies, key=_recency_of_counts)
    matched = {*one.matched_topics, *other.matched_topics}
    return Post(
        id=one.id,
        platform=one.platform,
        created_at=best_timed.created_at,
        precision=best_timed.precision,
        text=fullest.text,
        truncated=fullest.truncated,
        kind=max(one.kind, other.kind, key=_KINDS.index),
        topics=tuple(sorted({*one.topics, *other.topics})),
        matched_topics=tuple(sorted(matched - one.own_topics - other.own_topics)) if matched else (),
        parent_id=_known(one.parent_id, other.parent_id),
        conversation=_known(one.conversation, other.conversation, last_resort=one.id),
        voice=_known(one.voice, other.voice),
        source=_known(one.source, other.source),
        crawled_at=counted_last.crawled_at,
        likes=counted_last.likes,
        reposts=counted_last.reposts,
        comments=counted_last.comments,
    )


_KINDS: Final = get_args(Kind)
_PRECISIONS: Final = get_args(Precision)


def _known(*values: str | None, last_resort: str | None = None) -> str | None:
    # A copy that does not know what it replies to names itself as the conversation.
    return max(values, key=lambda value: (value is not None, value != last_resort, value or ""))


def _recency_of_counts(post: Post) -> tuple[float, ...]:
    # Counts mostly grow, so between copies with no crawl time the larger ones are the newer.
    counts = [-1 if count is None else count for count in (post.likes, post.reposts, post.comments)]
    return max(counts) >= 0, _seconds(post.crawled_at), *counts


def _seconds(moment: datetime | None) -> float:
    return moment.timestamp() if moment else float("-inf")
