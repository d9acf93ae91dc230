"""The SQLite file: its schema, its transactions, and what its failures mean."""

import logging
import sqlite3
import threading
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Final

from tingchao.core.errors import Outage, TingchaoError
from tingchao.core.sqlite_files import DAMAGED, empty_journal, error_code, is_intact
from tingchao.store.facts import in_chunks

logger = logging.getLogger(__name__)

SCHEMA_VERSION: Final = 2
LOCK_WAIT_SECONDS = 60.0

_RECORD_TABLES: Final = (
    """CREATE TABLE posts (
        id INTEGER PRIMARY KEY,  -- block number * BLOCK_SIZE + slot; never used twice
        run TEXT NOT NULL,
        key TEXT NOT NULL,
        details TEXT NOT NULL,  -- JSON: what the mark leaves out
        UNIQUE (run, key)
    )""",
    # Apart from `posts`, so that rules and searches read no more bytes than they need.
    """CREATE TABLE marks (
        id INTEGER PRIMARY KEY,
        facts TEXT NOT NULL,  -- JSON: what the columns need besides the mark
        mark TEXT NOT NULL  -- JSON
    )""",
    """CREATE TABLE labels (
        task TEXT NOT NULL, label TEXT NOT NULL, code INTEGER NOT NULL, PRIMARY KEY (task, label)
    )""",
)
_SCHEMA: Final = (
    *_RECORD_TABLES,
    "CREATE TABLE texts (id INTEGER PRIMARY KEY, folded BLOB NOT NULL)",
    """CREATE TABLE blocks (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        run TEXT NOT NULL,
        filled INTEGER NOT NULL DEFAULT 0,  -- slots handed out
        first REAL,  -- no post of the block is older
        last REAL,  -- or newer
        revision INTEGER NOT NULL DEFAULT 0,
        written_at REAL,
        packed INTEGER NOT NULL DEFAULT 0  -- whether `columns` holds this revision
    )""",
    "CREATE INDEX unpacked_blocks ON blocks (run, filled) WHERE NOT packed",
    """CREATE TABLE columns (
        block INTEGER NOT NULL, name TEXT NOT NULL, data BLOB NOT NULL, PRIMARY KEY (block, name)
    )""",
    """CREATE TABLE documents (
        collection TEXT NOT NULL,
        name TEXT NOT NULL,
        body TEXT NOT NULL,
        revision TEXT NOT NULL,
        PRIMARY KEY (collection, name)
    )""",
)
# By the version found. The posts of version 1 are then moved by `migration.migrate`.
_UPGRADES: Final = {
    0: _SCHEMA,
    1: ("ALTER TABLE posts RENAME TO posts_1", "ALTER TABLE marks RENAME TO marks_1", *_RECORD_TABLES),
}

_SETTINGS: Final = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;  -- a write is acknowledged to the log as soon as it returns
    PRAGMA secure_delete = ON;
    PRAGMA temp_store = MEMORY;
    PRAGMA wal_autocheckpoint = 4000;
    PRAGMA journal_size_limit = 67108864;
"""

_PASSING: Final = (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_PROTOCOL)
_UNUSABLE: Final = (sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY)
_JSON_COLUMNS: Final = (("posts", "details"), ("marks", "facts"), ("marks", "mark"), ("documents", "body"))


class Database:
    """Lends connections to threads. Readers see a snapshot and never wait for the one writer."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._idle: list[sqlite3.Connection] = []
        self._write_lock = threading.Lock()  # SQLite's own waiting is by sleeping and trying again
        with suppress(OSError):  # it exists, or connecting will say what is wrong
            path.touch(mode=0o600, exist_ok=False)
        self._prepare()

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._connection() as connection, connection:
            connection.execute("BEGIN")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """All or nothing, and on disk by the end of the block."""
        with self._write_lock, self._connection() as connection, connection:
            connection.execute("BEGIN IMMEDIATE")
            yield connection

    def empty_journal(self) -> None:
        with self._write_lock, self._connection() as connection:
            if not empty_journal(connection):
                logger.warning(
                    "Another program is reading %s, so deleted text stays in its journal", self._path
                )

    def verify(self) -> None:
        """Reads the whole file. Raises `TingchaoError` if it is damaged."""
        # SQLite checks its own structure, and has no checksums for the values within it.
        garbled = " UNION ALL ".join(
            f"SELECT 1 FROM {table} WHERE NOT json_valid(CAST({column} AS TEXT))"
            for table, column in _JSON_COLUMNS
        )
        with self.reading() as connection:
            if not is_intact(connection) or connection.execute(f"{garbled} LIMIT 1").fetchall():
                raise self._damaged()

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _prepare(self) -> None:
        with self.reading() as connection:
            version = _version(connection)
        if version > SCHEMA_VERSION:
            self.close()
            raise TingchaoError(
                f"{self._path} was written by a newer tingchao (schema {version}; this one reads"
                f" {SCHEMA_VERSION}). Upgrade tingchao."
            )
        if version < SCHEMA_VERSION:
            with self.writing() as connection:
                if _version(connection) == version:  # another process may have been quicker
                    for statement in (*_UPGRADES[version], f"PRAGMA user_version = {SCHEMA_VERSION}"):
                        connection.execute(statement)

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            try:
                yield connection
            finally:
                self._idle.append(connection)
        except sqlite3.Error as error:
            if error_code(error) in _PASSING:
                raise Outage(
                    f"{self._path} is not available: {error}. Check for a full disk, or another program"
                    " that holds the file."
                ) from error
            if error_code(error) in _UNUSABLE:
                raise TingchaoError(
                    f"{self._path} cannot be used: {error}. Check its permissions."
                ) from error
            if error_code(error) in DAMAGED:
                raise self._damaged() from error
            raise

    def _damaged(self) -> TingchaoError:
        return TingchaoError(
            f"{self._path} is damaged. Stop tingchao, and move that file away with its -wal and -shm files."
            " Then restore a backup, or import your files again."
        )

    def _connect(self) -> sqlite3.Connection:
        deadline = time.monotonic() + LOCK_WAIT_SECONDS
        while True:
            connection = sqlite3.connect(
                self._path, LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
            )
            try:
                connection.executescript(_SETTINGS)
                return connection
            except sqlite3.Error as error:
                connection.close()
                # Of two processes that switch a new file to WAL together, one is refused without waiting.
                if error_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
            time.sleep(0.01)


def placeholders(values: Sequence[object]) -> str:
    return f"({','.join('?' * len(values))})"


def replace_rows(connection: sqlite3.Connection, table: str, rows: Iterable[Sequence[object]]) -> None:
    """Many rows a statement: `executemany` waits for the interpreter lock again after every row."""
    for chunk in in_chunks(rows):
        values = ",".join([placeholders(chunk[0])] * len(chunk))
        connection.execute(f"REPLACE INTO {table} VALUES {values}", list(chain.from_iterable(chunk)))


def json_array(
    connection: sqlite3.Connection, item: str, source: str, parameters: Sequence[object] = ()
) -> str:
    """`SELECT item FROM source`, where each item is JSON, as one array in any order and in one step."""
    (joined,) = connection.execute(f"SELECT group_concat({item}) FROM {source}", parameters).fetchone()
    return f"[{joined or ''}]"


def _version(connection: sqlite3.Connection) -> int:
    return int(connection.execute("PRAGMA user_version").fetchone()[0])
