"""The embedded store: one SQLite file."""

from tingchao.store.sqlite.store import SqliteStore

__all__ = ["SqliteStore"]
