"""Brings the posts of a format 1 file to format 2.

`Database` has set the old tables aside as `posts_1` and `marks_1`. Each transaction moves one block out of
them, so a migration that is killed goes on where it stopped, and several processes may run it at once.
"""

import logging
from sqlite3 import Connection

import orjson

from tingchao.core.state import State
from tingchao.core.topics import watched_topics
from tingchao.store.format_1 import Format1
from tingchao.store.sqlite import blocks
from tingchao.store.sqlite.database import Database
from tingchao.store.sqlite.rows import write_records

logger = logging.getLogger(__name__)


def migrate(database: Database, state: State) -> None:
    with database.reading() as connection:
        if not _is_unfinished(connection):
            return
        (count,) = connection.execute("SELECT count(*) FROM posts_1").fetchone()
    logger.warning("Bringing %d stored posts to format 2. If interrupted, this resumes.", count)
    format_1 = Format1(watched_topics(state).all().values())
    while _move_block(database, format_1):
        pass
    with database.writing() as connection:
        connection.execute("DROP TABLE IF EXISTS posts_1")
        connection.execute("DROP TABLE IF EXISTS marks_1")
    database.empty_journal()


def _move_block(database: Database, format_1: Format1) -> bool:
    """Whether one was left."""
    with database.reading() as connection:
        first = (
            _is_unfinished(connection)
            and connection.execute("SELECT id, run FROM posts_1 ORDER BY id LIMIT 1").fetchone()
        )
        if not first:
            return False
        number, run = first[0] // blocks.BLOCK_SIZE, first[1]
        in_block = blocks.in_block(number)
        query = f"SELECT id, record, mark FROM posts_1 JOIN marks_1 USING (id) WHERE {in_block}"
        rows = connection.execute(query).fetchall()
    # Between transactions, so that another process that is starting gets its turn at the lock.
    records = {row_id: format_1.read(record) for row_id, record, _ in rows}
    written_at = {row_id: orjson.loads(mark)[1] for row_id, _, mark in rows}
    with database.writing() as connection:
        if (
            _is_unfinished(connection)
            and connection.execute(f"DELETE FROM posts_1 WHERE {in_block}").rowcount
        ):
            connection.execute(f"DELETE FROM marks_1 WHERE {in_block}")
            write_records(connection, run, records, written_at)
            blocks.rebuild(connection, number)
    return True


def _is_unfinished(connection: Connection) -> bool:
    return connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'posts_1'").fetchone() is not None
