"""MediaCrawler's files, for its seven platforms. They do not name the platform, but their columns differ."""

import re
from pathlib import PurePath
from typing import Final

from tingchao.ingest.door import Draft
from tingchao.ingest.exporters import Exporter, marks, with_title
from tingchao.ingest.ids import read_id
from tingchao.ingest.platform_signs import platform_of_id
from tingchao.ingest.tables import Row

_KUAISHOU_ID = re.compile(r"(?!BV|av)\d*[a-z]\w+")


def _text_may_be_empty(draft: Draft, row: Row, _: PurePath) -> None:
    if draft.text is None and not {"content", "desc"}.isdisjoint(row.fields):
        draft.text = ""  # all that is left of a comment made of emoticons or a picture


def _video_site(draft: Draft, row: Row, path: PurePath) -> None:
    """Comments on Bilibili and on Kuaishou have the same columns, and only the video's id tells which."""
    _text_may_be_empty(draft, row, path)
    video = str(row.fields.get("video_id"))
    is_kuaishous = "viewd_count" in row.fields or _KUAISHOU_ID.fullmatch(video)
    draft.platform = platform_of_id(video) or ("kuaishou" if is_kuaishous else "bilibili")


def _zhihu(draft: Draft, row: Row, path: PurePath) -> None:
    _text_may_be_empty(draft, row, path)
    form = row.fields.get("content_type")
    if form not in ("article", "zvideo"):
        return  # an answer, whose title is someone else's question
    # Zhihu numbers answers, articles and videos apart, so the number alone names none of them.
    post_id = (number := read_id(row.fields.get("content_id"))) and f"{form}-{number}"
    if draft.kind == "comment":
        draft.conversation = post_id
    else:
        draft.id, draft.text = (
            post_id,
            with_title(row.fields.get("title"), draft.text or row.fields.get("desc")),
        )


def _comments_under(column: str) -> dict[str, str]:
    return {"id": "comment_id", "conversation": column, "text": "content"}


def _titled(id_column: str, **others: str) -> dict[str, str]:
    return {"id": id_column, "title": "title", "text": "desc", **others}


def _weibo(mark: str) -> Exporter:
    # Its other time, create_time, is eight hours late in files from before 2026-07-30.
    return Exporter(marks(f"note_id content {mark}"), _text_may_be_empty, {"created_at": "create_date_time"})


def _on(platform: str, names: str, columns: dict[str, str]) -> Exporter:
    return Exporter(marks(names), _text_may_be_empty, columns, platform=platform)


MEDIA_CRAWLER: Final = (
    _on("tieba", "comment_id note_id tieba_name", _comments_under("note_id")),
    _on("tieba", "note_id title tieba_name", _titled("note_id", comments="total_replay_num")),
    *map(_weibo, ("create_date_time", "comment_like_count", "shared_count")),
    _on("xiaohongshu", "comment_id note_id content create_time", _comments_under("note_id")),
    _on("xiaohongshu", "note_id title desc time", _titled("note_id", topics="tag_list")),
    _on("douyin", "comment_id aweme_id content", _comments_under("aweme_id")),
    _on("douyin", "aweme_id desc", _titled("aweme_id")),
    _on("bilibili", "dynamic_id text pub_ts", {"id": "dynamic_id"}),
    Exporter(
        marks("comment_id video_id content create_time"),
        _video_site,
        _comments_under("video_id"),
        platform=None,
    ),
    Exporter(
        marks("video_id title desc create_time"),
        _video_site,
        _titled("video_id", comments="video_comment"),
        platform=None,
    ),
    Exporter(
        marks("comment_id content_id content_type"), _zhihu, _comments_under("content_id"), platform="zhihu"
    ),
    Exporter(
        marks("content_id content_type content_text"),
        _zhihu,
        {"id": "content_id", "text": "content_text"},
        platform="zhihu",
    ),
)
MEDIA_CRAWLER_NAMES: Final = frozenset(
    name for exporter in MEDIA_CRAWLER for name in (*exporter.marks, *exporter.columns.values())
)
