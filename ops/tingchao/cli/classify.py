"""`classify`: labels for texts, with nothing stored."""

import queue
import sys
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from tingchao.app.installation import Installation
from tingchao.cli.importing import ColumnMap
from tingchao.cli.terminal import print_json, remark
from tingchao.core.analysis import Analyzer, Passage
from tingchao.core.errors import BadRecord, TingchaoError
from tingchao.core.post import MAX_NAME_LENGTH
from tingchao.core.record import result_fields
from tingchao.core.text import own_words
from tingchao.ingest.cleaning import clean_plain_text, clean_text
from tingchao.ingest.columns import parse_column_map
from tingchao.ingest.picking import Wanted, picked, scan_fields
from tingchao.ingest.tables import BadRow, Header, Row, place_of
from tingchao.ingest.tables.decoding import as_text
from tingchao.ingest.tables.json_records import json_rows
from tingchao.ingest.tables.rows import Vocabulary

commands = typer.Typer()

Item = TypeVar("Item")

_ROWS_AT_ONCE = 2048


@commands.command()
def classify(
    file: Annotated[
        Path,
        typer.Argument(
            allow_dash=True, help='JSON Lines of {"text", "target"?}, a table, or - for standard input.'
        ),
    ],
    column_map: ColumnMap = None,
) -> None:
    """Label texts: one JSON result a line, in order. Stores nothing."""
    wanted = Wanted(["text"], ["target"], parse_column_map(column_map or (), ("text", "target")))
    faults = 0
    with Installation() as installation:
        for rows in as_they_come(_with_blanks(_rows_of(file, wanted)), _ROWS_AT_ONCE):
            asked = [_passage(row) for row in rows]
            with_words = [passage for passage in asked if isinstance(passage, Passage) and passage.text]
            analyses = iter(_analyzer(installation).analyze(with_words) if with_words else ())
            for row, passage in zip(rows, asked, strict=True):
                if isinstance(passage, Passage):
                    print_json(result_fields(next(analyses) if passage.text else None))
                else:
                    faults += 1
                    remark(f"{place_of(file, row)}: {passage}.")
                    print_json({"error": passage, "line": row.line})
            sys.stdout.flush()
    if faults:
        raise TingchaoError(f"{faults:,} of the rows could not be read. Each has an `error` as its result.")


def _analyzer(installation: Installation) -> Analyzer:
    """With the taught heads, if there is a store. None is created for their sake."""
    return installation.analyzer if installation.has_store else installation.model


def _passage(row: Row | BadRow) -> Passage | str:
    """What to ask the model, or why the row cannot be used."""
    if isinstance(row, BadRow):
        return row.reason
    text, target = row.fields.get("text"), row.fields.get("target") or ""
    if row.sheet:  # a workbook makes 666 a number
        text, target = str(text), str(target)
    if not isinstance(text, str):
        return "the row needs a `text` that is a string"
    if not isinstance(target, str) or len(target) > MAX_NAME_LENGTH:
        return f"`target` must be a string of at most {MAX_NAME_LENGTH} characters"
    try:
        target = clean_plain_text(target)
        return Passage(own_words(clean_text(text)), (target,) if target else ())
    except BadRecord as error:
        return str(error)


def _rows_of(path: Path, wanted: Wanted) -> Iterator[Row | BadRow]:
    """The rows of any table, or JSON Lines in UTF-8 from a pipe. `-` is standard input."""
    is_stdin = str(path) == "-"
    with open(sys.stdin.fileno() if is_stdin else path, "rb", closefd=not is_stdin) as file:
        if file.seekable() and not file.isatty():
            yield from scan_fields(file, Path("-.jsonl") if is_stdin else path, wanted)
        else:
            yield from picked(
                json_rows(as_text(file, "utf-8"), Vocabulary(wanted.names), by_line=True), wanted
            )


def _with_blanks(rows: Iterable[Row | BadRow]) -> Iterator[Row | BadRow]:
    """Puts back a sheet's empty rows, so that the results can be pasted beside it."""
    last = None
    for row in rows:
        if last and row.sheet and row.sheet == last.sheet:
            header = Header((), "xlsx", row.sheet)
            yield from (Row(line, {"text": ""}, header) for line in range(last.line + 1, row.line))
        yield (last := row)


def as_they_come(items: Iterable[Item], limit: int) -> Iterator[list[Item]]:
    """Batches of what has been read so far, so that a caller who waits for each answer gets it."""
    read: queue.Queue[Item | Exception] = queue.Queue(limit)

    def read_ahead() -> None:
        try:
            for item in items:
                read.put(item)
            read.put(StopIteration())
        except Exception as error:
            read.put(error)

    threading.Thread(target=read_ahead, daemon=True).start()
    while True:
        batch = [read.get() for _ in range(max(1, read.qsize()))]
        yield [item for item in batch if not isinstance(item, Exception)]
        if isinstance(batch[-1], StopIteration):
            return
        if isinstance(batch[-1], Exception):
            raise batch[-1]
