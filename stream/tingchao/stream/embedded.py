"""The driver for a single machine: a log in SQLite, and the loop that empties it."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

from tingchao.core.errors import BadRecord, Outage, TingchaoError
from tingchao.core.log import Lane, lane_of
from tingchao.core.post import Post
from tingchao.core.record import LIVE
from tingchao.stream import metrics
from tingchao.stream.batching import BatchLimits, tokens_of

logger = logging.getLogger(__name__)

SCHEMA_VERSION = 1
CAPACITY = 1_000_000  # posts a lane

_POLL_SECONDS = 0.025
_RETRY_SECONDS = 2.0
_POST = TypeAdapter(Post)
_SCHEMA = f"""
BEGIN IMMEDIATE;
-- Positions are never reused, so a late acknowledgement cannot remove a newer post.
CREATE TABLE IF NOT EXISTS lanes (lane TEXT PRIMARY KEY, appended INTEGER NOT NULL, done INTEGER NOT NULL);
CREATE TABLE IF NOT EXISTS entries (
    lane TEXT, position INTEGER, run TEXT NOT NULL, appended_at REAL NOT NULL, post BLOB NOT NULL,
    PRIMARY KEY (lane, position)
);
PRAGMA user_version = {SCHEMA_VERSION};
COMMIT;
"""


class QueuedPost(NamedTuple):
    position: int
    run: str
    appended_at: float
    post: Post


class SqliteLog:
    """Safe to share between threads and processes. An entry stays until it is acknowledged."""

    def __init__(self, path: Path, capacity: int = CAPACITY) -> None:
        self._path = path
        self._capacity = capacity
        self._lock = threading.Lock()
        self._db = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        with self._connection() as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > SCHEMA_VERSION:
                raise TingchaoError(f"{path} was written by a newer tingchao. Upgrade this one.")
            db.executescript("PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON")
            if version == 0:
                db.executescript(_SCHEMA)

    def append(self, posts: Sequence[Post], run: str = LIVE, lane: Lane | None = None) -> None:
        lane = lane or lane_of(run)
        bodies = [_POST.dump_json(post, exclude_defaults=True) for post in posts]
        with self._connection() as db:
            db.execute("BEGIN IMMEDIATE")
            appended, done = _positions(db, lane)
            if appended - done >= self._capacity:
                raise Outage(f"{appended - done:,} posts wait on the {lane} lane. Is `tingchao run` running?")
            now = time.time()
            db.executemany(
                "INSERT INTO entries VALUES (?, ?, ?, ?, ?)",
                ((lane, position, run, now, body) for position, body in enumerate(bodies, appended + 1)),
            )
            db.execute("INSERT OR REPLACE INTO lanes VALUES (?, ?, ?)", (lane, appended + len(bodies), done))

    def backlog(self, lane: Lane = "live") -> int:
        with self._connection() as db:
            appended, done = _positions(db, lane)
        return appended - done

    def next_batch(self, lane: Lane, limits: BatchLimits) -> list[QueuedPost]:
        """The oldest entries, once they fill the token budget or have waited out the deadline."""
        batch: list[QueuedPost] = []
        tokens = 0
        with self._connection() as db:
            for position, run, appended_at, body in db.execute(
                "SELECT position, run, appended_at, post FROM entries WHERE lane = ? ORDER BY position",
                (lane,),
            ):
                batch.append(QueuedPost(position, run, appended_at, _POST.validate_json(body)))
                tokens += tokens_of(batch[-1].post)
                if tokens >= limits.tokens:
                    return batch
        # A negative wait means that the clock was set back, which must not hold posts up.
        is_early = batch and 0 <= time.time() - batch[0].appended_at < limits.deadline_seconds
        return [] if is_early else batch

    def acknowledge(self, lane: Lane, position: int) -> None:
        """Forget every entry up to this one."""
        with self._connection() as db:
            db.execute("BEGIN IMMEDIATE")
            db.execute("DELETE FROM entries WHERE lane = ? AND position <= ?", (lane, position))
            db.execute("UPDATE lanes SET done = max(done, ?) WHERE lane = ?", (position, lane))

    def close(self) -> None:
        with self._lock:
            self._db.close()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        """Commits a transaction that the block began, or rolls it back."""
        try:
            with self._lock, self._db:
                yield self._db
        except sqlite3.OperationalError as error:
            raise Outage(f"Cannot use {self._path}: {error}") from error


def _positions(db: sqlite3.Connection, lane: Lane) -> tuple[int, int]:
    row: tuple[int, int] | None = db.execute(
        "SELECT appended, done FROM lanes WHERE lane = ?", (lane,)
    ).fetchone()
    return row or (0, 0)


Process = Callable[[Sequence[Post], str], object]


def advance(log: SqliteLog, lane: Lane, process: Process, limits: BatchLimits) -> int:
    """Process the next batch, if one is due, and only then acknowledge it. Returns its size."""
    batch = log.next_batch(lane, limits)
    if batch:
        for run, entries in groupby(batch, key=lambda entry: entry.run):
            _process_or_drop(process, [entry.post for entry in entries], run)
        log.acknowledge(lane, batch[-1].position)
        if lane == "live":
            metrics.LATENCY.observe(time.time() - batch[0].appended_at)
    return len(batch)


def _process_or_drop(process: Process, posts: list[Post], run: str) -> None:
    """A post that no store can hold must not stop the lane again at every start."""
    try:
        process(posts, run)
    except BadRecord as error:
        if len(posts) == 1:
            metrics.REJECTS.labels("store").inc()
            logger.error("Post %s cannot be stored: %s", posts[0].key, error)
        else:
            for post in posts:
                _process_or_drop(process, [post], run)


def drain(log: SqliteLog, lane: Lane, process: Process, limits: BatchLimits, stop: threading.Event) -> None:
    """Keep a lane empty until told to stop. Waits out an outage; any other failure is raised."""
    while not stop.is_set():
        try:
            metrics.LAG.labels(lane).set(log.backlog(lane))
            if not advance(log, lane, process, limits):
                stop.wait(_POLL_SECONDS)
        except Outage as outage:
            logger.warning("%s Trying again.", outage)
            stop.wait(_RETRY_SECONDS)
