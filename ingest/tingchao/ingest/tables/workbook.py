"""The sheets of an xlsx or xls workbook, one in memory at a time."""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import date, datetime, time, timedelta
from itertools import chain, islice
from typing import IO, Final
from zipfile import ZipFile

import python_calamine as calamine

from tingchao.ingest.tables.decoding import check_expansion
from tingchao.ingest.tables.grid import HEADER_DEPTH, Cells, fill_merged, is_notes, rows_of
from tingchao.ingest.tables.rows import MAX_COLUMNS, BadFile, BadRow, Header, LeftOut, Row, Vocabulary

MAX_UNPACKED: Final = 8 * 2**30
MAX_SHARED_TEXT: Final = 512 * 2**20

Formulas = Mapping[int, Mapping[int, str]]  # by row and column, both from 0

_FORMULA_TAG = re.compile(rb"</(?:\w+:)?f>")
_ROWS_SAMPLED = 200
_HALF_A_SECOND = timedelta(milliseconds=500)


def workbook_rows(
    file: IO[bytes], vocabulary: Vocabulary, left_out: LeftOut, *, zipped: bool
) -> Iterator[Row | BadRow | Header]:
    has_formulas = False
    with _failures_explained():
        if zipped:
            with ZipFile(file) as archive:
                _check_archive(archive)
                has_formulas = _has_formulas(archive)
        file.seek(0)
        book = calamine.load_workbook(file)
    with book:
        sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == calamine.SheetTypeEnum.WorkSheet]
        for about in sheets:
            if about.visible != calamine.SheetVisibleEnum.Visible:
                left_out(about.name, "not read: the sheet is hidden. Unhide it to have it read")
                continue
            with _failures_explained():
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
                grid = _grid(sheet, _formulas(file, about.name) if has_formulas else {})
            top = list(islice(grid, HEADER_DEPTH))
            if len(top) > 1 and len(sheets) > 1 and is_notes(top, vocabulary):
                left_out(about.name, "not read: the sheet holds no table")
            else:
                yield from rows_of(chain(top, grid), vocabulary, "xlsx", about.name)


@contextmanager
def _failures_explained() -> Iterator[None]:
    try:
        yield
    except (BadFile, KeyboardInterrupt, SystemExit):
        raise
    except calamine.PasswordError:
        raise BadFile("the workbook has a password. Save it without one") from None
    except BaseException as error:  # damage can raise anything, and a panic in Rust is no `Exception`
        if str(error).startswith("Cell limit exceeded"):
            raise BadFile("a sheet spans too many cells. Clear its far corner, or save it as CSV") from None
        raise BadFile("the workbook is damaged. Open it, and save it again as xlsx or CSV") from None


def _check_archive(archive: ZipFile) -> None:
    sizes = {part.filename: part.file_size for part in archive.infolist()}
    if "xl/workbook.xml" not in sizes:
        raise BadFile("it is an archive and not an xlsx workbook. Unpack it, or save it as xlsx or CSV")
    check_expansion(sum(sizes.values()), sum(part.compress_size for part in archive.infolist()))
    if sum(sizes.values()) > MAX_UNPACKED:
        raise BadFile(f"it unpacks to more than {MAX_UNPACKED >> 30} GiB. Save it as CSV")
    if sizes.get("xl/sharedStrings.xml", 0) > MAX_SHARED_TEXT:
        raise BadFile(f"its texts take more than {MAX_SHARED_TEXT >> 20} MiB. Save it as CSV")


def _has_formulas(archive: ZipFile) -> bool:
    """Reading formulas is ten times slower than reading values, and few workbooks have any."""
    for name in archive.namelist():
        if name.startswith("xl/worksheets/"):
            with archive.open(name) as part:
                chunk = b""
                while more := part.read(2**20):
                    if _FORMULA_TAG.search(chunk := chunk[-32:] + more):
                        return True
    return False


def _formulas(file: IO[bytes], sheet_name: str) -> Formulas:
    """Some crawlers save a text that starts with "=" as a formula, and calamine reads only values."""
    import openpyxl

    formulas: dict[int, dict[int, str]] = {}
    with (
        warnings.catch_warnings(action="ignore", category=UserWarning),  # about styles and charts
        closing(openpyxl.load_workbook(file, read_only=True, keep_links=False)) as book,
    ):
        sheet = book[sheet_name]
        sheet.reset_dimensions()  # some writers state them wrongly
        for row, cells in enumerate(sheet.iter_rows(values_only=True)):
            for column, cell in enumerate(cells):
                if isinstance(cell, str) and cell.startswith("="):
                    formulas.setdefault(row, {})[column] = cell
    return formulas


def _grid(sheet: calamine.CalamineSheet, formulas: Formulas) -> Iterator[Cells]:
    if sheet.start is None:
        return
    margin = [None] * sheet.start[1]  # the library leaves out empty columns on the left
    merges: dict[
        int, dict[int, int]
    ] = {}  # by first row: each column that is merged downwards, with its last row
    for (top, left), (bottom, _) in sheet.merged_cell_ranges:
        merges.setdefault(top, {})[left] = bottom
    merged: dict[int, tuple[int, object]] = {}  # by column: the last row, and the value that fills it
    timed = _timed_columns(sheet, len(margin))
    for row, values in enumerate(sheet.iter_rows(preserve_errors=True, empty_as_none=True)):
        raw: list[object] = list(islice(chain(margin, values), MAX_COLUMNS))
        for column, formula in formulas.get(row, {}).items():
            raw += [None] * (min(column + 1, MAX_COLUMNS) - len(raw))
            if column < MAX_COLUMNS and _never_worked(formula, raw[column]):
                raw[column] = formula
        while raw and raw[-1] is None:
            raw.pop()
        cells = [cell if type(cell) is str else _plain(cell, at in timed) for at, cell in enumerate(raw)]
        for column, bottom in merges.get(row, {}).items():
            if column < len(cells):
                merged[column] = bottom, cells[column]
        if any(str(cell).strip() for cell in cells):
            yield row + 1, fill_merged(cells, row, merged)


def _timed_columns(sheet: calamine.CalamineSheet, first: int) -> set[int]:
    """The columns in which most dates have a time of day. The library gives midnight as a bare day."""
    columns = enumerate(zip(*islice(sheet.iter_rows(), _ROWS_SAMPLED), strict=False), first)
    kinds = {at: list(map(type, cells)) for at, cells in columns}
    return {at for at, found in kinds.items() if found.count(datetime) > found.count(date)}


def _never_worked(formula: str, value: object) -> bool:
    # Writers that cannot calculate leave no value, or 0.
    return value is None or isinstance(value, calamine.CellError) or (value == 0 and not formula.isascii())


def _plain(cell: object, is_timed: bool) -> object:
    match cell:
        case None:
            return ""
        case bool():
            return str(cell).upper()
        case float() if cell.is_integer():
            # A number that may have lost digits stays a float, so that it is never taken for an id.
            is_exact = abs(cell) < 1e15 or (abs(cell) < 2**53 and cell % 10**6 != 0)
            return int(cell) if is_exact else cell
        case datetime():
            return (cell + _HALF_A_SECOND).replace(microsecond=0) if cell.year < 9999 else cell
        case time():
            return (datetime.combine(date.min, cell) + _HALF_A_SECOND).time().replace(microsecond=0)
        case date() if is_timed:
            return datetime.combine(cell, time())
        case calamine.CellError():
            return cell.value
    return cell
