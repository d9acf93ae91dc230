"""From a row, whichever tool wrote it, to a draft of a post."""

import re
from collections.abc import Callable, Mapping, Sequence
from datetime import date, timedelta
from functools import lru_cache
from pathlib import PurePath
from typing import Final

from tingchao.core.errors import BadRecord
from tingchao.ingest.columns import KNOWN_NAMES, WEIBO_ID_NAMES, find_columns, holds_comments
from tingchao.ingest.door import Draft
from tingchao.ingest.exporters import EXPORTER_NAMES, EXPORTERS
from tingchao.ingest.ids import decimal_id, mended_id
from tingchao.ingest.tables import Header, Row
from tingchao.ingest.tables.rows import MAX_COLUMNS, OVERFLOW, TOO_WIDE, Vocabulary

Layout = Callable[[Row], Draft | None]  # None for a profile. Raises `BadRecord`.

_PROFILE_NAMES = frozenset(
    "nickname nick_name screen_name gender followers followers_count fans description avatar avatar_hd"  # noqa: SIM905
    " fan_id fan_info follower_id follower_info 昵称 性别 粉丝数 关注数 简介".split()
)
NAMES: Final = KNOWN_NAMES | EXPORTER_NAMES | _PROFILE_NAMES

_VOCABULARY = Vocabulary(NAMES)
_COPIED = ("author", "platform", "parent_id", "conversation", "likes", "reposts", "comments", "crawled_at")
_CLOCK = re.compile(r"(?:[上下]午 ?)?\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?")


class MissingColumn(BadRecord):
    """No row under this header can be a post."""


def draft_of(record: object) -> Draft | None:
    """A draft from one decoded JSON record in any known layout, or None for a profile."""
    if not isinstance(record, Mapping):
        raise BadRecord("the row is not a JSON object")
    if len(record) > MAX_COLUMNS:
        raise BadRecord(TOO_WIDE)
    header, layout = _json_layout(tuple(record))
    return layout(Row(0, dict(zip(header.names, record.values(), strict=True)), header))


@lru_cache(maxsize=256)
def _json_layout(keys: tuple[str, ...]) -> tuple[Header, Layout]:
    header = Header(_VOCABULARY.spell(keys), "json")
    return header, layout_of(header, PurePath(), {})


def layout_of(header: Header, path: PurePath, chosen: Mapping[str, str]) -> Layout:
    """How to read the rows under a header. Raises `MissingColumn`."""
    names = frozenset(header.names)
    exporter = next((exporter for exporter in EXPORTERS if exporter.marks <= names), None)
    if exporter:  # `--map` may be meant for other files in the same folder
        chosen = {**exporter.columns, **{field: name for field, name in chosen.items() if name in names}}
    columns = find_columns(names, chosen)
    if _is_profile(names, columns):
        return lambda row: None
    _require_columns(header, columns, chosen)
    read = _Columns(
        columns, holds_comments(names, chosen), invents_ids="id" not in columns and header.format != "json"
    )

    def layout(row: Row) -> Draft:
        if row.overflows and not (exporter and exporter.ragged):
            raise BadRecord(OVERFLOW)
        draft = read(row.fields)
        if exporter:
            exporter.mend(draft, row, path)
        return draft

    return layout


def _is_profile(names: frozenset[str], columns: Mapping[str, str]) -> bool:
    """Posts may have their author's profile beside them, and a text under a name that is not known."""
    is_dated = (
        "created_at" in columns and not {"_id", "nick_name"} <= names
    )  # nghuyong's crawler gives profiles a creation date too
    return len(names & _PROFILE_NAMES) > 1 and "text" not in columns and not is_dated


def _require_columns(header: Header, columns: Mapping[str, str], chosen: Mapping[str, str]) -> None:
    # A JSON record may leave out an optional field, but a table without a chosen column is a mistake.
    holder, part = ("the row", "field") if header.format == "json" else ("the table", "column")
    for field in ("text", "created_at", *(() if header.format == "json" else chosen)):
        if field not in columns:
            wanted = f"named {chosen[field]!r}" if field in chosen else f"for {field}"
            raise MissingColumn(
                f"{holder} has no {part} {wanted}. Name the right one with --map {field}=NAME"
            )


class _Columns:
    """Reads a draft from the columns that were found for its fields."""

    def __init__(self, columns: Mapping[str, str], of_comments: bool, *, invents_ids: bool) -> None:
        self._columns = columns
        self._copied = [(field, columns[field]) for field in _COPIED if field in columns]
        self._of_comments = of_comments
        self._invents_ids = invents_ids
        self._base62 = [field for field in ("id", "conversation") if columns.get(field) in WEIBO_ID_NAMES]

    def __call__(self, fields: Mapping[str, object]) -> Draft:
        columns, cell = self._columns, fields.get
        draft = Draft(
            id=cell(columns["id"]) if "id" in columns else None,
            created_at=cell(columns["created_at"]),
            text=cell(columns["text"]),
            kind="comment" if self._of_comments else None,
            invents_id=self._invents_ids,
        )
        for field, column in self._copied:
            setattr(draft, field, cell(column))
        for field in self._base62:
            setattr(draft, field, decimal_id(getattr(draft, field)))
        if "link" in columns:
            draft.id = mended_id(draft.id, cell(columns["link"]))
        if "clock" in columns:
            draft.created_at = _with_clock(draft.created_at, cell(columns["clock"]))
        if "topics" in columns:
            draft.topics = _listed(cell(columns["topics"]))
        if "topic" in columns:
            topic = cell(columns["topic"])
            draft.topics = [*draft.topics, *topic] if isinstance(topic, list) else [*draft.topics, topic]
        if "repost_of" in columns and (source := cell(columns["repost_of"])):
            draft.kind, draft.parent_id = "repost", source
        return draft


def _listed(value: object) -> Sequence[object]:
    if isinstance(value, str):
        return re.split("[,;]", value)
    return value if isinstance(value, list) else [value]


def _with_clock(day: object, clock: object) -> object:
    """Joins a day and a time of day that have a column each."""
    if isinstance(clock, int | float) and 0 <= clock < 1:  # a spreadsheet's fraction of a day
        clock = timedelta(seconds=min(round(clock * 86_400), 86_399))
    date_alone = str(day).removesuffix(" 00:00:00") if isinstance(day, str | date) else ":"
    if ":" not in date_alone:
        if _CLOCK.fullmatch(str(clock)):
            return f"{date_alone} {clock}"
        if isinstance(clock, str | date) and ":" in str(clock):
            return clock  # it holds the day as well
    return day
