"""From a row, whichever tool wrote it, to a draft of a post."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from pathlib import PurePath
from typing import Final, Protocol

from tingchao.core.errors import BadRecord
from tingchao.core.platforms import DEFAULT_PLATFORM
from tingchao.ingest.column_values import Sample, cell_at, paths_in
from tingchao.ingest.columns import (
    KNOWN_NAMES,
    WEIBO_ID_NAMES,
    find_columns,
    is_native,
    listing,
    locate,
    named_for,
)
from tingchao.ingest.door import Draft
from tingchao.ingest.exporters import EXPORTER_NAMES, EXPORTERS, with_title
from tingchao.ingest.ids import decimal_id, mended_id
from tingchao.ingest.media_crawler import MEDIA_CRAWLER, MEDIA_CRAWLER_NAMES
from tingchao.ingest.platform_signs import platform_shown, post_at
from tingchao.ingest.tables import Header, Row
from tingchao.ingest.tables.rows import MAX_COLUMNS, OVERFLOW, TOO_WIDE, Vocabulary
from tingchao.ingest.times import with_clock
from tingchao.ingest.zeeschuimer import CAPTURE_NAMES, Captures, holds_captures

_PROFILE_NAMES = frozenset(
    "nickname nick_name screen_name gender followers followers_count fans description avatar avatar_hd"  # noqa: SIM905
    " fan_id fan_info fan_name follower_id follower_info total_fans 昵称 性别 粉丝数 关注数 简介".split()
)
NAMES: Final = KNOWN_NAMES | EXPORTER_NAMES | MEDIA_CRAWLER_NAMES | CAPTURE_NAMES | _PROFILE_NAMES

_VOCABULARY = Vocabulary(NAMES)
_REQUIRED = ("text", "created_at")
_NO_ID = "the row has no id. Name its field with --map id=NAME, or pass --map id= if rows have none"
_COPIED = (
    "id",
    *_REQUIRED,
    "author",
    "parent_id",
    "conversation",
    "likes",
    "reposts",
    "comments",
    "crawled_at",
)


class MissingColumn(BadRecord):
    """No row under this header can be a post."""


@dataclass(frozen=True)
class Hints:
    """What is known of a table besides its header."""

    path: PurePath = field(default_factory=PurePath)
    chosen: Mapping[str, str] = field(default_factory=dict)  # the user's column for a field
    platform: str | None = None  # the user's, for a table that does not show its own
    sample: Sample = field(default_factory=Sample)


class Layout(Protocol):
    """How to read the rows under one header."""

    columns: Mapping[str, str]  # field to column
    platform: str | None  # None where each row gives its own, or it is assumed
    assumes_platform: bool  # nothing shows it, so the posts are taken for Weibo's
    holds_profiles: bool  # and no posts, so that its rows are skipped

    def __call__(self, row: Row) -> Draft:
        """Raises `BadRecord`."""


def draft_of(record: object) -> Draft | None:
    """A draft from one decoded JSON record in any known layout, or None for a profile."""
    if not isinstance(record, Mapping):
        raise BadRecord("the row is not a JSON object")
    if len(record) > MAX_COLUMNS:
        raise BadRecord(TOO_WIDE)
    header, layout = _json_layout(tuple(record))
    fields = dict(zip(header.names, record.values(), strict=True))
    return None if layout.holds_profiles else layout(Row(0, fields, header))


@lru_cache(maxsize=256)
def _json_layout(keys: tuple[str, ...]) -> tuple[Header, Layout]:
    header = Header(_VOCABULARY.spell(keys), "json")
    return header, layout_of(header, Hints())


def layout_of(header: Header, hints: Hints) -> Layout:
    if holds_captures(header.names) and "text" not in hints.chosen:
        return Captures(hints.sample)
    return _Table(header, hints)


def columns_of(header: Header, sample: Sample) -> list[str]:
    """Every column that a field can be mapped to."""
    if header.format != "json" or not sample.rows:
        return list(header.names)
    return list(islice(dict.fromkeys(path for row in sample.rows[:5] for path in paths_in(row)), MAX_COLUMNS))


class _Table:
    """Reads a draft from the columns that were found for its fields."""

    def __init__(self, header: Header, hints: Hints) -> None:
        names, sample, chosen = header.names, hints.sample, hints.chosen
        present = frozenset(names)
        self._exporter = next((tool for tool in (*EXPORTERS, *MEDIA_CRAWLER) if tool.marks <= present), None)
        if self._exporter:  # `--map` may be meant for other files in the same folder
            chosen = {
                field: name for field, name in chosen.items() if not name or locate(name, names, sample)
            }
        wanted = {**(self._exporter.columns if self._exporter else {}), **chosen}
        found = find_columns(names, wanted, sample)
        self.columns: Mapping[str, str] = found.columns
        self.platform = None if "platform" in found.columns else self._platform_of(names, hints)
        self.assumes_platform = not (self.platform or self._exporter or "platform" in found.columns)
        self._unnamed_platform = self.platform or hints.platform
        self._path = hints.path
        self._of_comments, self._row_number = found.of_comments, found.row_number
        self.holds_profiles = _is_profile(present, found.columns)
        self._refusal = _refusal(header, sample, found.columns, wanted, chosen)
        self._invents_ids = "id" not in found.columns
        self._is_undated = chosen.get("created_at") == ""
        self._paths = [column for column in found.columns.values() if column not in present]
        self._copied = [(field, found.columns[field]) for field in _COPIED if field in found.columns]
        self._base62 = [
            field for field in ("id", "conversation") if self.columns.get(field) in WEIBO_ID_NAMES
        ]
        self._bylines = {*named_for("author", names), self.columns.get("author", "")} & present

    def __call__(self, row: Row) -> Draft:
        if self._refusal:
            raise MissingColumn(self._refusal)
        exporter, fields = self._exporter, row.fields
        if row.overflows and not (exporter and exporter.ragged):
            raise BadRecord(OVERFLOW)
        if self._paths:
            fields = fields | {path: cell_at(fields, path) for path in self._paths}
        draft = self._draft(fields)
        if exporter and exporter.mend:
            exporter.mend(draft, row, self._path)
        return draft

    def _platform_of(self, names: Sequence[str], hints: Hints) -> str | None:
        if self._exporter:
            return self._exporter.platform
        if hints.platform or is_native(names):
            return hints.platform or DEFAULT_PLATFORM
        columns = (self.columns[field] for field in ("id", "conversation") if field in self.columns)
        ids = (value for column in columns for value in hints.sample.values(column))
        return platform_shown(self.columns.values(), ids, hints.sample.addresses(names))

    def _draft(self, fields: Mapping[str, object]) -> Draft:
        columns, cell = self.columns, fields.get
        draft = Draft(
            id=None,
            created_at=None,
            text=None,
            platform=self._unnamed_platform,
            kind="comment" if self._of_comments else None,
            invents_id=self._invents_ids,
            is_undated=self._is_undated,
        )
        for name, column in self._copied:
            setattr(draft, name, cell(column))
        for name in self._base62:
            setattr(draft, name, decimal_id(getattr(draft, name)))
        for column in self._bylines:
            if isinstance(byline := cell(column), str) and byline in str(draft.text):
                draft.author_names = [*draft.author_names, byline]
        if self._row_number:
            draft.row_number = cell(self._row_number)
        if "platform" in columns:
            draft.platform = cell(columns["platform"]) or draft.platform
        if "title" in columns:
            draft.text = with_title(cell(columns["title"]), draft.text)
        if "link" in columns:
            self._read_link(draft, cell(columns["link"]))
        if "clock" in columns and not isinstance(clock := cell(columns["clock"]), bool):
            draft.created_at = with_clock(draft.created_at, clock)
        if "topics" in columns:
            draft.topics = _listed(cell(columns["topics"]))
        if "topic" in columns:
            topic = cell(columns["topic"])
            draft.topics = [*draft.topics, *topic] if isinstance(topic, list) else [*draft.topics, topic]
        if "repost_of" in columns and (source := cell(columns["repost_of"])):
            draft.kind, draft.parent_id = "repost", source
        return draft

    def _read_link(self, draft: Draft, link: object) -> None:
        """A link names the post or, beside a comment, the post that it is under."""
        name = "conversation" if self._of_comments else "id"
        known = getattr(draft, name)
        if draft.platform in (None, DEFAULT_PLATFORM):
            setattr(draft, name, mended_id(known, link))
        elif not known and (linked := post_at(link)):
            setattr(draft, name, linked.id)


def _is_profile(names: frozenset[str], columns: Mapping[str, str]) -> bool:
    """Posts may have their author's profile beside them, and a text under a name that is not known."""
    # nghuyong's crawler gives profiles a creation date too.
    is_dated = "created_at" in columns and not {"_id", "nick_name"} <= names
    return len(names & _PROFILE_NAMES) > 1 and columns.get("text") in (None, "desc") and not is_dated


def _refusal(
    header: Header,
    sample: Sample,
    columns: Mapping[str, str],
    wanted: Mapping[str, str],
    chosen: Mapping[str, str],
) -> str | None:
    """All that keeps the rows from being read, and the remedy."""
    is_json = header.format == "json"
    # A JSON record may leave out an optional field, but a table without a chosen column is a mistake.
    needed = dict.fromkeys((*_REQUIRED, *(field for field in chosen if chosen[field] and not is_json)))
    if chosen.get("created_at") == "":
        del needed["created_at"]
    if header.by_position and not chosen:  # with no names, nothing confirms what the values suggest
        guess = ",".join(f"{field}={columns.get(field, 'POSITION')}" for field in ("created_at", "text"))
        return (
            f"the table has no header. Count its {len(header.names)} columns from 1, and pass --map {guess}"
        )
    if not (lacking := [field for field in needed if field not in columns]):
        # A native record without an id has lost it, where a table may never have had any.
        is_native_json = is_json and all(field in header.names for field in _REQUIRED)
        has_id = "id" in {*columns, *chosen, *header.names}
        return _NO_ID if is_native_json and not has_id else None
    holder, part = ("the row", "field") if is_json else ("the table", "column")
    what = " or ".join(
        f"named {wanted[field]!r}" if wanted.get(field) else f"for {field}" for field in lacking
    )
    undated = (
        ". If it has no times, pass --map created_at= and --crawled-at" if "created_at" in lacking else ""
    )
    return (
        f"{holder} has no {part} {what}. Its {part}s are {listing(columns_of(header, sample))}. "
        f"Pass --map {','.join(f'{field}=COLUMN' for field in lacking)}, by name or by position{undated}"
    )


def _listed(value: object) -> Sequence[object]:
    if isinstance(value, str):
        return re.split("[,;]", value)
    return value if isinstance(value, list) else [value]
