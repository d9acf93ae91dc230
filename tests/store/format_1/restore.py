"""Puts back what `make.py` saved."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

HOME, CLUSTER = (
    json.loads(Path(__file__).with_name(name).read_bytes()) for name in ("sqlite.json", "search.json")
)


def restore_home(home):
    home.mkdir()
    for name, statements in HOME["files"].items():
        with closing(sqlite3.connect(home / name)) as database:
            database.executescript("\n".join(statements))


def restore_indices(server, prefix):
    """`server` is an httpx client."""
    for kind, saved in CLUSTER["indices"].items():
        name = f"{prefix}-{kind}"
        template = saved["template"] | {"index_patterns": [name]}
        server.put(f"/_index_template/{name}", json=template).raise_for_status()
        server.put(f"/{name}").raise_for_status()
        for id, source in saved["documents"].items():
            server.put(f"/{name}/_doc/{id}", json=source).raise_for_status()
