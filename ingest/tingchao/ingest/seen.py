"""Which keys an import has met, remembered in flat memory."""

import sqlite3
from collections.abc import Iterable


class SeenKeys:
    def __init__(self) -> None:
        # With no name, SQLite spills to a temporary file that vanishes with the process.
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE seen (key TEXT PRIMARY KEY) WITHOUT ROWID")

    def add(self, keys: Iterable[str]) -> list[str]:
        """Returns those that are met for the first time."""
        insert = "INSERT OR IGNORE INTO seen VALUES (?)"
        return [key for key in keys if self._database.execute(insert, (key,)).rowcount]

    def close(self) -> None:
        self._database.close()
