"""A file's rows, with a look at those still to come."""

from collections import deque
from collections.abc import Iterator
from typing import Final

from tingchao.ingest.column_values import Sample
from tingchao.ingest.tables import BadFile, BadRow, Header, Row

ROWS_SAMPLED: Final = 200

Entry = Row | BadRow | Header


class Lookahead:
    def __init__(self, entries: Iterator[Entry]) -> None:
        self._entries = entries
        self._ahead: deque[Entry] = deque()
        self._damage: BadFile | None = None  # met while looking ahead, and raised in its turn

    def __iter__(self) -> Iterator[Entry]:
        for entry in self._entries:
            yield entry
            while self._ahead:
                yield self._ahead.popleft()
        if self._damage:
            raise self._damage

    def sample_from(self, row: Row) -> Sample:
        """The row that was just given, and the next ones of its table."""
        try:
            while len(self._ahead) < ROWS_SAMPLED and (entry := next(self._entries, None)):
                self._ahead.append(entry)
        except BadFile as damage:
            self._damage = damage
        later = (entry for entry in self._ahead if isinstance(entry, Row))
        table = table_of(row.header)
        return Sample([row.fields, *(other.fields for other in later if table_of(other.header) == table)])


def table_of(header: Header) -> tuple[str | None, tuple[str, ...]]:
    """The same for a header that a crawler has written again further down."""
    return header.sheet, header.names
