"""Posts and comments as Weibo's mobile site and its open API both spell them."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from typing import Annotated, Any, TypeVar

from pydantic import AliasChoices, BaseModel, BeforeValidator, Field

from tingchao.core.post import Post
from tingchao.ingest.door import Draft
from tingchao.ingest.ids import issued_at

_PINNED = 2

_Element = TypeVar("_Element")
# Weibo writes false or null for an empty list.
Several = Annotated[list[_Element], BeforeValidator(lambda value: value or [])]


class Item(BaseModel):
    """Fields are left untyped: the anonymiser checks them, so that one odd item does not cost the page."""

    id: Any = None
    created_at: Any = None
    text: Any = None
    user: Any = None
    mblogtype: Any = None
    is_top: Any = Field(default=None, alias="isTop")

    @property
    def number(self) -> int:
        """Ids grow with time. Zero where there is none."""
        digits = str(self.id)
        return int(digits) if digits.isdecimal() and len(digits) < 20 else 0

    @property
    def is_pinned(self) -> bool:
        return self.mblogtype == _PINNED or bool(self.is_top)


class _LongText(BaseModel):
    content: Any = Field(default=None, alias="longTextContent")


class Status(Item):
    attitudes_count: Any = None
    reposts_count: Any = None
    comments_count: Any = None
    is_long: Any = Field(default=None, alias="isLongText")
    long_text: _LongText | None = Field(default=None, alias="longText")
    retweeted_status: "Status | None" = None

    @property
    def full_text(self) -> object:
        """None while only the start of a long post is known."""
        return (self.long_text and self.long_text.content) or (None if self.is_long else self.text)

    def draft(self, topics: Sequence[str] = (), full_text: object = None) -> Draft:
        full_text = full_text or self.full_text
        return Draft(
            id=self.id,
            created_at=self.created_at,
            text=full_text or self.text,
            truncated=None if full_text else True,
            author=self.user,
            topics=topics,
            kind="repost" if self.retweeted_status else None,
            parent_id=self.retweeted_status.id if self.retweeted_status else None,
            likes=self.attitudes_count,
            reposts=self.reposts_count,
            comments=self.comments_count,
        )


class Comment(Item):
    rootid: Any = None
    reply_id: Any = None
    like_count: Any = Field(default=None, validation_alias=AliasChoices("like_count", "like_counts"))
    status: Item | None = None
    comments: Several["Comment"] = []  # the first few replies

    def draft(self, topics: Sequence[str] = (), under: str | None = None) -> Draft:
        return Draft(
            id=self.id,
            created_at=self.created_at,
            text=self.text,
            author=self.user,
            topics=topics,
            kind="comment",
            parent_id=self.reply_id or self.rootid,
            conversation=under or (self.status.id if self.status else None),
            likes=self.like_count,
        )


def exactly_timed(post: Post) -> Post:
    """Replaces a time such as "3 hours ago" by the second that the id holds, if the two agree."""
    if post.precision == "second" or not isinstance(issued := issued_at(post.platform, post.id), datetime):
        return post
    agrees = abs(issued - post.created_at).days == 0
    return replace(post, created_at=issued, precision="second") if agrees else post
