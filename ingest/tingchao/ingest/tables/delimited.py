"""CSV with any common separator. A broken row costs that row alone."""

import csv
from collections import deque
from collections.abc import Iterator
from itertools import chain, islice

from tingchao.ingest.tables.decoding import MAX_LINE_LENGTH, NOT_TEXT, UNDECODED
from tingchao.ingest.tables.grid import HEADER_DEPTH, Cells, data_columns, header_rank, rows_of
from tingchao.ingest.tables.rows import MAX_COLUMNS, TOO_WIDE, BadRow, Header, Row, Vocabulary

Line = tuple[int, str] | BadRow

_SEPARATORS = ",\t;|，"
_MAX_LINES_IN_A_ROW = 2_000

csv.field_size_limit(MAX_LINE_LENGTH)


def delimited_rows(lines: Iterator[Line], vocabulary: Vocabulary) -> Iterator[Row | BadRow | Header]:
    top = list(islice(lines, HEADER_DEPTH))

    def best_header(separator: str) -> tuple[int, int]:
        grid = (entry for entry in _grid(iter(top), separator) if not isinstance(entry, BadRow))
        return max((header_rank(cells, vocabulary) for _, cells in grid), default=(0, 0))

    return rows_of(_grid(chain(top, lines), max(_SEPARATORS, key=best_header)), vocabulary, "csv")


def _grid(lines: Iterator[Line], separator: str) -> Iterator[Cells | BadRow]:
    again: deque[Line] = deque()  # lines that a stray quote swallowed
    width = 0  # of the row before
    for entry in _with_returned(lines, again):
        if isinstance(entry, BadRow):
            yield entry
            continue
        number, line = entry
        taken: list[Line] = []
        if '"' not in line:
            cells = line.removesuffix("\n").split(separator)
        else:
            more = _continuation(_with_returned(lines, again), taken)
            try:
                cells = _split(chain([line], more), separator, strict=True)
            except csv.Error:
                again.extendleft(reversed(taken))
                if line.count('"') % 2:
                    yield BadRow(number, "a quote in the row is never closed")
                    continue
                cells = _split(iter([line]), separator, strict=False)
            else:
                if taken and _swallows_rows(line, taken, separator, width):
                    again.extendleft(reversed(taken))
                    cells = line.removesuffix("\n").split(separator)
        if UNDECODED in line or (taken and any(UNDECODED in cell for cell in cells)):
            yield BadRow(number, NOT_TEXT)
        elif "".join(cells[MAX_COLUMNS:]).strip():
            yield BadRow(number, TOO_WIDE)
        elif any(map(str.strip, cells)):
            width = len(cells)
            yield number, cells[:MAX_COLUMNS]


def _swallows_rows(line: str, taken: list[Line], separator: str, width: int) -> bool:
    """Whether a quote is somebody's text, and another one rows later only happens to close it.

    Then its line and the next are each a whole row, with their dates in the same columns.
    """
    own, following = line.split(separator), taken[0][1].split(separator)
    return len(own) == len(following) == width and [] != data_columns(own) == data_columns(following)


def _split(lines: Iterator[str], separator: str, *, strict: bool) -> list[str]:
    return next(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict))


def _with_returned(lines: Iterator[Line], returned: deque[Line]) -> Iterator[Line]:
    while entry := returned.popleft() if returned else next(lines, None):
        yield entry


def _continuation(lines: Iterator[Line], taken: list[Line]) -> Iterator[str]:
    """The further lines of a quoted cell, up to the limits of a row."""
    length = 0
    for entry in islice(lines, _MAX_LINES_IN_A_ROW):
        taken.append(entry)
        length += len(entry[1])
        if isinstance(entry, BadRow) or length > MAX_LINE_LENGTH:
            return
        yield entry[1]
