"""What reading a table gives, whatever its format."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Final, Literal, NamedTuple

from tingchao.core.errors import TingchaoError

Format = Literal["csv", "json", "xlsx"]

LeftOut = Callable[[str, str], None]  # hears the name of a sheet that is not read, and why

MAX_COLUMNS: Final = 1_000
TOO_WIDE: Final = f"the row has more than {MAX_COLUMNS:,} fields"
OVERFLOW: Final = "the row has more cells than the header. Put a text that holds the separator in quotes"

_WORD_BREAKS = re.compile(r"(?<!^)_|[\s\ufeff:-]")  # a leading underscore counts: `_id` is not `id`


@dataclass(frozen=True, slots=True, eq=False)
class Header:
    """One object for all the rows under it, so that work on the names is done once."""

    names: tuple[str, ...]
    format: Format
    sheet: str | None = None
    by_position: bool = False  # the table has no header, and its columns are named "1", "2" and so on


class Row(NamedTuple):
    line: int  # where it starts
    fields: dict[str, Any]  # by column name; a row that ends early lacks the rest
    header: Header
    cells: Sequence[object] = ()  # of a CSV or xlsx row, with any that have no column

    @property
    def sheet(self) -> str | None:
        return self.header.sheet

    @property
    def overflows(self) -> bool:
        """Usually an unquoted separator has split a cell, and moved those after it."""
        width = len(self.header.names)
        return len(self.cells) > width and any(self.cells[width:])


class BadRow(NamedTuple):
    line: int
    reason: str
    sheet: str | None = None


class BadFile(TingchaoError):
    """The rest of a file cannot be read. The message names neither the file nor its content."""


class Vocabulary:
    """The column names that a reader looks for, matched in any letter case, width and spacing."""

    def __init__(self, names: Iterable[str]) -> None:
        self._spellings = frozenset(names)
        self._names = {_squeezed(name): name for name in sorted(self._spellings)}

    def __contains__(self, cell: object) -> bool:
        return isinstance(cell, str) and len(cell) < 200 and _squeezed(cell) in self._names

    def spell(self, cells: Iterable[object]) -> tuple[str, ...]:
        """Known names as the reader spells them, others as they are. Of two alike, the first counts."""
        written = [str(cell).strip() for cell in cells]
        exact = set(written)
        names: dict[str, None] = {}
        for position, cell in enumerate(written, start=1):
            name = self._names.get(_squeezed(cell), cell)
            name = cell if cell in self._spellings or name in exact else name
            names[f"{name} ({position})" if name in names else name] = None
        return tuple(names)


def _squeezed(name: str) -> str:
    return _WORD_BREAKS.sub("", unicodedata.normalize("NFKC", name).strip().casefold())
