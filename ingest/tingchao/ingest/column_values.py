"""What a column's first values say of it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from typing import Final

from tingchao.core.clock import BEIJING
from tingchao.core.errors import BadRecord
from tingchao.ingest.counts import read_count
from tingchao.ingest.ids import is_row_number
from tingchao.ingest.times import AmbiguousDate, read_time

_ANY_CRAWL_TIME: Final = datetime(2024, 6, 1, tzinfo=BEIJING)
_ID = re.compile(r"[\x21-\x7e]{1,64}")
_SPELLED_DAY = re.compile(r"\d[-/.年]\d\d?[-/.月]\d|\d月\d\d?日|\d:\d\d.*\d{4}|\d(?:分钟|小时|天)前")
_CLOCK = re.compile(r"(?:[上下]午 ?)?\d\d?:\d\d(?::\d\d)?(?: ?[AaPp][Mm])?")
_WORDS = re.compile(r"[\u3400-\u9fff]|[A-Za-z]+ ")
_WORDS_OF_PROSE = 5
_PATH_DEPTH = 4


def cell_at(fields: Mapping[str, object], column: str) -> object:
    """The cell in a column, or at a dotted path such as `data.images.0.url`. None if there is none."""
    if column in fields:
        return fields[column]
    value: object = fields
    for step in column.split("."):
        if isinstance(value, list) and step.isdecimal():
            value = dict(enumerate(value)).get(int(step))
        else:
            value = value.get(step) if isinstance(value, Mapping) else None
    return value


def paths_in(fields: Mapping[str, object], depth: int = _PATH_DEPTH) -> Iterator[str]:
    """The columns of a row, with those inside a nested record as dotted paths."""
    for name, value in fields.items():
        if isinstance(value, Mapping) and value and depth > 1:
            yield from (f"{name}.{path}" for path in paths_in(value, depth - 1))
        else:
            yield name


def is_date(cell: object) -> bool:
    try:
        read_time(cell, _ANY_CRAWL_TIME)
    except BadRecord as error:
        return isinstance(error, AmbiguousDate)
    return True


def is_clock(cell: object) -> bool:
    """Whether it is a time of day with no date, which a spreadsheet keeps as a fraction of a day."""
    return 0 <= cell < 1 if isinstance(cell, int | float) else _CLOCK.fullmatch(str(cell)) is not None


class Sample:
    """The first rows of a table. A column with no values there passes every test of its kind."""

    def __init__(self, rows: Sequence[Mapping[str, object]] = ()) -> None:
        self.rows = rows

    def values(self, column: str) -> list[object]:
        return [cell for row in self.rows if (cell := cell_at(row, column)) not in (None, "")]

    def is_empty(self, column: str) -> bool:
        return bool(self.rows) and not self.values(column)

    def mostly(self, column: str, test: Callable[[object], object]) -> bool:
        values = self.values(column)
        return 2 * sum(bool(test(value)) for value in values) > len(values) or not values

    def fits(self, column: str, field: str) -> bool:
        """Whether the values are of the kind that the field holds."""
        if field in ("id", "parent_id", "conversation", "repost_of"):
            return self.mostly(column, lambda cell: _ID.fullmatch(str(cell)))
        if field in ("likes", "reposts", "comments"):  # pages show a bare 赞 for none
            return self.is_blank_or_any(column, lambda cell: read_count(cell) is not None)
        if field in ("created_at", "crawled_at"):
            return self.is_blank_or_any(column, is_date)
        if field == "text":
            return self.mostly(column, lambda cell: isinstance(cell, str) and read_count(cell) is None)
        return True

    def is_blank_or_any(self, column: str, test: Callable[[object], object]) -> bool:
        values = self.values(column)
        return not values or any(map(test, values))

    def addresses(self, columns: Sequence[str]) -> list[str]:
        """The cells that are web addresses, such as those of posts, pictures and avatars."""
        cells = (row.get(column) for row in self.rows for column in columns)
        return [
            cell for cell in cells if isinstance(cell, str) and cell.startswith("http") and cell.isascii()
        ]

    def counts_rows(self, column: str) -> bool:
        return bool(self.values(column)) and self.mostly(column, is_row_number)

    def is_shared(self, column: str, by: str) -> bool:
        """Whether most rows share their value with a row that differs in the column `by`."""
        groups: defaultdict[str, list[str]] = defaultdict(list)
        for row in self.rows:
            cell = cell_at(row, column)
            if cell not in (None, "") and "E+" not in str(cell).upper():  # rounding makes any ids alike
                groups[str(cell)].append(str(cell_at(row, by)))
        return 2 * sum(len(group) for group in groups.values() if len(set(group)) > 1) > len(self.rows)

    def only_dates(self, columns: Iterable[str]) -> str | None:
        """The one column of dates. Bare numbers do not count: a uid would pass for epoch seconds."""

        def is_spelled_date(cell: object) -> bool:
            text = cell if isinstance(cell, str) and len(cell) < 40 else ""
            return isinstance(cell, date) or (bool(_SPELLED_DAY.search(text)) and is_date(cell))

        dated = [name for name in columns if self.values(name) and self.mostly(name, is_spelled_date)]
        return dated[0] if len(dated) == 1 else None

    def only_prose(self, columns: Iterable[str]) -> str | None:
        """The one column of sentences, or one that is far longer than any other."""
        lengths = {name: self._mean_words(name) for name in columns}
        longest = max(lengths, key=lengths.__getitem__, default=None)
        if longest is None or (length := lengths.pop(longest)) < _WORDS_OF_PROSE:
            return None
        return longest if length > 2 * max(lengths.values(), default=0) else None

    def _mean_words(self, column: str) -> float:
        texts = {cell[:500] for cell in self.values(column) if isinstance(cell, str) and not is_date(cell)}
        return sum(len(_WORDS.findall(text)) for text in texts) / max(len(self.rows), 1)
