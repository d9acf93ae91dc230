"""Tells a file's format, mostly by its content, and reads it."""

import gzip
import logging
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path, PurePath
from typing import IO, Final
from zipfile import BadZipFile

from tingchao.core.errors import TingchaoError
from tingchao.ingest.tables.decoding import as_text, first_bytes, lines_of, unpacked
from tingchao.ingest.tables.delimited import delimited_rows
from tingchao.ingest.tables.json_records import is_json_lines, json_rows
from tingchao.ingest.tables.rows import OVERFLOW, BadFile, BadRow, Header, LeftOut, Row, Vocabulary
from tingchao.ingest.tables.web_page import is_markup, page_rows

log = logging.getLogger(__name__)

SUFFIXES: Final = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".xlsx", ".xlsm", ".xls")

_JSON_LINES = (".jsonl", ".ndjson")
_ZIP, _OLD_OFFICE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_HEAD_LENGTH = 2**15


def read_table(path: Path, columns: Iterable[str] = ()) -> Iterator[Row]:
    """Every row of a file, or a `TingchaoError` that names the first line that cannot be read.

    `columns` are the names that the caller looks for: they show where the header is, and come back
    spelled as given, however the file spells them.
    """
    try:
        with path.open("rb") as file:
            for entry in scan_table(file, path, columns):
                if isinstance(entry, BadRow):
                    raise TingchaoError(f"{place_of(path, entry)}: {entry.reason}.")
                if isinstance(entry, Row):
                    if entry.overflows:
                        raise TingchaoError(f"{place_of(path, entry)}: {OVERFLOW}.")
                    yield entry
    except BadFile as error:
        raise TingchaoError(f"{path}: {error}.") from None


def scan_table(
    file: IO[bytes],
    name: PurePath,
    columns: Iterable[str],
    encoding: str | None = None,
    *,
    left_out: LeftOut | None = None,
) -> Iterator[Row | BadRow | Header]:
    """As `read_table`, going on past bad rows and yielding repeated headers. Raises `BadFile`.

    Sheets that are not read are named to `left_out`, or else in the log.
    """
    left_out = left_out or partial(log.warning, "%s [%s]: %s.", name)
    if not file.seekable():
        raise BadFile("it is a pipe. Save it to a file first")
    try:
        yield from _entries(unpacked(file), suffix_of(name), Vocabulary(columns), encoding, left_out)
    except (EOFError, gzip.BadGzipFile, BadZipFile, zlib.error):
        raise BadFile("it is damaged or cut short. Copy it again") from None
    except UnicodeError:
        raise BadFile(f"it is not text in {encoding}. Pass another --encoding") from None


def place_of(path: PurePath, row: Row | BadRow) -> str:
    """Where a row stands, for a message."""
    return f"{path} [{row.sheet}], line {row.line}" if row.sheet else f"{path}, line {row.line}"


def suffix_of(path: PurePath) -> str:
    return PurePath(path.name.lower().removesuffix(".gz")).suffix


def _entries(
    file: IO[bytes], suffix: str, vocabulary: Vocabulary, encoding: str | None, left_out: LeftOut
) -> Iterator[Row | BadRow | Header]:
    magic = first_bytes(file, 4)
    if magic in (_ZIP, _OLD_OFFICE):
        from tingchao.ingest.tables.workbook import workbook_rows

        yield from workbook_rows(file, vocabulary, left_out, zipped=magic == _ZIP)
        return
    with as_text(file, encoding) as text:
        head = text.read(_HEAD_LENGTH).lstrip("\ufeff \t\n")
        text.seek(0)
        if head.partition("\n")[0].count("\0") > 1 and suffix not in _JSON_LINES:
            raise BadFile("it is not a table of text. If it is UTF-16, pass --encoding utf-16-le")
        if is_markup(head):
            yield from page_rows(text, vocabulary)
        elif "json" in suffix or "".join(head[:100].split()).startswith(('{"', '[{"')):
            by_line = is_json_lines(head, named_so=suffix in _JSON_LINES)
            yield from json_rows(text, vocabulary, by_line=by_line)
        else:
            yield from delimited_rows(lines_of(text), vocabulary)
