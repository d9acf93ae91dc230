"""From a grid of cells to rows: finds the header under any title, and follows it when it changes."""

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from math import inf
from typing import Final

from tingchao.ingest.tables.rows import BadRow, Format, Header, Row, Vocabulary

Cells = tuple[int, Sequence[object]]  # a line's number and its cells, not all of them empty

HEADER_DEPTH: Final = 50  # how far down a header is looked for

_NAMES_THAT_PROVE_A_HEADER = 3
_ROWS_SAMPLED = 200
_LONG_NUMBER = re.compile(r"[1-9]\d{15,18}")
_DAY_OR_ID = re.compile(r"\s*(?:\d{1,4}[-/.年]\d\d?[-/.月]\d|\d\d?月\d\d?日|\d{8}|.*\d:\d\d)")
_ZEROS_THAT_PROVE_ROUNDING = 4  # one id in ten ends in 0 by itself


def header_rank(cells: Sequence[object], vocabulary: Vocabulary) -> tuple[int, int]:
    """Of the top rows, the first with the highest rank is the header."""
    known = sum(cell in vocabulary for cell in cells)
    return min(known, _NAMES_THAT_PROVE_A_HEADER), 0 if known > 1 else _filled(cells)


def rows_of(
    grid: Iterator[Cells | BadRow], vocabulary: Vocabulary, file_format: Format, sheet: str | None = None
) -> Iterator[Row | BadRow | Header]:
    """Yields a `Header` where a file that was appended to has one again."""
    sample = list(islice(grid, _ROWS_SAMPLED))
    top = [entry for entry in sample if not isinstance(entry, BadRow)]
    if not top:
        yield from (entry for entry in chain(sample, grid) if isinstance(entry, BadRow))
        return
    heading, has_names = _first_row(top[:HEADER_DEPTH], vocabulary)
    names = heading[1] if has_names else range(1, max(len(cells) for _, cells in top) + 1)
    header = Header(vocabulary.spell(names), file_format, sheet, by_position=not has_names)
    first = next(position for position, cell in enumerate(heading[1]) if cell != "")
    rounded = _rounded_type(top, file_format)
    start = sample.index(heading)
    yield from _lost_above_header(sample[:start], sheet)
    for entry in chain(sample[start + has_names :], grid):
        if isinstance(entry, BadRow):
            yield entry
            continue
        line, cells = entry
        if cells == names or _is_header(cells, first, vocabulary):
            header = Header(vocabulary.spell(cells), file_format, sheet)
            yield header
            continue
        if rounded:
            cells = [_as_rounded(cell) if isinstance(cell, rounded) else cell for cell in cells]
        cells = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
        if sheet:  # a workbook leaves out empty cells, where a short CSV row has been cut off
            cells = [*cells, *[""] * (len(header.names) - len(cells))]
        yield Row(line, dict(zip(header.names, cells, strict=False)), header, cells)


def is_notes(top: list[Cells], vocabulary: Vocabulary) -> bool:
    """Whether a sheet that starts with these rows is too narrow for a table, and has no sign of one."""
    return all(header_rank(cells, vocabulary) <= (0, 2) and not data_columns(cells) for _, cells in top)


def fill_merged(cells: list[object], line: int, merged: Mapping[int, tuple[int, object]]) -> list[object]:
    """Gives a row the cells that reach down into it. `merged` has their last lines and values."""
    for column, (last_line, value) in merged.items():
        if line <= last_line:
            cells += [""] * (column + 1 - len(cells))
            cells[column] = value
    return cells


def data_columns(cells: Sequence[object]) -> list[int]:
    """The positions of the cells that hold a day, a time or a long number, as no column's name does."""
    return [position for position, cell in enumerate(cells) if _DAY_OR_ID.match(str(cell))]


def _first_row(top: list[Cells], vocabulary: Vocabulary) -> tuple[Cells, bool]:
    """The row with which the table starts, under any title, and whether that row names the columns."""

    def rank(entry: Cells) -> tuple[int, int]:
        return header_rank(entry[1], vocabulary)

    if rank(best := max(top, key=rank))[0] > 1:
        return best, True
    # With so few known names, go by shape: a header is about as wide as the data, and stands above it.
    widest = max(_filled(cells) for _, cells in top)
    wide = [entry for entry in top if 2 * _filled(entry[1]) > widest or rank(entry)[0]]
    data = (entry for entry in wide if data_columns(entry[1]) and _filled(entry[1]) >= min(3, widest))
    first_data = next(data, (inf, ()))
    above = [entry for entry in wide if entry[0] < first_data[0] and not data_columns(entry[1])]
    return (max(above, key=rank), True) if above else (wide[0], False)


def _filled(cells: Sequence[object]) -> int:
    return sum(cell != "" for cell in cells)


def _is_header(cells: Sequence[object], first: int, vocabulary: Vocabulary) -> bool:
    return (
        len(cells) > first
        and not str(cells[first])[-1:].isdigit()  # settles most rows at a glance
        and cells[first] in vocabulary
        and header_rank(cells, vocabulary)[0] == _NAMES_THAT_PROVE_A_HEADER
    )


def _lost_above_header(entries: list[Cells | BadRow], sheet: str | None) -> Iterator[BadRow]:
    """Rows above the header are skipped silently, unless they look like posts."""
    for entry in entries:
        if isinstance(entry, BadRow):
            yield entry
        elif _filled(entry[1]) > 2 and _long_numbers([entry]):
            yield BadRow(entry[0], "the row stands above the header", sheet)


def _rounded_type(sample: list[Cells], file_format: Format) -> type | None:
    """The type of the cells in which a spreadsheet has cut long numbers to 15 digits, if it has.

    No single number shows it, but then every one of them ends in 0. Those kept as text are safe:
    in a workbook by their type, and in CSV by a tab after them.
    """
    numbers = _long_numbers(sample)
    if file_format == "xlsx":
        return int if {number % 10 for number in numbers if isinstance(number, int)} == {0} else None
    written = list(map(str, numbers))
    collapsed = len(written) > len(set(written)) and all(number.endswith("0" * 9) for number in written)
    if collapsed or len(set(written)) >= _ZEROS_THAT_PROVE_ROUNDING:
        return str if all(number.endswith("0") for number in written) else None
    return None


def _long_numbers(rows: list[Cells]) -> list[object]:
    return [cell for _, cells in rows for cell in cells if _LONG_NUMBER.fullmatch(str(cell))]


def _as_rounded(cell: object) -> object:
    """Spells a rounded number with only the digits that it really has."""
    digits = str(cell)
    if digits.endswith("0") and _LONG_NUMBER.fullmatch(digits):
        return f"{digits[0]}.{digits[1:15]}E+{len(digits) - 1}"
    return cell
