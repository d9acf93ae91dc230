"""The log in SQLite."""

import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter, ValidationError

from tingchao.core.errors import Outage, TingchaoError
from tingchao.core.log import Lane, LaneFull, lane_of
from tingchao.core.post import Post
from tingchao.core.record import LIVE
from tingchao.core.sqlite_files import DAMAGED, empty_journal, error_code, is_intact
from tingchao.stream.batching import BatchLimits, tokens_of

SCHEMA_VERSION = 2
CAPACITY = 1_000_000  # posts a lane

_POST = TypeAdapter(Post)
# Version 2 only added a table, so this script also upgrades version 1, in one transaction.
_SCHEMA = f"""
BEGIN IMMEDIATE;
-- Positions are never reused, so a late acknowledgement cannot remove a newer post.
CREATE TABLE IF NOT EXISTS lanes (lane TEXT PRIMARY KEY, appended INTEGER NOT NULL, done INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS entries (
    lane TEXT, position INTEGER, run TEXT NOT NULL, appended_at REAL NOT NULL, post BLOB NOT NULL,
    PRIMARY KEY (lane, position)
);
-- `body` is the entry's post, kept only where the store has none to retry from.
CREATE TABLE IF NOT EXISTS dead_letters (
    lane TEXT, position INTEGER, post_key TEXT, set_aside_at REAL NOT NULL, letter TEXT NOT NULL, body BLOB,
    PRIMARY KEY (lane, position)
);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""


class QueuedPost(NamedTuple):
    position: int
    run: str
    appended_at: float
    post: Post | None  # None where the entry cannot be read


class SqliteLog:
    """Safe to share between threads and processes. An entry stays until it is acknowledged."""

    def __init__(self, path: Path, capacity: int = CAPACITY) -> None:
        self._path = path
        self.capacity = capacity
        self._lock = threading.Lock()
        _keep_private(path)
        with self._failures_explained():
            self._db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        with self.connection() as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > SCHEMA_VERSION:
                raise TingchaoError(f"{path} was written by a newer tingchao. Upgrade this one.")
            db.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON")
            if version < SCHEMA_VERSION:
                db.executescript(_SCHEMA)

    def append(self, posts: Sequence[Post], run: str = LIVE, lane: Lane | None = None) -> None:
        lane = lane or lane_of(run)
        bodies = [_POST.dump_json(post, exclude_defaults=True) for post in posts]
        with self.connection() as db:
            db.execute("BEGIN IMMEDIATE")
            appended, done = _positions(db, lane)
            if appended - done >= self.capacity:
                raise LaneFull(
                    f"{appended - done:,} posts wait on the {lane} lane. Is `tingchao run` running?"
                )
            now = time.time()
            db.executemany(
                "INSERT INTO entries VALUES (?, ?, ?, ?, ?)",
                ((lane, position, run, now, body) for position, body in enumerate(bodies, appended + 1)),
            )
            db.execute("INSERT OR REPLACE INTO lanes VALUES (?, ?, ?)", (lane, appended + len(bodies), done))

    def backlog(self, lane: Lane = "live") -> int:
        with self.connection() as db:
            appended, done = _positions(db, lane)
        return appended - done

    def next_batch(self, lane: Lane, limits: BatchLimits) -> list[QueuedPost]:
        """The oldest entries, once they fill the token budget or have waited out the deadline."""
        batch: list[QueuedPost] = []
        tokens = 0
        with self.connection() as db:
            for position, run, appended_at, body in db.execute(
                "SELECT position, run, appended_at, post FROM entries WHERE lane = ? ORDER BY position",
                (lane,),
            ):
                post = decode_post(body)
                batch.append(QueuedPost(position, run, appended_at, post))
                tokens += tokens_of(post) if post else len(body)
                if tokens >= limits.tokens:
                    return batch
        # A negative wait means that the clock was set back, which must not hold posts up.
        is_early = batch and 0 <= time.time() - batch[0].appended_at < limits.deadline_seconds
        return [] if is_early else batch

    def acknowledge(self, lane: Lane, position: int) -> None:
        """Forget every entry up to this one."""
        with self.connection() as db:
            db.execute("BEGIN IMMEDIATE")
            db.execute("DELETE FROM entries WHERE lane = ? AND position <= ?", (lane, position))
            db.execute("UPDATE lanes SET done = max(done, ?) WHERE lane = ?", (position, lane))

    def empty_journal(self) -> None:
        """Leaves on disk no copy of the posts that have been acknowledged or forgotten."""
        with self.connection() as db:
            if not empty_journal(db):
                raise Outage(f"Another program is reading {self._path}, so deleted text stays in its journal")

    def verify(self) -> None:
        """Reads the whole file. Raises `TingchaoError` if it is damaged."""
        with self.connection() as db:
            if not is_intact(db):
                raise self._damaged()

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def connection(self) -> Iterator[sqlite3.Connection]:
        """Commits a transaction that the block began, or rolls it back."""
        with self._failures_explained(), self._lock, self._db:
            yield self._db

    @contextmanager
    def _failures_explained(self) -> Iterator[None]:
        try:
            yield
        except sqlite3.OperationalError as error:
            raise Outage(f"Cannot use {self._path}: {error}") from error
        except sqlite3.DatabaseError as error:
            if error_code(error) in DAMAGED:
                raise self._damaged() from error
            raise

    def _damaged(self) -> TingchaoError:
        return TingchaoError(
            f"{self._path} is damaged. Stop tingchao, and delete that file with its -wal and -shm files. It"
            " holds only waiting posts and dead letters, so repeat any import that had not finished."
        )


def _keep_private(path: Path) -> None:
    """SQLite gives a new journal the mode of its database, but leaves an existing one as it is."""
    with suppress(OSError):  # it exists, or connecting will say what is wrong
        path.touch(mode=0o600, exist_ok=False)
    for suffix in ("", "-wal", "-shm"):
        with suppress(OSError):
            Path(f"{path}{suffix}").chmod(0o600)


def decode_post(body: bytes) -> Post | None:
    try:
        return _POST.validate_json(body)
    except ValidationError:
        return None


def _positions(db: sqlite3.Connection, lane: Lane) -> tuple[int, int]:
    row: tuple[int, int] | None = db.execute(
        "SELECT appended, done FROM lanes WHERE lane = ?", (lane,)
    ).fetchone()
    return row or (0, 0)
