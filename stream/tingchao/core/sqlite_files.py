"""What the store and the embedded log both do with their SQLite files."""

import sqlite3
import time
from typing import Final

DAMAGED: Final = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)

_CHECKPOINT_WAIT_SECONDS = 10


def error_code(error: sqlite3.Error) -> int:
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def is_intact(connection: sqlite3.Connection) -> bool:
    """Reads every page, where a query finds only the damage that it happens to touch."""
    return connection.execute("PRAGMA integrity_check(1)").fetchall() == [("ok",)]


def empty_journal(connection: sqlite3.Connection) -> bool:
    """The write-ahead log keeps old copies of pages, deleted text included. False if it is held open."""
    deadline = time.monotonic() + _CHECKPOINT_WAIT_SECONDS
    # SQLite waits for readers and writers by itself, but not for another process's checkpoint.
    while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()[0][0]:
        if time.monotonic() > deadline:
            return False
        time.sleep(0.01)
    return True
