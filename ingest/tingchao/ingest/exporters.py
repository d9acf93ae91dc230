"""What each known tool gets wrong or leaves unsaid in its files, and how that is mended."""

import re
from collections.abc import Callable, Mapping
from pathlib import PurePath
from typing import Final, NamedTuple, get_args

from tingchao.core.post import Kind, Precision
from tingchao.core.spreadsheet import split_topics, unguard_text
from tingchao.core.text import MASKED_HANDLE
from tingchao.ingest.column_values import is_date
from tingchao.ingest.door import Draft
from tingchao.ingest.ids import decimal_id, mended_id
from tingchao.ingest.tables import Row


class Exporter(NamedTuple):
    marks: frozenset[str]  # the columns by which its files are known
    mend: Callable[[Draft, Row, PurePath], None] | None = None  # corrects what the usual column names gave
    columns: Mapping[str, str] = {}  # where the usual names would choose wrongly
    ragged: bool = False  # newer rows are appended under an older, shorter header
    platform: str | None = "weibo"  # None where it is not the same in all of the tool's files


def _tingchao(draft: Draft, row: Row, _: PurePath) -> None:
    fields = row.fields
    if row.header.format == "csv":
        fields = {name: unguard_text(cell) for name, cell in fields.items()}
        draft.id, draft.text, draft.platform = fields.get("id"), fields.get("text"), fields.get("platform")
        draft.parent_id, draft.conversation = fields.get("parent_id"), fields.get("conversation")
    if isinstance(topics := fields.get("topics"), str):
        draft.topics = split_topics(topics.replace("\r", "\n"))
    draft.is_plain = True
    draft.kind = kind if (kind := fields.get("kind")) in get_args(Kind) else None
    draft.precision = precision if (precision := fields.get("precision")) in get_args(Precision) else None
    draft.truncated = _flag(fields.get("truncated"))


# weibo-crawler has written these side by side in every version, though not always under their names.
_FROM_DATE_ON = ("日期", "工具", "点赞数", "评论数", "转发数", "话题", "@用户")


def _weibo_crawler_table(draft: Draft, row: Row, path: PurePath) -> None:
    fields = _realigned(row)
    draft.created_at = fields.get("完整日期") or fields.get("日期")
    draft.likes, draft.comments, draft.reposts = map(fields.get, ("点赞数", "评论数", "转发数"))
    draft.parent_id = mended_id(fields.get("源微博id"), fields.get("源微博bid"))
    draft.kind = "repost" if draft.parent_id else None
    draft.author = draft.author or _uid_in(path)
    draft.topics = ()  # the text has them whole, where the column splits one that holds a comma
    _drop_place(draft, fields.get("位置"))


def _realigned(row: Row) -> Mapping[str, object]:
    """Names the cells by their distance from the date, because the header may lack any later column."""
    names, cells = row.header.names, row.cells
    start = names.index("日期")
    if names[start : start + len(_FROM_DATE_ON)] != _FROM_DATE_ON:
        return row.fields  # someone has rearranged the columns
    nearby = (at for at in (start, start + 1, start - 1) if 0 < at < len(cells))
    start = next((at for at in nearby if is_date(cells[at])), start)
    fields = dict(zip(("位置", *_FROM_DATE_ON), cells[start - 1 :], strict=False))
    # Then come, each only in some versions: the full date, two cells on edits, and whether it is original.
    rest = cells[start + len(_FROM_DATE_ON) :]
    if rest and is_date(rest[0]):
        fields["完整日期"] = rest[0]
    flags = [at for at, cell in enumerate(rest[:4]) if str(cell).lower() in ("true", "false")]
    if flags and not _flag(rest[flags[-1]]):
        fields |= zip(("源微博id", "源微博bid"), rest[flags[-1] + 3 :], strict=False)
    return fields


def _weibo_crawler_json(draft: Draft, row: Row, _: PurePath) -> None:
    draft.created_at = row.fields.get("full_created_at") or draft.created_at
    if isinstance(source := row.fields.get("retweet"), Mapping):
        draft.kind, draft.parent_id = "repost", source.get("id")
    draft.topics = ()
    _drop_place(draft, row.fields.get("location"))


def _weibo_crawler_comments(draft: Draft, row: Row, _: PurePath) -> None:
    draft.kind, draft.conversation = "comment", row.fields.get("weibo_id")


_PICTURE_LINKS = re.compile(r"\[组图共\d+张\]|(?<=\s)原图(?=\s{0,9}$)")
_SOURCE_POST = re.compile(r"(?:^|\n)(?:原始用户[:：][^\n]*\n)?转发内容[:：] ?")


def _weibo_spider(draft: Draft, row: Row, path: PurePath) -> None:
    draft.id = decimal_id(draft.id)
    draft.author = draft.author or _uid_in(path)
    if not isinstance(draft.text, str):
        return
    draft.text = _PICTURE_LINKS.sub("", draft.text)
    own, *source = _SOURCE_POST.split(draft.text, maxsplit=1)
    if source and not _flag(row.fields.get("original", row.fields.get("是否为原创微博"))):
        # Spelled as Weibo spells a repost, so that the source's words are not taken for the author's.
        words = re.sub(r"^\s*转发理由[:：]", "", own).strip()
        draft.kind, draft.truncated = "repost", words.endswith("全文")
        draft.text = f"{words}//{MASKED_HANDLE}:{source[0]}"
    else:
        draft.truncated = draft.text.rstrip().endswith("全文")
    _drop_place(draft, row.fields.get("publish_place") or row.fields.get("发布位置"))


def _weibo_search(draft: Draft, row: Row, path: PurePath) -> None:
    # This tool removes every space, and with them the end of each handle.
    draft.mentioned = [name for name in str(row.fields.get("艾特用户", "")).split(",")[:100] if name]
    keyword = path.parent.name
    draft.topics = [keyword] if keyword and path.name.startswith(f"{keyword}.") else ()
    _drop_place(draft, row.fields.get("发布位置"))


def _nghuyong_posts(draft: Draft, row: Row, path: PurePath) -> None:
    if _flag(row.fields.get("is_retweet")):
        draft.kind = "repost"
    if path.name.startswith("repost"):  # the one spider that does not fetch the rest of a long text
        draft.kind, draft.truncated = "repost", _flag(row.fields.get("isLongText"))


def _nghuyong_comments(draft: Draft, row: Row, _: PurePath) -> None:
    draft.kind = "comment"
    if isinstance(answered := row.fields.get("reply_comment"), Mapping):
        draft.parent_id = answered.get("_id")


def with_title(title: object, body: object) -> object:
    """One text of the two. Some platforms copy the start of the body into the title."""
    if not isinstance(title, str | int) or not (title := str(title).strip()):
        return body
    if body in (None, ""):
        return title
    return body if str(body).lstrip().startswith(title) else f"{title}\n{body}"


def marks(names: str) -> frozenset[str]:
    return frozenset(names.split())


EXPORTERS: Final = (
    Exporter(marks("id text own_text platform"), _tingchao, platform=None),
    Exporter(marks("正文 bid 日期"), _weibo_crawler_table, ragged=True),
    Exporter(marks("text bid at_users"), _weibo_crawler_json),
    Exporter(marks("id weibo_id text"), _weibo_crawler_comments),
    Exporter(marks("微博正文 retweet_id"), _weibo_search, ragged=True),
    Exporter(marks("微博id 微博正文"), _weibo_spider),
    Exporter(marks("content publish_time up_num"), _weibo_spider),
    Exporter(marks("mblogid content"), _nghuyong_posts),
    Exporter(marks("comment_user content"), _nghuyong_comments),
)
EXPORTER_NAMES: Final = frozenset(_FROM_DATE_ON).union(
    *(exporter.marks for exporter in EXPORTERS),
    marks("kind precision truncated 源微博bid full_created_at retweet location original publish_place"),
    marks("is_retweet isLongText reply_comment"),
)


def _flag(value: object) -> bool | None:
    return {"true": True, "1": True, "false": False, "0": False}.get(str(value).lower())


def _uid_in(path: PurePath) -> str | None:
    """The tools that crawl one account name the file after its uid."""
    uid = re.match(r"\d{10}(?!\d)", path.name)
    return uid[0] if uid else None


def _drop_place(draft: Draft, place: object) -> None:
    """Weibo appends to a text where its author checked in, which these tools also save apart."""
    if isinstance(draft.text, str) and isinstance(place, str) and place not in ("", "无"):
        words, found, rest = draft.text.rpartition(place)
        if found and rest.strip(" \n\xa0\u200b") in ("", "显示地图") and not words[-1:].isalpha():
            draft.text = words.removesuffix("2")  # the digit draws the pin
