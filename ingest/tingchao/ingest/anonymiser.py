"""Turns every incoming draft into a `Post`, which holds no name, uid or location."""

import hashlib
from collections.abc import Mapping, Sequence
from datetime import date, datetime
from functools import lru_cache
from typing import Final

from tingchao.core.clock import BEIJING
from tingchao.core.errors import BadRecord
from tingchao.core.platforms import DEFAULT_PLATFORM, PLATFORMS
from tingchao.core.post import MAX_NAME_LENGTH, Kind, Post
from tingchao.ingest.cleaning import clean_plain_text, clean_text, hashtags, is_truncated
from tingchao.ingest.counts import read_count
from tingchao.ingest.door import Draft
from tingchao.ingest.ids import DamagedId, decimal_id, issued_at, read_id
from tingchao.ingest.platform_signs import platform_named
from tingchao.ingest.times import DateOrder, read_time

MAX_TOPICS: Final = 1_000

_EPOCH_MILLISECONDS = range(10**12, 4 * 10**12)
_NOTHING = frozenset({"", "null", "none", "nan", "n/a", "#n/a", "\\n", "-", "无", "[]", "['']"})


class Anonymiser:
    """Turns drafts into posts. The options fill in what a draft does not say. Thread-safe."""

    def __init__(
        self,
        voice_key: bytes,
        *,
        source: str | None = None,
        topic: str | None = None,
        conversation: str | None = None,
        crawled_at: datetime | None = None,
    ) -> None:
        self._keyed = hashlib.blake2b(key=hashlib.sha256(voice_key).digest(), digest_size=8)
        self._source = source
        self._topics = _topic_names([topic])
        self._conversation = read_id(decimal_id(conversation))
        self._crawled_at = crawled_at

    def admit(self, draft: Draft, date_order: DateOrder | None = None) -> Post:
        """Raises `BadRecord`, with a reason that quotes nothing personal."""
        post_id = read_id(draft.id)
        if (post_id or "").lower() in _NOTHING and not draft.invents_id:
            raise BadRecord("the row has no id")
        crawled_at = self._crawl_time(draft)
        platform = _platform(draft.platform)
        moment = _stand_in_time(platform, post_id, crawled_at) if draft.is_undated else draft.created_at
        created_at, precision = read_time(moment, crawled_at, date_order)
        text = _text(draft)
        voice = self._voice(draft.author, platform, created_at)
        if not post_id:
            # In one minute, several unknown people may well write the same words.
            writer = voice or (None if precision == "second" else _name(draft.row_number) or None)
            under = f":{thread}" if (thread := _reference(draft.conversation)) else ""
            post_id = f"row-{self._digest(f'{created_at}:{writer}:{text}{under}')}"
        kind, parent_id, conversation = self._thread(draft, post_id, text)
        topics = self._topics + hashtags(text, platform)[:MAX_TOPICS]
        if draft.topics:
            topics += _topic_names(draft.topics)
        return Post(
            id=post_id,
            platform=platform,
            created_at=created_at,
            precision=draft.precision or precision,
            text=text,
            truncated=is_truncated(text) if draft.truncated is None else draft.truncated,
            kind=kind,
            topics=tuple(sorted(set(topics) - {""})) if topics else (),
            parent_id=parent_id,
            conversation=conversation,
            voice=voice,
            source=self._source,
            crawled_at=crawled_at,
            likes=None if draft.likes is None else read_count(draft.likes),
            reposts=None if draft.reposts is None else read_count(draft.reposts),
            comments=None if draft.comments is None else read_count(draft.comments),
        )

    def _crawl_time(self, draft: Draft) -> datetime | None:
        if isinstance(stamp := draft.crawled_at, int) and stamp in _EPOCH_MILLISECONDS:
            return datetime.fromtimestamp(stamp / 1000, BEIJING)  # a quick way for the commonest form
        if draft.crawled_at:
            try:
                return read_time(draft.crawled_at)[0]
            except BadRecord:
                pass  # spreadsheets round it, and the post is whole without it
        return self._crawled_at

    def _thread(self, draft: Draft, post_id: str, text: str) -> tuple[Kind, str | None, str | None]:
        parent_id = _reference(draft.parent_id)
        if parent_id == post_id:
            parent_id = None
        conversation = _reference(draft.conversation)
        if draft.kind == "comment":
            return "comment", parent_id, conversation or self._conversation
        conversation = conversation or parent_id or post_id
        kind = draft.kind or ("repost" if "//@" in text else "post" if conversation == post_id else "comment")
        return kind, parent_id, conversation

    def _voice(self, author: object, platform: str, created_at: datetime) -> str | None:
        if not isinstance(author, str) and isinstance(author, Mapping):
            author = author.get("id") or author.get("_id") or author.get("screen_name") or author.get("name")
        name = _name(author).removesuffix(".0")
        if not name:
            return None
        if name.isdecimal():
            # MediaCrawler saves a uid only in this form, and one author is one voice whichever tool saw them.
            name = hashlib.sha256(name.encode()).hexdigest()[:16]
        return self._digest(f"{platform}:{created_at.toordinal()}:{name}")

    def _digest(self, text: str) -> str:
        digest = self._keyed.copy()
        digest.update(text.encode(errors="replace"))
        return digest.hexdigest()


def _stand_in_time(platform: str, post_id: str | None, crawled_at: datetime | None) -> date:
    if post_id and (issued := issued_at(platform, post_id)):
        return issued
    if crawled_at is None:
        raise BadRecord("the row has no time. Pass --crawled-at, whose day then stands in")
    return crawled_at.date()  # a day alone keeps it out of minute charts and spikes


def _text(draft: Draft) -> str:
    text = draft.text
    if isinstance(text, str):
        return (
            clean_plain_text(text)
            if draft.is_plain
            else clean_text(text, draft.mentioned, draft.author_names)
        )
    if text is None:
        raise BadRecord("the row has no text")
    if isinstance(text, Mapping | list | bool) or text != text:  # NaN is how pandas writes "nothing"
        raise BadRecord("the text must be a string")
    return str(text)  # "666" is a post, and a spreadsheet makes it a number


def _name(value: object) -> str:
    """Empty for what tables put where they have no value."""
    if isinstance(value, str):
        name = value.strip()
        return "" if name.lower() in _NOTHING else name
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return str(value) if type(value) is int else ""


def _platform(value: object) -> str:
    if value in PLATFORMS:
        return str(value)
    return platform_named(name) if (name := _name(value)) else DEFAULT_PLATFORM


def _reference(value: object) -> str | None:
    if value is None or _name(value) in ("", "0"):
        return None
    try:
        return read_id(value)
    except DamagedId:
        return None  # better no link than one that joins unrelated threads


def _topic_names(values: Sequence[object]) -> list[str]:
    if len(values) > MAX_TOPICS:
        raise BadRecord(f"the row names more than {MAX_TOPICS:,} topics")
    return [topic for name in map(_name, values) if name for topic in _topics_in(name)]


@lru_cache(maxsize=1024)
def _topics_in(cell: str) -> list[str]:
    """A topic's name, with or without its `#` marks, or several hashtags."""
    name = clean_plain_text(cell)
    names = (name.startswith("#") and hashtags(name)) or [name]
    if len(names[0]) > MAX_NAME_LENGTH:
        raise BadRecord(f"a topic's name is longer than {MAX_NAME_LENGTH} characters")
    return names
