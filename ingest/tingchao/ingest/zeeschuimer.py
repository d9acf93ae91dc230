"""Zeeschuimer's captures: each row wraps a platform's own record of a post, as its pages receive it."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Final, NamedTuple

from tingchao.core.errors import BadRecord
from tingchao.core.post import Kind
from tingchao.ingest.column_values import Sample, cell_at
from tingchao.ingest.door import Draft
from tingchao.ingest.exporters import with_title
from tingchao.ingest.tables import Row

CAPTURE_NAMES: Final = frozenset({"item_id", "source_platform", "data"})

_COMMENTED_POST = re.compile(r"(?:^|\|)mid:(\d+)")


class _Module(NamedTuple):
    """What one of the extension's modules captures."""

    platform: str
    paths: Mapping[str, str]  # for each field, where pages put it: the first that a record has counts
    kind: Kind | None = None
    mend: Callable[[Draft, object], None] | None = None


def _in_a_note(*paths: str) -> str:
    return " ".join(f"{holder}{path}" for holder in ("note_card.", "note.", "") for path in paths)


def _xiaohongshu_note(draft: Draft, record: object) -> None:
    if _first(record, _in_a_note("desc")) is None:
        draft.truncated = True  # a card in a feed has the title alone
    draft.is_undated = draft.created_at is None


def _weibo_post(draft: Draft, record: object) -> None:
    if draft.parent_id:
        draft.kind = "repost"
    if _first(record, "isLongText") and not _first(record, "longText.content"):
        draft.truncated = True


def _weibo_comment(draft: Draft, record: object) -> None:
    found = _COMMENTED_POST.search(str(draft.conversation))
    draft.conversation = found[1] if found else None


_WEIBO = {"id": "idstr id", "created_at": "created_at", "author": "user.idstr user.id"}
_MODULES: Final = {
    "douyin.com": _Module(
        "douyin",
        {
            "id": "aweme_id awemeId",
            "text": "desc",
            "created_at": "create_time createTime",
            "author": "author.uid authorInfo.uid author_user_id authorUserId",
            "likes": "statistics.digg_count stats.diggCount",
            "reposts": "statistics.share_count stats.shareCount",
            "comments": "statistics.comment_count stats.commentCount",
        },
    ),
    "xiaohongshu.com": _Module(
        "xiaohongshu",
        {
            "id": "id note_id",
            "title": _in_a_note("title", "display_title"),
            "text": _in_a_note("desc"),
            "created_at": _in_a_note("time"),
            "author": _in_a_note("user.user_id", "user.userId"),
            "likes": _in_a_note("interact_info.liked_count", "interactInfo.likedCount"),
            "reposts": _in_a_note("interact_info.share_count", "interactInfo.shareCount"),
            "comments": _in_a_note("interact_info.comment_count", "interactInfo.commentCount"),
        },
        mend=_xiaohongshu_note,
    ),
    "xiaohongshu-comments": _Module(
        "xiaohongshu",
        {
            "id": "id",
            "text": "content",
            "created_at": "create_time createTime",
            "author": "user_info.user_id userInfo.userId",
            "conversation": "note_id noteId",
            "parent_id": "target_comment.id",
            "likes": "like_count",
            "comments": "sub_comment_count",
        },
        "comment",
    ),
    "weibo.com": _Module(
        "weibo",
        _WEIBO
        | {
            "text": "longText.content text_raw text",
            "parent_id": "retweeted_status.idstr",
            "likes": "attitudes_count",
            "reposts": "reposts_count",
            "comments": "comments_count",
        },
        mend=_weibo_post,
    ),
    "weibo-comments": _Module(
        "weibo",
        _WEIBO
        | {
            "text": "text_raw text",
            "conversation": "analysis_extra",
            "parent_id": "reply_comment.idstr rootidstr",
            "likes": "like_counts like_count",
            "comments": "total_number",
        },
        "comment",
        _weibo_comment,
    ),
}


def holds_captures(names: Sequence[str]) -> bool:
    return CAPTURE_NAMES.issubset(names)


class Captures:
    """The layout of a file of captures. Its columns are those of the first row."""

    assumes_platform = holds_profiles = False

    def __init__(self, sample: Sample) -> None:
        first = sample.rows[0] if sample.rows else {}
        module = _MODULES.get(str(first.get("source_platform")))
        self.platform = module.platform if module else None
        self.columns: Mapping[str, str] = {
            field: f"data.{path}"
            for field, paths in (module.paths if module else {}).items()
            for path in reversed(paths.split())
            if _first(first.get("data"), path) is not None
        }

    def __call__(self, row: Row) -> Draft:
        module, record = _MODULES.get(str(row.fields["source_platform"])), row.fields["data"]
        if not module:
            raise BadRecord(
                "only captures from Douyin, Xiaohongshu and Weibo are known. For another site, give "
                "paths: --map id=item_id,text=data.desc,created_at=data.createTime,platform=source_platform"
            )
        draft = Draft(
            id=None,
            created_at=None,
            text=None,
            platform=module.platform,
            kind=module.kind,
            crawled_at=row.fields.get("timestamp_collected"),
        )
        cells = {field: _first(record, paths) for field, paths in module.paths.items()}
        cells["text"] = with_title(cells.pop("title", None), cells["text"])
        for field, cell in cells.items():
            setattr(draft, field, cell)
        if module.mend:
            module.mend(draft, record)
        return draft


def _first(record: object, paths: str) -> object:
    cells = (cell_at(record, path) for path in paths.split()) if isinstance(record, Mapping) else ()
    return next((cell for cell in cells if cell is not None), None)
