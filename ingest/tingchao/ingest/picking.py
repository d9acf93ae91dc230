"""Texts, labels and documents from any table, whose columns are found as `import` finds them."""

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Final

from tingchao.core.errors import TingchaoError
from tingchao.ingest.column_values import Sample, cell_at
from tingchao.ingest.columns import KNOWN_NAMES, find_columns, listing, locate, named_for
from tingchao.ingest.lookahead import Entry, Lookahead
from tingchao.ingest.tables import BadFile, BadRow, Header, Row, place_of, scan_table
from tingchao.ingest.tables.rows import OVERFLOW

logger = logging.getLogger(__name__)

# Taken before any name that is read by its parts.
_USUAL: Final = {
    "title": ("title", "标题"),
    "label": ("label", "stance", "标签", "类别"),
    "target": ("target", "对象", "目标"),
    "task": ("task", "任务"),
}


@dataclass(frozen=True)
class Wanted:
    required: Sequence[str]
    optional: Sequence[str] = ()
    chosen: Mapping[str, str] | None = None  # from `--map`; None where a command lacks it

    @property
    def names(self) -> list[str]:
        """Those that show where a table's header is."""
        mapped = (name for name in (self.chosen or {}).values() if name and not name.isdecimal())
        return [*KNOWN_NAMES, *self.required, *self.optional, *sum(_USUAL.values(), ()), *mapped]


def read_fields(path: Path, wanted: Wanted) -> Iterator[Row]:
    """As `scan_fields`, with a `TingchaoError` at the first row that cannot be read."""
    with path.open("rb") as file:
        for row in scan_fields(file, path, wanted):
            if isinstance(row, BadRow):
                raise TingchaoError(f"{place_of(path, row)}: {row.reason}.")
            yield row


def scan_fields(file: IO[bytes], path: Path, wanted: Wanted) -> Iterator[Row | BadRow]:
    """Rows whose `fields` are the wanted ones. A sheet that lacks a required column is named and left out.

    Raises `TingchaoError` if that leaves no row.
    """
    entries = Lookahead(scan_table(file, path, wanted.names))
    refusals: list[str] = []
    is_empty = True
    try:
        for row in picked(iter(entries), wanted, entries.sample_from):
            if isinstance(row, _Refusal):
                refusals.append(
                    f"{path} [{row.sheet}]: {row.reason}" if row.sheet else f"{path}: {row.reason}"
                )
            else:
                is_empty = False
                yield row
    except BadFile as error:
        raise TingchaoError(f"{path}: {error}.") from None
    if is_empty:
        raise TingchaoError(" ".join(refusals) or f"{path} has no rows under a header. Check the file.")
    for refusal in refusals:
        logger.warning("Left out %s", refusal)


class _Refusal(BadRow):
    """Of a whole table."""


def picked(
    entries: Iterator[Entry],
    wanted: Wanted,
    sample_from: Callable[[Row], Sample] = lambda row: Sample([row.fields]),
) -> Iterator[Row | BadRow]:
    """A JSON record that lacks a field is given without it, since the next one may have it."""
    header = reason = None
    for row in entries:
        if isinstance(row, Header):
            continue
        if isinstance(row, BadRow):
            yield row
            continue
        if row.header is not header:
            header, columns = row.header, _columns(row.header.names, wanted, sample_from(row))
            if reason := None if header.format == "json" else _refusal(header, columns, wanted):
                yield _Refusal(row.line, reason, row.sheet)
        if reason:
            continue
        fields = {name: cell_at(row.fields, column) for name, column in columns.items()}
        yield BadRow(row.line, OVERFLOW, row.sheet) if row.overflows else row._replace(fields=fields)


def _columns(names: Sequence[str], wanted: Wanted, sample: Sample) -> dict[str, str]:
    chosen = wanted.chosen or {}
    columns = {field: column for field, name in chosen.items() if (column := locate(name, names, sample))}
    for field in (*wanted.required, *wanted.optional):
        free = [name for name in names if name not in columns.values()]
        if field not in chosen and (column := _column_for(field, free, sample)):
            columns[field] = column
    return columns


def _column_for(field: str, names: Sequence[str], sample: Sample) -> str | None:
    if usual := next((name for name in _USUAL.get(field, (field,)) if name in names), None):
        return usual
    if field == "text":
        return find_columns(names, {}, sample).columns.get("text")
    named = named_for(field, names)  # a row counter is no id: the next file starts from 1 again
    return next((name for name in named if field != "id" or not sample.counts_rows(name)), None)


def _refusal(header: Header, columns: Mapping[str, str], wanted: Wanted) -> str | None:
    mapped = (field for field, name in (wanted.chosen or {}).items() if name)
    if not (
        lacking := [field for field in dict.fromkeys((*wanted.required, *mapped)) if field not in columns]
    ):
        return None
    remedy = (
        f"Name its columns {' and '.join(wanted.required)}"
        if wanted.chosen is None
        else f"Pass --map {','.join(f'{field}=COLUMN' for field in lacking)}, by name or by position"
    )
    return f"it has no column for {' or '.join(lacking)}. Its columns are {listing(header.names)}. {remedy}."
