"""Dead letters in a table of the embedded log."""

from collections.abc import Iterable, Sequence
from datetime import datetime

from tingchao.core.errors import BadRecord
from tingchao.core.post import Post
from tingchao.core.store import Store
from tingchao.stream.dead_letters import DeadLetter, Retried, resend
from tingchao.stream.embedded.log import SqliteLog, decode_post


class SqliteDeadLetters:
    """Holds as many as a lane does, and beyond that forgets the oldest."""

    def __init__(self, log: SqliteLog) -> None:
        self._log = log

    def add(self, letters: Sequence[DeadLetter]) -> None:
        """Call it before their entries are acknowledged: it copies each post that the store lacks."""
        with self._log.connection() as db:
            db.execute("BEGIN IMMEDIATE")
            db.executemany(
                "INSERT OR REPLACE INTO dead_letters SELECT lane, position, ?, ?, ?, iif(?, NULL, post) "
                "FROM entries WHERE lane = ? AND position = ?",
                (
                    (it.post, it.at.timestamp(), it.model_dump_json(), it.stored, it.lane, it.offset)
                    for it in letters
                ),
            )
            db.execute(
                "DELETE FROM dead_letters WHERE rowid <= (SELECT max(rowid) FROM dead_letters) - ?",
                (self._log.capacity,),
            )

    def count(self) -> int:
        with self._log.connection() as db:
            return int(db.execute("SELECT count(*) FROM dead_letters").fetchone()[0])

    def all(self) -> list[DeadLetter]:
        with self._log.connection() as db:
            rows = db.execute("SELECT letter FROM dead_letters ORDER BY rowid").fetchall()
        return [DeadLetter.model_validate_json(letter) for (letter,) in rows]

    def clear(self) -> int:
        return self._remove("true", [()])

    def retry(self, store: Store) -> Retried:
        letters = self.all()
        retried, unreadable = resend(letters, store, self._log, self._fetch)
        kept = {letter.place for letter in unreadable}
        self._remove(
            "lane = ? AND position = ?", [(it.lane, it.offset) for it in letters if it.place not in kept]
        )
        return retried

    def forget_posts(self, keys: Iterable[str]) -> None:
        self._remove("post_key = ?", [(key,) for key in keys])

    def forget_before(self, moment: datetime) -> None:
        self._remove("set_aside_at < ?", [(moment.timestamp(),)])

    def _fetch(self, letter: DeadLetter) -> tuple[str, Post] | None:
        with self._log.connection() as db:
            row = db.execute(
                "SELECT body FROM dead_letters WHERE lane = ? AND position = ?", (letter.lane, letter.offset)
            ).fetchone()
        if row is None:
            return None
        if not (letter.run and (post := decode_post(row[0]))):
            raise BadRecord(letter.reason)
        return letter.run, post

    def _remove(self, condition: str, values: Sequence[tuple[object, ...]]) -> int:
        with self._log.connection() as db:
            db.execute("BEGIN IMMEDIATE")
            return db.executemany(f"DELETE FROM dead_letters WHERE {condition}", values).rowcount
