"""An index of posts by conversation. Every batch asks it, and the columns would cost a whole pass."""

from collections.abc import Sequence
from sqlite3 import Connection
from typing import Final

import orjson

from tingchao.store.sqlite.database import Database, json_array

_KEY: Final = "json_extract(mark, '$[0]')"
# The key of the post at the top. SQLite uses the index only where a query spells both of these as here.
_TOP: Final = f"substr({_KEY}, 1, instr({_KEY}, ':')) || json_extract(mark, '$[3]')"
_IS_REPLY: Final = f"json_valid(mark) AND {_TOP} != {_KEY}"  # so that `doctor` can check a damaged file


def create_index(database: Database) -> None:
    with database.reading() as connection:
        exists = connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'replies'").fetchone()
    if not exists:
        with database.writing() as connection:
            connection.execute(f"CREATE INDEX IF NOT EXISTS replies ON marks ({_TOP}) WHERE {_IS_REPLY}")


def under(connection: Connection, keys: Sequence[str], run: str) -> list[int]:
    """Row ids."""
    source = f"""marks INDEXED BY replies CROSS JOIN posts USING (id)
        WHERE {_IS_REPLY} AND {_TOP} IN (SELECT value FROM json_each(?)) AND run = ?"""
    return list(orjson.loads(json_array(connection, "id", source, [orjson.dumps(keys).decode(), run])))
