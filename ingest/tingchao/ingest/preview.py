"""How a file would be read, shown before anything is stored."""

from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Final

from tingchao.core.errors import BadRecord
from tingchao.core.receipt import TABLES_LISTED, Preview, Problem, TablePreview, TableReading
from tingchao.ingest.anonymiser import Anonymiser
from tingchao.ingest.column_values import Sample, cell_at
from tingchao.ingest.drafts import Drafted, ImportOptions, drafts_in, problem_in
from tingchao.ingest.importer import NO_ROWS, admitting
from tingchao.ingest.tables import BadFile

ROWS_SHOWN: Final = 5

_CELL_LENGTH = 200
_ROWS_SEARCHED = 20_000  # for further sheets


def preview(path: Path, options: ImportOptions) -> Preview:
    """The first rows of each table, with the guessed mapping and the posts that it gives."""
    found = Preview()
    anonymiser = Anonymiser(
        b"", topic=options.topic, conversation=options.conversation, crawled_at=options.crawled_at
    )
    admit = admitting(anonymiser, path, options)

    def on_table(reading: TableReading, sample: Sample) -> None:
        # The records of a JSON file may differ in their keys, and are one table to their reader.
        if len(found.tables) < TABLES_LISTED and all(table.sheet != reading.sheet for table in found.tables):
            rows = [
                [_cell(cell_at(row, name)) for name in reading.columns] for row in sample.rows[:ROWS_SHOWN]
            ]
            found.tables.append(TablePreview(**reading.model_dump(), rows=rows))

    def show(entry: Drafted | Problem, table: TablePreview) -> None:
        if isinstance(entry, Problem):
            table.problems.append(entry)
            return
        try:
            table.posts.append(replace(admit(entry.draft), voice=None))
        except BadRecord as error:
            table.problems.append(problem_in(path, entry.row.line, error, table.sheet))

    try:
        with path.open("rb") as file:
            entries = drafts_in(file, path, options, on_table=on_table, on_notice=found.problems.append)
            for entry in filter(None, islice(entries, _ROWS_SEARCHED)):
                sheet = entry.sheet if isinstance(entry, Problem) else entry.row.sheet
                table = next((table for table in found.tables if table.sheet == sheet), None)
                if table is None and isinstance(entry, Problem) and len(found.problems) < ROWS_SHOWN:
                    found.problems.append(entry)
                elif table and len(table.posts) + len(table.problems) < ROWS_SHOWN:
                    show(entry, table)
                elif table and sheet is None:
                    break
    except BadFile as error:
        found.problems.append(problem_in(path, None, error))
    if not found.tables and not found.problems:
        found.problems.append(problem_in(path, None, NO_ROWS))
    return found


def _cell(value: object) -> str:
    return "" if value is None else str(value)[:_CELL_LENGTH]
