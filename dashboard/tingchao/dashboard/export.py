"""Stored posts as a file for programs or for Excel, in flat memory."""

import codecs
import csv
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice
from typing import IO, Any, Final, Literal

import orjson

from tingchao.core.claims import verdict_fields, verdicts_between
from tingchao.core.filter import Filter
from tingchao.core.record import exported_row
from tingchao.core.spreadsheet import column_name, guard_id, guard_text, join_topics
from tingchao.core.store import Store
from tingchao.core.tasks import BUILT_IN, BULLYING, DANGER, EMOTION, ETHICS, Task, tasks_in_force

Format = Literal["jsonl", "csv", "xlsx"]
Row = dict[str, Any]

MEDIA_TYPES: Final[dict[Format, str]] = {
    "jsonl": "application/x-ndjson",
    "csv": "text/csv; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
}

_ROWS_A_SHEET = 1_048_575  # Excel's limit, less the header
_IDS = ("id", "parent_id", "conversation")
# Programs may rely on the places of these, so the columns of all other tasks come after them.
_FIRST_COLUMNS = (
    *("id", "platform", "created_at", "text", "own_text", "topics"),
    *("bullying", "ethics", "category", "stance", "verdict", "claim"),
    *(column_name(task.name, label) for task in (BULLYING, ETHICS) for label in task.label_names),
    *("kind", "parent_id", "conversation", "likes", "reposts", "comments"),
    *("precision", "truncated", "link", "model"),
)
_WIDTHS = {"id": 19, "created_at": 26, "text": 60, "own_text": 40, "topics": 24, "stance": 24, "link": 40}


def write_export(store: Store, where: Filter, file_format: Format, file: IO[bytes]) -> int:
    """Returns how many posts were written."""
    verdicts = {v.post: v for v in verdicts_between(store.state, where.run, where.since, where.until)}
    written = count()
    rows = (
        exported_row(record) | verdict_fields(verdicts.get(record.post.key))
        for record, _ in zip(store.scan(where), written, strict=False)
    )
    if file_format == "jsonl":
        file.writelines(orjson.dumps(row, option=orjson.OPT_APPEND_NEWLINE) for row in rows)
    else:
        tasks = [task for task in tasks_in_force(store.state).values() if not task.takes_target]
        columns = _columns(tasks)
        write = _write_csv if file_format == "csv" else _write_xlsx
        write(columns, (_flattened(row, tasks, columns) for row in rows), file)
    return next(written)


def _columns(tasks: Sequence[Task]) -> list[str]:
    labels = (column_name(task.name) for task in tasks)
    scores = (column_name(task.name, label) for task in (DANGER, EMOTION) for label in task.label_names)
    return list(dict.fromkeys([*_FIRST_COLUMNS, "taught", *labels, *scores]))


def _flattened(row: Row, tasks: Sequence[Task], columns: Sequence[str]) -> Row:
    cells = row | {
        "topics": join_topics(row["topics"]),
        "stance": "; ".join(f"{stance['target']}: {stance['label']}" for stance in row["stance"]),
        "taught": join_topics(stance["target"] for stance in row["stance"] if stance["taught"]),
        "claim": row["claim"] and row["claim"]["text"],
    }
    for name in (task.name for task in tasks):
        if prediction := row[name] if name in BUILT_IN else row["labels"].get(name):
            cells[column_name(name)] = prediction["label"]
            cells |= {column_name(name, label): score for label, score in prediction["scores"].items()}
    return {column: cells.get(column) for column in columns}


def _write_csv(columns: Sequence[str], rows: Iterable[Row], file: IO[bytes]) -> None:
    # Without the byte order mark, Excel reads the file in the machine's legacy code page.
    writer = csv.writer(codecs.getwriter("utf-8-sig")(file))
    writer.writerow(columns)
    writer.writerows([_csv_cell(column, value) for column, value in row.items()] for row in rows)


def _csv_cell(column: str, value: object) -> object:
    if not isinstance(value, str):
        return value
    return guard_id(value) if column in _IDS else guard_text(value)


def _write_xlsx(columns: Sequence[str], rows: Iterator[Row], file: IO[bytes]) -> None:
    import xlsxwriter

    with xlsxwriter.Workbook(file, {"constant_memory": True, "use_zip64": True}) as workbook:
        bold = workbook.add_format({"bold": True})
        while True:
            sheet = workbook.add_worksheet()
            sheet.freeze_panes(1, 0)
            for number, column in enumerate(columns):
                sheet.set_column(number, number, _WIDTHS.get(column, 16))
            sheet.write_row(0, 0, columns, bold)
            for line, row in enumerate(islice(rows, _ROWS_A_SHEET), start=1):
                for number, value in enumerate(row.values()):
                    _write_cell(sheet, line, number, value)
            if (following := next(rows, None)) is None:
                return
            rows = chain([following], rows)


def _write_cell(sheet: Any, line: int, column: int, value: object) -> None:
    if not isinstance(value, str):
        if value is not None:
            sheet.write(line, column, value)
    elif value.startswith("<r>") and value.endswith("</r>"):
        # XlsxWriter takes such a string for its own markup, and would not escape it.
        sheet.write_rich_string(line, column, value[0], value[1], value[2:])
    elif value:
        sheet.write_string(line, column, value)
