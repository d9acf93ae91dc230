"""The driver for a single machine: a log in SQLite, and the loop that empties it."""

from tingchao.stream.embedded.dead_letters import SqliteDeadLetters
from tingchao.stream.embedded.log import SqliteLog
from tingchao.stream.embedded.loop import advance, drain

__all__ = ["SqliteDeadLetters", "SqliteLog", "advance", "drain"]
