"""From a grid of cells to rows: finds the header under any title, and follows it when it changes."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Final

from tingchao.ingest.tables.rows import BadRow, Format, Header, Row, Vocabulary

Cells = tuple[int, Sequence[object]]  # a line's number and its cells, not all of them empty

HEADER_DEPTH: Final = 50  # how far down a header is looked for

_NAMES_THAT_PROVE_A_HEADER = 3
_ROWS_SAMPLED = 200
_LONG_NUMBER = re.compile(r"[1-9]\d{15,18}")
_ZEROS_THAT_PROVE_ROUNDING = 4  # one id in ten ends in 0 by itself


def header_rank(cells: Sequence[object], vocabulary: Vocabulary) -> tuple[int, int]:
    """Of the top rows, the first with the highest rank is the header."""
    known = sum(cell in vocabulary for cell in cells)
    return min(known, _NAMES_THAT_PROVE_A_HEADER), 0 if known > 1 else sum(cell != "" for cell in cells)


def rows_of(
    grid: Iterator[Cells | BadRow], vocabulary: Vocabulary, file_format: Format, sheet: str | None = None
) -> Iterator[Row | BadRow | Header]:
    """Yields a `Header` where a file that was appended to has one again."""
    sample = list(islice(grid, _ROWS_SAMPLED))
    top = [entry for entry in sample if not isinstance(entry, BadRow)]
    if not top:
        yield from (entry for entry in chain(sample, grid) if isinstance(entry, BadRow))
        return
    heading = max(top[:HEADER_DEPTH], key=lambda entry: header_rank(entry[1], vocabulary))
    if sheet and header_rank(heading[1], vocabulary) <= (0, 2):
        return  # a sheet of notes
    header = Header(vocabulary.spell(heading[1]), file_format, sheet)
    first = next(position for position, cell in enumerate(heading[1]) if cell != "")
    rounded = _rounded_type(top, file_format)
    start = sample.index(heading)
    yield from _lost_above_header(sample[:start])
    for entry in chain(sample[start + 1 :], grid):
        if isinstance(entry, BadRow):
            yield entry
            continue
        line, cells = entry
        if cells == heading[1] or _is_header(cells, first, vocabulary):
            header = Header(vocabulary.spell(cells), file_format, sheet)
            yield header
            continue
        if rounded:
            cells = [_as_rounded(cell) if isinstance(cell, rounded) else cell for cell in cells]
        cells = [cell.strip() if isinstance(cell, str) else cell for cell in cells]
        if sheet:  # a workbook leaves out empty cells, where a short CSV row has been cut off
            cells = [*cells, *[""] * (len(header.names) - len(cells))]
        yield Row(line, dict(zip(header.names, cells, strict=False)), header, cells)


def _is_header(cells: Sequence[object], first: int, vocabulary: Vocabulary) -> bool:
    return (
        len(cells) > first
        and not str(cells[first])[-1:].isdigit()  # settles most rows at a glance
        and cells[first] in vocabulary
        and header_rank(cells, vocabulary)[0] == _NAMES_THAT_PROVE_A_HEADER
    )


def _lost_above_header(entries: list[Cells | BadRow]) -> Iterator[BadRow]:
    """Rows above the header are skipped silently, unless they look like posts."""
    for entry in entries:
        if isinstance(entry, BadRow):
            yield entry
        elif sum(cell != "" for cell in entry[1]) > 2 and _long_numbers([entry]):
            yield BadRow(entry[0], "the row stands above the header")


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
