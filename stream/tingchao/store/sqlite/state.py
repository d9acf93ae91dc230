"""Shared state as rows of JSON."""

import secrets
from collections.abc import Mapping

import orjson

from tingchao.core.state import Document
from tingchao.store.sqlite.database import Database, json_array, replace_rows

_NAMED = "documents WHERE collection = ? AND name = ?"
# No UTF-8 text holds the byte FF, so it sorts after every name with the prefix.
_PREFIXED = "documents WHERE collection = ? AND name >= ? AND name < ? || x'ff'"


class SqliteState:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self, collection: str, name: str) -> Document | None:
        with self._database.reading() as connection:
            row = connection.execute(f"SELECT body, revision FROM {_NAMED}", (collection, name)).fetchone()
        return Document(*row) if row else None

    def read_all(self, collection: str, prefix: str = "") -> dict[str, str]:
        with self._database.reading() as connection:
            pairs = json_array(connection, "json_array(name, body)", _PREFIXED, (collection, prefix, prefix))
        return dict(sorted(orjson.loads(pairs)))

    def write(self, collection: str, bodies: Mapping[str, str]) -> None:
        if bodies:
            revision = secrets.token_hex(8)
            with self._database.writing() as connection:
                rows = ((collection, name, body, revision) for name, body in bodies.items())
                replace_rows(connection, "documents", rows)

    def swap(self, collection: str, name: str, body: str, revision: str | None) -> bool:
        with self._database.writing() as connection:
            row = connection.execute(f"SELECT revision FROM {_NAMED}", (collection, name)).fetchone()
            if (row[0] if row else None) != revision:
                return False
            replace_rows(connection, "documents", [(collection, name, body, secrets.token_hex(8))])
        return True

    def remove(self, collection: str, name: str) -> bool:
        with self._database.writing() as connection:
            return connection.execute(f"DELETE FROM {_NAMED}", (collection, name)).rowcount > 0

    def remove_all(self, collection: str, prefix: str = "") -> int:
        with self._database.writing() as connection:
            removed = connection.execute(f"DELETE FROM {_PREFIXED}", (collection, prefix, prefix)).rowcount
        if removed:
            self._database.empty_journal()
        return removed
