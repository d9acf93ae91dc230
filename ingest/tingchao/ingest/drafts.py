"""From a file to drafts of posts, with the way in which each of its tables is read."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import IO, NamedTuple

from tingchao.core.errors import BadRecord
from tingchao.core.platforms import DEFAULT_PLATFORM
from tingchao.core.receipt import Problem, TableReading
from tingchao.ingest.column_values import Sample
from tingchao.ingest.door import Draft
from tingchao.ingest.layouts import NAMES, Hints, Layout, MissingColumn, columns_of, layout_of
from tingchao.ingest.lookahead import Lookahead, table_of
from tingchao.ingest.tables import BadRow, Header, Row, scan_table
from tingchao.ingest.times import DateOrder

_EXPECTED = ("text", "created_at", "id", "author")
_LAYOUTS_KEPT = 256  # every JSON record may have keys of its own


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """What the files themselves do not say."""

    crawled_at: datetime | None = None
    topic: str | None = None
    conversation: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # field to column
    platform: str | None = None
    date_order: DateOrder | None = None
    encoding: str | None = None
    source: str | None = None  # the live source that found the files


class Notice(Problem):
    """A problem that is not counted, because it is not known to have cost a row."""


class Drafted(NamedTuple):
    row: Row
    draft: Draft


def drafts_in(
    file: IO[bytes],
    path: Path,
    options: ImportOptions,
    *,
    on_table: Callable[[TableReading, Sample], None] = lambda reading, sample: None,
    on_notice: Callable[[Notice], None] = lambda notice: None,
) -> Iterator[Drafted | Problem | None]:
    """None stands for a row that is not meant as a post. Raises `BadFile`."""

    def left_out(sheet: str, reason: str) -> None:
        on_notice(Notice(**problem_in(path, None, reason, sheet).model_dump()))

    names = (*NAMES, *(name for name in options.columns.values() if name and not name.isdecimal()))
    entries = Lookahead(scan_table(file, path, names, options.encoding, left_out=left_out))
    layouts: dict[object, Layout] = {}

    def layout_for(row: Row) -> Layout:
        if (table := table_of(row.header)) not in layouts:
            if len(layouts) == _LAYOUTS_KEPT:
                layouts.clear()
            sample = entries.sample_from(row)
            layouts[table] = layout_of(row.header, Hints(path, options.columns, options.platform, sample))
            if not layouts[table].holds_profiles:
                on_table(_reading(path, row.header, layouts[table], sample), sample)
        return layouts[table]

    header = refused = None
    for row in entries:
        if not isinstance(row, Row):
            yield problem_in(path, row.line, row.reason, row.sheet) if isinstance(row, BadRow) else None
        elif row.header is not refused:
            if row.header is not header:
                header, layout = row.header, layout_for(row)
            try:
                yield None if layout.holds_profiles else Drafted(row, layout(row))
            except BadRecord as error:
                if isinstance(error, MissingColumn) and row.header.format != "json":
                    refused = row.header  # said once for the whole table
                yield problem_in(path, None if refused is row.header else row.line, error, row.sheet)


def problem_in(path: Path, line: int | None, reason: object, sheet: str | None = None) -> Problem:
    file = f"{shown(path)} [{sheet}]" if sheet else shown(path)
    return Problem(file=file, sheet=sheet, line=line, reason=str(reason))


def shown(path: Path) -> str:
    # A name from another system's archive may not be text in this one's encoding.
    return os.fsencode(path).decode(errors="replace")


def _reading(path: Path, header: Header, layout: Layout, sample: Sample) -> TableReading:
    return TableReading(
        file=shown(path),
        sheet=header.sheet,
        columns=list(dict.fromkeys([*columns_of(header, sample), *layout.columns.values()])),
        mapping=dict(layout.columns),
        missing=[field for field in _EXPECTED if field not in layout.columns]
        + (["platform"] if layout.assumes_platform else []),
        platform=DEFAULT_PLATFORM if layout.assumes_platform else layout.platform,
    )
