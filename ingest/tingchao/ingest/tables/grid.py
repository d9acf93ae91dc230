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
    rounded = _was_rounded(top)
    for entry in chain(sample[sample.index(heading) + 1 :], grid):
        if isinstance(entry, BadRow):
            yield entry
            continue
        line, cells = entry
        if cells == heading[1] or _is_header(cells, first, vocabulary):
            header = Header(vocabulary.spell(cells), file_format, sheet)
            yield header
            continue
        if rounded:
            cells = [_as_rounded(cell) for cell in cells]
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


def _was_rounded(sample: list[Cells]) -> bool:
    """Whether a spreadsheet has cut long numbers to 15 digits, which no single one would show."""
    numbers = {cell for _, cells in sample for cell in cells if _LONG_NUMBER.fullmatch(str(cell))}
    suspects = {number for number in numbers if isinstance(number, int)} or numbers
    return all(str(number).endswith("0") for number in suspects) and (
        len(suspects) >= _ZEROS_THAT_PROVE_ROUNDING or any(isinstance(number, int) for number in suspects)
    )


def _as_rounded(cell: object) -> object:
    """Spells a rounded number with only the digits that it really has."""
    digits = str(cell)
    if digits.endswith("0") and _LONG_NUMBER.fullmatch(digits):
        return f"{digits[0]}.{digits[1:15]}E+{len(digits) - 1}"
    return cell
