"""Records as rows of the tables `posts` and `marks`."""

from collections.abc import Iterator, Mapping, Sequence
from sqlite3 import Connection
from typing import Final

import orjson

from tingchao.core.record import Record
from tingchao.store.encoding import decode, encode
from tingchao.store.facts import certainty, fingerprint, in_chunks
from tingchao.store.sqlite.database import json_array, placeholders, replace_rows
from tingchao.store.sqlite.labels import register_labels

AMONG: Final = "id IN (SELECT value FROM json_each(?))"


def write_records(
    connection: Connection, run: str, records: Mapping[int, Record], written_at: Mapping[int, float]
) -> None:
    """Both by row id."""
    posts, marks = [], []
    labels: set[tuple[str, str]] = set()
    for row_id, record in records.items():
        post, (mark, details) = record.post, encode(record)
        facts = orjson.dumps(
            (written_at[row_id], post.precision != "day", post.likes, certainty(record), fingerprint(post.id))
        )
        posts.append((row_id, run, post.key, details.decode()))
        marks.append((row_id, facts.decode(), mark.decode()))
        if record.analysis:
            labels.update([(task, found.label) for task, found in record.analysis.predictions.items()])
    replace_rows(connection, "posts", posts)
    replace_rows(connection, "marks", marks)
    register_labels(connection, labels)


def records_by_key(connection: Connection, keys: Sequence[str], run: str) -> dict[str, tuple[int, Record]]:
    """Each with its row id."""
    return {
        record.post.key: (row_id, record)
        for chunk in in_chunks(keys)
        for row_id, record in _read(connection, f"run = ? AND key IN {placeholders(chunk)}", [run, *chunk])
    }


def records_by_id(connection: Connection, ids: list[int]) -> list[Record]:
    found = dict(_read(connection, AMONG, [orjson.dumps(ids).decode()]))
    return [found[row_id] for row_id in ids]


def writing_times(connection: Connection, ids: list[int]) -> dict[int, float]:
    """By row id."""
    found = json_array(
        connection, "printf('[%d,%s]', id, facts)", f"marks WHERE {AMONG}", [orjson.dumps(ids).decode()]
    )
    return {row_id: facts[0] for row_id, facts in orjson.loads(found)}


def _read(
    connection: Connection, condition: str, parameters: Sequence[object]
) -> Iterator[tuple[int, Record]]:
    item, source = "printf('[%d,%s,%s]', id, mark, details)", f"posts JOIN marks USING (id) WHERE {condition}"
    for row_id, mark, details in orjson.loads(json_array(connection, item, source, parameters)):
        yield row_id, decode(mark, details)
