"""Keeps two different posts apart where they come under one id. The store would merge them."""

import hashlib
import re
import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Final, NamedTuple

from tingchao.core.post import MAX_NAME_LENGTH, Post, Precision
from tingchao.core.record import Record
from tingchao.core.text import MASKED_HANDLE, fold
from tingchao.ingest.ids import is_row_number

Stored = Callable[[Sequence[str]], Mapping[str, Record]]  # the stored posts among these keys

_COMPARED = 60  # characters, from the start of a text
_NAMED_BY = 20  # fewer, so that a cut copy of a post gets the id of the whole one
_DIGEST_LENGTH = 10
_LOST_TEXT = "#NAME?"  # a spreadsheet has run it as a formula
_SHARED_PARTS = re.compile(rf"#[^#]+#|\[\w+\]|(?:回复)?{MASKED_HANDLE}")
# In seconds, how far a time may be from the true one. "3 hours ago" is counted from an uncertain crawl time.
_LEEWAY: Final[dict[Precision, int]] = {"second": 1, "minute": 60, "rough": 7_200, "day": 86_400}


class _Outline(NamedTuple):
    """Enough of a post to know another copy of it."""

    moment: float
    precision: Precision
    start: str


class Identities:
    """The posts that an import has met, remembered in flat memory."""

    def __init__(self, stored: Stored | None = None) -> None:
        self._stored = stored
        # With no name, SQLite spills to a temporary file that vanishes with the process.
        self._met = sqlite3.connect("", check_same_thread=False)
        self._met.execute("CREATE TABLE met (key TEXT PRIMARY KEY, moment, precision, start)")
        self._count_of_renamed = 0

    def kept_apart(self, posts: Sequence[Post]) -> Sequence[Post]:
        """The posts, each under an id of its own if a different post has the one that it came with."""
        if self._stored:
            self._remember(record.post for record in self._stored([post.key for post in posts]).values())
        if self._remember(posts) == len(posts):
            return posts
        return [post if self._is_as_first_met(post) else self._renamed(post) for post in posts]

    def take_count_of_renamed(self) -> int:
        """Since it was last taken."""
        count, self._count_of_renamed = self._count_of_renamed, 0
        return count

    def close(self) -> None:
        self._met.close()

    def _remember(self, posts: Iterable[Post]) -> int:
        """Returns how many were new."""
        rows = ((p.key, p.created_at.timestamp(), p.precision, p.text[:_COMPARED]) for p in posts)
        return self._met.executemany("INSERT OR IGNORE INTO met VALUES (?, ?, ?, ?)", rows).rowcount

    def _is_as_first_met(self, post: Post) -> bool:
        query = "SELECT moment, precision, start FROM met WHERE key = ?"
        first = _Outline(*self._met.execute(query, (post.key,)).fetchone())
        leeway = max(_LEEWAY[first.precision], _LEEWAY[post.precision])
        at_one_time = abs(first.moment - post.created_at.timestamp()) < leeway
        if at_one_time and (leeway == 1 or not is_row_number(post.id)):
            return True  # its text may have been edited
        # Tools disagree on times, so a platform's id and a like text are enough. A small number is not.
        return are_alike(first.start, post.text[:_COMPARED]) and (at_one_time or not is_row_number(post.id))

    def _renamed(self, post: Post) -> Post:
        self._count_of_renamed += 1
        # Under a row's number, posts of one day may differ only at their ends.
        words = post.text if is_row_number(post.id) else post.text[:_NAMED_BY]
        own_id = id_beside(post.id, f"{post.created_at}:{words}")
        conversation = own_id if post.conversation == post.id else post.conversation
        return replace(post, id=own_id, conversation=conversation)


def id_beside(taken: str, content: str) -> str:
    """An id for what came under one that is taken. Always the same, so that a repeat adds nothing."""
    digest = hashlib.sha256(content.encode(errors="replace")).hexdigest()[:_DIGEST_LENGTH]
    return f"{taken[: MAX_NAME_LENGTH - _DIGEST_LENGTH - 1]}~{digest}"


def are_alike(one: str, other: str) -> bool:
    """Whether one text could be the other, cut short, lightly edited or saved by another tool."""
    shorter, longer = sorted((one, other), key=len)
    if longer.startswith(shorter) or _LOST_TEXT in (one, other):
        return True
    fewer, more = sorted((_letter_pairs(one), _letter_pairs(other)), key=len)
    return 2 * len(fewer & more) > len(fewer)


def _letter_pairs(text: str) -> set[tuple[str, str]]:
    """Without hashtags, handles and emoticons, which unrelated posts share and some tools drop."""
    return set(pairwise(filter(str.isalnum, _SHARED_PARTS.sub("", fold(text)) or fold(text))))
