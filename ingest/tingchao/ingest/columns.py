"""Which column of a table holds which part of a post, by its name and by its values."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Final, NamedTuple

from tingchao.core.errors import TingchaoError
from tingchao.core.receipt import FIELDS
from tingchao.ingest.column_names import COMMON_NAMES, sense_of
from tingchao.ingest.column_values import Sample, cell_at, is_clock
from tingchao.ingest.counts import read_count


def _names(text: str) -> tuple[str, ...]:
    return tuple(text.split())


_POST_IDS = _names("mid post_id weibo_id note_id status_id tweet_id 微博id 微博mid 博文id 帖子id 微博编号")
_COMMENT_IDS = _names("comment_id 评论id 评论编号")
_COMMENT_TEXTS = _names("评论内容 评论正文 评论文本 comment_text comment_content")
_POST_TEXTS = _names(
    "text 正文 微博正文 微博内容 博文内容 博文 帖子内容 发布内容 内容 內容 文本"
    " content full_text text_raw post_text body message"
)

# For each field, the names that crawlers use, best first. Other names are read by their parts.
_USUAL: Final[dict[str, tuple[str, ...]]] = {
    "id": ("id", *_POST_IDS, *_COMMENT_IDS, "_id", "idstr", "编号"),
    "created_at": _names(
        "完整日期 created_at create_date_time 发布日期 发布时间 發布時間 發佈時間 发表时间 发帖时间 发博时间"
        " 评论时间 publish_time published_at posted_at post_time created_time create_time pub_time pub_date"
        " published created datetime timestamp 创建时间 publish_date 日期 date 时间 時間 time"
    ),
    "text": (*_POST_TEXTS, *_COMMENT_TEXTS, "评论", "comment"),
    "author": _names(
        "author user_id uid author_id creator_hash 用户id 作者id 博主id user comment_user"
        " user_screen_name screen_name username nickname"
        " 用户昵称 用户名 用户名称 昵称 作者 博主 博主昵称 发布者 评论者 评论人 用户 name"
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
_NATIVE = frozenset({"id", "created_at", "text"})
_FROM_THE_POST = frozenset({"topic", "topics", "platform", "crawled_at", "link"})
_CLOCK_ENDINGS = ("时间", "時間", "time")
_COLUMNS_LISTED = 60

KNOWN_NAMES: Final = COMMON_NAMES.union(*_USUAL.values(), _COMMENT_IDS)
WEIBO_ID_NAMES: Final = frozenset({"微博id", "weibo_id", "mid", "bid", "mblogid"})  # may be spelled in base62


class Found(NamedTuple):
    columns: dict[str, str]  # field to column
    of_comments: bool
    row_number: str | None = None  # a column that counts the rows, where none holds their ids


def find_columns(names: Sequence[str], chosen: Mapping[str, str], sample: Sample) -> Found:
    """The column of each field that has one. `chosen` settles a field, also where its column is absent."""
    search = _Search(names, chosen, sample)
    for field in FIELDS:
        if field not in chosen:
            search.take(field)
    if "id" not in chosen:
        search.doubt_id()
    search.go_by_values()
    return Found(search.columns, search.of_comments, search.row_number())


def named_for(field: str, names: Iterable[str]) -> list[str]:
    """The names that say that they hold a field, best first."""
    senses = {name: sense for name in names if (sense := sense_of(name)) and sense.field == field}
    usual = [name for name in _USUAL.get(field, ()) if name in names]
    return list(dict.fromkeys([*usual, *sorted(senses, key=lambda name: senses[name].doubt)]))


def is_native(names: Iterable[str]) -> bool:
    return _NATIVE.issubset(names)


class _Search:
    def __init__(self, names: Sequence[str], chosen: Mapping[str, str], sample: Sample) -> None:
        self._names = names
        self._chosen = chosen
        self._sample = sample
        self._is_native = is_native(names)
        self.columns = {
            field: column for field, wanted in chosen.items() if (column := locate(wanted, names, sample))
        }
        self.of_comments = not self._is_native and self._holds_comments()

    def take(self, field: str) -> None:
        free = [name for name in self._candidates(field) if name not in self.columns.values()]
        if free:
            self.columns[field] = min(free, key=lambda name: self._weakness(name, field))

    def doubt_id(self) -> None:
        """Gives up an id that is not the post's own."""
        column, sample = self.columns.get("id") or self.columns.get("link"), self._sample
        if column is None:
            return
        if "id" in self.columns and sample.counts_rows(column):
            is_referred_to = "parent_id" in self.columns
            starts_again = not self._is_native and self._is_shared(column, "text")
            if starts_again or (column != "id" and _owner(column) is None and not is_referred_to):
                del self.columns["id"]
        elif "id" in self.columns and not self._is_native and not sample.fits(column, "id"):
            if "author" not in self.columns:  # in everyday Chinese, an ID is a nickname
                self.columns["author"] = self.columns.pop("id")
        elif self._is_parents(column):
            self.of_comments = True
            if self.columns.pop("id", None):
                self.columns.setdefault("conversation", column)

    def go_by_values(self) -> None:
        """Finds the time and the text where no name shows them."""
        unnamed = [name for name in self._names if not sense_of(name) and name not in self.columns.values()]
        if self._lacks("created_at") and (dates := self._sample.only_dates(unnamed)):
            self.columns["created_at"] = dates
        if self._lacks("text") and "created_at" in self.columns:
            titles = named_for("title", self._names)
            if text := self._sample.only_prose(unnamed) or next(iter(titles), None):
                self.columns["text"] = text

    def row_number(self) -> str | None:
        counters = (name for name in self._names[:2] if name not in self.columns.values())
        return None if "id" in self.columns else next(filter(self._sample.counts_rows, counters), None)

    def _lacks(self, field: str) -> bool:
        return field not in self.columns and field not in self._chosen

    def _holds_comments(self) -> bool:
        if text := self.columns.get("text"):
            texts = [text]
        else:  # beside another text, a column named 评论 is a count
            texts = named_for("text", self._names)
            texts = texts[:1] + [name for name in texts[1:] if name not in ("评论", "comment")]
        worded = [name for name in texts if self._is_believed(name, "text")]
        return any(_owner(name) == "comment" for name in (*worded, *named_for("id", self._names)))

    def _candidates(self, field: str) -> list[str]:
        if self._is_native and field in (*_NATIVE, "topic"):
            return [field] if field in self._names else []
        if field == "title":  # joined to the text only where a tool or the user says so
            return []
        if field == "clock":
            return self._clocks() if "created_at" in self.columns else []
        if field == "repost_of" and "id" not in self.columns:
            return [name for name in _USUAL[field] if name in self._names]  # 原文id may be the row's own
        named = self._named_for(field)
        if not self.of_comments:
            return sorted(named, key=lambda name: field != "comments" and _owner(name) == "comment")
        if field == "conversation":
            return [*named, *filter(_is_posts, self._named_for("id")), *self._named_for("repost_of")]
        # Each row may repeat the post that it is under, whose id, author and counts are not the comment's.
        own = [name for name in named if field in _FROM_THE_POST or not _is_posts(name)]
        return sorted(own, key=lambda name: _owner(name) != "comment")

    def _named_for(self, field: str) -> list[str]:
        named = [name for name in named_for(field, self._names) if self._is_believed(name, field)]
        if field == "comments":  # by their names, 评论 and 回复 could as well be texts
            bare = [name for name in named_for("text", self._names) if _owner(name) == "comment"]
            named += [name for name in bare if not self._sample.mostly(name, _is_not_count)]
        return named

    def _is_believed(self, name: str, field: str) -> bool:
        """A crawler's name is, and one that plainly says "text". Any other needs values of the right kind."""
        is_plain_text = field == "text" and (sense := sense_of(name)) is not None and not sense.doubt
        return is_plain_text or name in _USUAL.get(field, ()) or self._sample.fits(name, field)

    def _clocks(self) -> list[str]:
        """Where the day has a column of its own, those that may hold the time of day."""
        day = self.columns.get("created_at", "")
        return [
            name
            for name in named_for("created_at", self._names)
            if name.lower().endswith(_CLOCK_ENDINGS)
            and not day.lower().endswith(_CLOCK_ENDINGS)
            and (_owner(name) == _owner(day) or self._sample.mostly(name, is_clock))
        ]

    def _weakness(self, name: str, field: str) -> tuple[bool, bool]:
        """Puts a column behind the others of its field, whatever its name."""
        if field == "created_at":
            return self._sample.is_empty(name), any(map(is_clock, self._sample.values(name)[:1]))
        return self._sample.is_empty(name), field == "id" and self._sample.counts_rows(name)

    def _is_parents(self, id_column: str) -> bool:
        """Copies of one post may differ in one thing, such as a cut text or a nickname, but not in two."""
        if self._is_native and not self._is_shared(id_column, "author"):
            return False
        return sum(self._is_shared(id_column, field) for field in ("author", "text", "created_at")) > 1

    def _is_shared(self, column: str, by_field: str) -> bool:
        return by_field in self.columns and self._sample.is_shared(column, by=self.columns[by_field])


def _is_not_count(cell: object) -> bool:
    return read_count(cell) is None


def _is_posts(name: str) -> bool:
    return name in _POST_IDS or _owner(name) == "post"


def _owner(name: str) -> str | None:
    return sense.owner if (sense := sense_of(name)) else None


def locate(wanted: str, names: Sequence[str], sample: Sample) -> str | None:
    """The column that the user means by a name, a position from 1 or a dotted path."""
    if not wanted or wanted in names:
        return wanted or None
    if wanted.isdecimal():
        return names[int(wanted) - 1] if len(wanted) < 5 and 0 < int(wanted) <= len(names) else None
    is_path = wanted.partition(".")[0] in names and any(
        cell_at(row, wanted) is not None for row in sample.rows
    )
    return wanted if is_path else None


def listing(columns: Sequence[str]) -> str:
    """For a refusal."""
    more = len(columns) - _COLUMNS_LISTED
    return ", ".join(name[:40] for name in columns[:_COLUMNS_LISTED]) + (
        f" and {more} more" if more > 0 else ""
    )


def parse_column_map(pairs: Iterable[str], fields: Collection[str] = FIELDS) -> dict[str, str]:
    """From `--map text=内容 --map id=,created_at=2`. An empty column, as for `id` here, means none."""
    chosen = {}
    for pair in (pair for group in pairs for pair in (group.split(",") if group.count("=") > 1 else [group])):
        field, equals, column = (part.strip() for part in pair.partition("="))
        if field not in fields:
            field, column = column, field
        if field not in fields or not equals:
            raise TingchaoError(
                f"--map takes FIELD=COLUMN, not {pair!r}. The fields are {', '.join(fields)}."
            )
        chosen[field] = column
    return chosen
