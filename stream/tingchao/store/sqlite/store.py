"""The `Store` protocol on SQLite."""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from operator import itemgetter
from pathlib import Path
from sqlite3 import Connection

import numpy as np
import orjson

from tingchao.core.clock import BEIJING, in_beijing
from tingchao.core.errors import Outage
from tingchao.core.filter import Filter
from tingchao.core.post import Post
from tingchao.core.record import LIVE, Record
from tingchao.core.store import Grouping, Mark, Order, Span, Tally
from tingchao.core.text import fold
from tingchao.store.encoding import Row, decode_mark
from tingchao.store.facts import MAX_PAGE_END, changes, in_chunks, moves, revisions, wanted_labels
from tingchao.store.sqlite import blocks, queries, replies
from tingchao.store.sqlite.blocks import Block, Column, ColumnCache, Frame
from tingchao.store.sqlite.database import Database, json_array, placeholders, replace_rows
from tingchao.store.sqlite.migration import migrate
from tingchao.store.sqlite.rows import records_by_id, records_by_key, write_records, writing_times
from tingchao.store.sqlite.state import SqliteState

_HOUR = timedelta(hours=1)
_BY_TIME_AND_KEY = itemgetter(1, 0)  # of a mark's row
_STRIDE = 4096  # posts read or deleted in one transaction


class SqliteStore:
    def __init__(self, path: Path) -> None:
        self._database = Database(Path(path))
        self._columns = ColumnCache()
        self._left_blocks_stale = False
        self._revised = 0  # posts, since a block was last packed for them
        self.state = SqliteState(self._database)
        migrate(self._database, self.state)
        replies.create_index(self._database)

    def upsert(self, records: Sequence[Record], run: str = LIVE) -> int:
        if not records:
            return 0
        with self._database.writing() as connection:
            ids, stored = _look_up(connection, [record.post.key for record in records], run)
            changed = changes(stored, records)
            new = [key for key in changed if key not in ids]
            ids.update(zip(new, blocks.reserve_ids(connection, run, len(new)), strict=True))
            by_id = {ids[key]: record for key, record in changed.items()}
            _write(connection, run, by_id, dict.fromkeys(by_id, time.time()))
            blocks.pack_stale(connection, 1 + len(by_id) // blocks.BLOCK_SIZE)
            texts = [
                (ids[key], fold(record.post.text).encode())
                for key, record in changed.items()
                if key not in stored or record.post.text != stored[key].post.text
            ]
            replace_rows(connection, "texts", texts)
        self._left_blocks_stale |= len(changed) > len(new)
        return len(new)

    def revise(self, records: Sequence[Record], run: str = LIVE) -> list[Record]:
        with self._database.writing() as connection:
            ids, stored = _look_up(connection, [record.post.key for record in records], run)
            changed, outdated = revisions(stored, records)
            by_id = {ids[key]: record for key, record in changed.items()}
            _write(connection, run, by_id, writing_times(connection, list(by_id)))
            # Rescoring stays in one block for many batches, and packing after each would be wasted.
            due, self._revised = divmod(self._revised + len(by_id), blocks.BLOCK_SIZE)
            blocks.pack_stale(connection, due)
        self._left_blocks_stale |= bool(changed)
        return outdated

    def refile(self, posts: Sequence[Post], run: str = LIVE, *, news: bool = True) -> None:
        with self._database.writing() as connection:
            ids, stored = _look_up(connection, [post.key for post in posts], run)
            by_id = {ids[key]: record for key, record in moves(stored, posts).items()}
            times = dict.fromkeys(by_id, time.time()) if news else writing_times(connection, list(by_id))
            _write(connection, run, by_id, times)
        self._left_blocks_stale |= bool(by_id)

    def filed_under(self, keys: Sequence[str], run: str = LIVE) -> list[Post]:
        with self._database.reading() as connection:
            return [record.post for record in records_by_id(connection, replies.under(connection, keys, run))]

    def get(self, keys: Sequence[str], run: str = LIVE) -> dict[str, Record]:
        with self._database.reading() as connection:
            return _look_up(connection, keys, run)[1]

    def refresh(self) -> None:
        """Every query already sees every finished write."""

    def count(self, where: Filter) -> int:
        with self._select(where) as (_, matches):
            return int(np.count_nonzero(matches))

    def span(self, where: Filter) -> Span | None:
        with self._select(where) as (frame, matches):
            times = frame["at"][matches]
        if not len(times):
            return None
        return Span(
            datetime.fromtimestamp(times.min(), BEIJING), datetime.fromtimestamp(times.max(), BEIJING)
        )

    def tally(
        self,
        where: Filter,
        *,
        by: Grouping | None = None,
        every: timedelta | None = None,
        top: int | None = None,
    ) -> list[Tally]:
        with self._select(where) as (frame, matches):
            if every and every < timedelta(days=1):
                matches &= frame["timed"]
            return queries.tallies(frame, matches, by, every, top, where.taught)

    def page(
        self, where: Filter, *, order: Order = "newest", limit: int = 50, offset: int = 0
    ) -> list[Record]:
        end = min(offset + limit, MAX_PAGE_END)
        if end <= offset:
            return []
        with self._select(where) as (frame, matches):
            ids = frame["id"][queries.first_rows(frame, matches, order, end)[offset:]]
            return records_by_id(frame.connection, ids.tolist())

    def scan(self, where: Filter) -> Iterator[Record]:
        for keys in in_chunks(key for key, *_ in self._mark_rows(where)):
            found = self.get(keys, where.run)
            yield from (found[key] for key in keys if key in found)

    def marks(self, where: Filter) -> Iterator[Mark]:
        return map(decode_mark, self._mark_rows(where))

    def hours_written(self, since: datetime, run: str = LIVE) -> list[datetime]:
        after = in_beijing(since).timestamp()
        with self._frame("run = ? AND written_at >= ?", (run, after)) as frame:
            hours = queries.bucket_numbers(frame["at"][frame["written_at"] >= after], _HOUR)
        return [queries.bucket_start(hour, _HOUR) for hour in np.unique(hours).tolist()]

    def delete(self, where: Filter) -> int:
        with self._select(where) as (frame, matches):
            ids = frame["id"][matches]
        deleted = 0
        for part in in_chunks(ids.tolist(), _STRIDE):
            with self._database.writing() as connection:
                for table in ("texts", "marks", "posts"):
                    cursor = connection.execute(f"DELETE FROM {table} WHERE id IN {placeholders(part)}", part)
                deleted += cursor.rowcount
                blocks.note_deletions(connection, part)
        if deleted:
            self._database.empty_journal()
        return deleted

    def verify(self) -> None:
        self._database.verify()

    def close(self) -> None:
        # Changes all over the file outrun packing, and every later reader would pay for them.
        with suppress(Outage):
            while self._left_blocks_stale:
                with self._database.writing() as connection:
                    self._left_blocks_stale = blocks.pack_stale(connection, 4) == 4
        self._database.close()

    def _mark_rows(self, where: Filter) -> Iterator[Row]:
        with self._select(where) as (frame, matches):
            times = frame["at"][matches]
            order = times.argsort(kind="stable")
            times, ids = times[order], frame["id"][matches][order]
        # Posts of one instant stay in one part, since only their keys can order them.
        for part in np.split(ids, np.unique(times.searchsorted(times[_STRIDE::_STRIDE]))):
            with self._database.reading() as connection:
                rows = queries.read_marks(connection, part)
            yield from sorted(rows, key=_BY_TIME_AND_KEY)

    @contextmanager
    def _select(self, where: Filter) -> Iterator[tuple[Frame, Column]]:
        wanted = wanted_labels(where, self.state)
        since = where.since.timestamp() if where.since else -math.inf
        until = where.until.timestamp() if where.until else math.inf
        with self._frame("run = ? AND last >= ? AND first < ?", (where.run, since, until)) as frame:
            yield frame, queries.matching(frame, where, wanted)

    @contextmanager
    def _frame(self, condition: str, parameters: Sequence[object]) -> Iterator[Frame]:
        with self._database.reading() as connection:
            item = "json_array(number, revision, packed)"
            found = orjson.loads(json_array(connection, item, f"blocks WHERE {condition}", parameters))
            yield Frame(connection, self._columns, sorted(map(Block._make, found)))


def _look_up(
    connection: Connection, keys: Sequence[str], run: str
) -> tuple[dict[str, int], dict[str, Record]]:
    """The row ids and the records of the keys that are stored."""
    found = records_by_key(connection, keys, run).items()
    return {key: row_id for key, (row_id, _) in found}, {key: record for key, (_, record) in found}


def _write(
    connection: Connection, run: str, records: dict[int, Record], written_at: dict[int, float]
) -> None:
    write_records(connection, run, records, written_at)
    times = {row_id: record.post.created_at.timestamp() for row_id, record in records.items()}
    blocks.note_writes(connection, times, time.time())
