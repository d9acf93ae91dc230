"""Which column of a table holds which part of a post, by the names that tables commonly use."""

from collections.abc import Iterable, Mapping, Set
from typing import Final

from tingchao.core.errors import TingchaoError


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


_POST_IDS = _names("mid post_id weibo_id note_id status_id tweet_id 微博id 微博mid 博文id 帖子id 微博编号")
_COMMENT_IDS = _names("comment_id 评论id 评论编号")
_COMMENT_TEXTS = _names("评论内容 评论正文 评论文本 comment_text comment_content")
_POST_TEXTS = _names(
    "text 正文 微博正文 微博内容 博文内容 博文 帖子内容 发布内容 内容 內容 文本"
    " content full_text text_raw post_text body message"
)

# For each field, the first of these columns that a table has.
_USUAL: Final[dict[str, tuple[str, ...]]] = {
    "id": ("id", *_POST_IDS, "_id", "idstr", "编号"),
    "created_at": _names(
        "完整日期 created_at create_date_time 发布日期 发布时间 發布時間 發佈時間 发表时间 发帖时间 发博时间"
        " 评论时间 publish_time published_at posted_at post_time created_time create_time pub_time pub_date"
        " published created datetime timestamp 创建时间 publish_date 日期 date 时间 時間 time"
    ),
    "clock": _names("发布时间 时间 時間 time"),  # where the day has a column of its own
    "text": (*_POST_TEXTS, *_COMMENT_TEXTS, "评论", "comment"),
    "author": _names(
        "author user_id uid author_id creator_hash 用户id 作者id 博主id user comment_user"
        " user_screen_name screen_name username nickname"
        " 用户昵称 用户名 用户名称 昵称 作者 博主 博主昵称 发布者 评论者 评论人 用户"
    ),
    "platform": _names("platform 平台"),
    "topic": _names("topic keyword source_keyword 关键词 关键字 主题 事件"),
    "topics": _names("topics hashtags 话题 話題"),
    "parent_id": _names("parent_id parent_comment_id in_reply_to_id 父评论id"),
    "repost_of": _names("retweet_id 源微博id 原微博id"),
    "conversation": _names("conversation conversation_id thread_id"),
    "likes": _names(
        "likes like_count like_counts liked_count likes_count comment_like_count attitudes_count up_num"
        " 点赞数 点赞量 点赞 赞"
    ),
    "reposts": _names(
        "reposts reposts_count repost_count shared_count retweet_num retweets 转发数 转发量 转发"
    ),
    "comments": _names(
        "comments comments_count comment_count sub_comment_count comment_num 评论数 评论量 评论"
    ),
    "crawled_at": _names("crawled_at crawl_time last_modify_ts 抓取时间 采集时间 爬取时间"),
    "link": _names("bid mblogid note_url link url 微博链接 博文链接 链接"),  # holds the id once more
}
# A table of comments often repeats the id, text and time of the post that they are under.
_OF_COMMENTS: Final[dict[str, tuple[str, ...]]] = {
    "id": (*_COMMENT_IDS, "id", "_id", "编号"),
    "text": (*_COMMENT_TEXTS, *_USUAL["text"]),
    "created_at": ("评论时间", "comment_time", *_USUAL["created_at"]),
    "author": ("评论者id", "评论者", "评论人", *_USUAL["author"]),
    "conversation": (*_USUAL["conversation"], *_POST_IDS),
    "link": (),
}
_NATIVE = frozenset({"id", "created_at", "text"})

FIELDS: Final = tuple(field for field in _USUAL if field != "clock")
KNOWN_NAMES: Final = frozenset(name for table in (_USUAL, _OF_COMMENTS) for v in table.values() for name in v)
WEIBO_ID_NAMES: Final = frozenset({"微博id", "weibo_id", "mid", "bid", "mblogid"})  # may be spelled in base62


def holds_comments(names: Set[str], chosen: Mapping[str, str]) -> bool:
    if _NATIVE.issubset(names):
        return False
    # Beside another text, a column named 评论 is a count.
    text = chosen.get("text") or next((name for name in _USUAL["text"] if name in names), None)
    return text in ("评论", "comment") or not names.isdisjoint((*_COMMENT_IDS, *_COMMENT_TEXTS))


def find_columns(names: Set[str], chosen: Mapping[str, str]) -> dict[str, str]:
    """The column of each field that has one. `chosen` overrides the usual names."""
    usual = _USUAL | _OF_COMMENTS if holds_comments(names, chosen) else _USUAL
    if _NATIVE.issubset(names):
        usual = usual | {"created_at": ("created_at",), "topic": ("topic",)}
    columns = {field: name for field, name in chosen.items() if name in names}
    for field, candidates in usual.items():
        free = (name for name in candidates if name in names and name not in columns.values())
        if field not in chosen and (name := next(free, None)):
            columns[field] = name
    return columns


def parse_column_map(pairs: Iterable[str]) -> dict[str, str]:
    """From `--map text=内容 --map id=编号,created_at=日期`."""
    chosen = {}
    for pair in (pair for group in pairs for pair in (group.split(",") if group.count("=") > 1 else [group])):
        field, _, column = (part.strip() for part in pair.partition("="))
        if field not in FIELDS:
            field, column = column, field
        if field not in FIELDS or not column:
            raise TingchaoError(
                f"--map takes FIELD=COLUMN, not {pair!r}. The fields are {', '.join(FIELDS)}."
            )
        chosen[field] = column
    return chosen
