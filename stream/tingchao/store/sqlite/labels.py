"""The numbers that stand for labels in columns. Each task counts its own from 1, and 0 is no label.

A label keeps its number for good, so saved columns stay true when a task is taught again.
"""

from collections.abc import Set
from sqlite3 import Connection

import orjson

from tingchao.store.sqlite.database import json_array

Codes = dict[str, dict[str, int]]  # by task and label


def label_codes(connection: Connection) -> Codes:
    codes: Codes = {}
    for task, code, label in sorted(
        orjson.loads(json_array(connection, "json_array(task, code, label)", "labels"))
    ):
        codes.setdefault(task, {})[label] = code
    return codes


def register_labels(connection: Connection, labels: Set[tuple[str, str]]) -> None:
    """Give a number to each pair of task and label that has none."""
    known = label_codes(connection)
    connection.executemany(
        "INSERT INTO labels SELECT :task, :label, count(*) + 1 FROM labels WHERE task = :task",
        [{"task": task, "label": label} for task, label in labels if label not in known.get(task, ())],
    )
