"""Records that a driver set aside. A letter points at its record and quotes none of it."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, Protocol, TypeVar

from pydantic import BaseModel

from tingchao.core.clock import Moment
from tingchao.core.errors import BadRecord
from tingchao.core.log import Lane, Log
from tingchao.core.post import Post
from tingchao.core.store import Store


class DeadLetter(BaseModel):
    at: Moment
    lane: Lane
    partition: int  # always 0 in the embedded log
    offset: int
    reason: str
    run: str | None = None
    post: str | None = None  # its key; None where the record cannot be read
    stored: bool = False  # the post is counted, and lacks only what this lane adds

    @property
    def place(self) -> str:
        return f"{self.lane}/{self.partition}/{self.offset}"


Letter = TypeVar("Letter", bound=DeadLetter)


class Retried(NamedTuple):
    resent: int
    unreadable: int  # these letters stay
    gone: int  # the post was deleted, or its record has left the log


class DeadLetters(Protocol):
    def add(self, letters: Sequence[DeadLetter]) -> None:
        """Block until they are durable. Repeatable."""

    def count(self) -> int: ...

    def all(self) -> Sequence[DeadLetter]:
        """Oldest first."""

    def clear(self) -> int: ...

    def retry(self, store: Store) -> Retried:
        """Put the posts back on their lanes. One that fails again gets a new letter."""


def resend(
    letters: Sequence[Letter], store: Store, log: Log, fetch: Callable[[Letter], tuple[str, Post] | None]
) -> tuple[Retried, list[Letter]]:
    """Append the letters' posts to their lanes. Returns the counts, and the letters that stay.

    `fetch` gives the run and post of a record that was never stored, or raises `BadRecord`.
    """
    due: dict[tuple[str, Lane], list[Post]] = {}
    unreadable = []
    for letter in letters:
        try:
            if found := _from_store(letter, store) if letter.stored else fetch(letter):
                due.setdefault((found[0], letter.lane), []).append(found[1])
        except BadRecord:
            unreadable.append(letter)
    for (run, lane), posts in due.items():
        log.append(posts, run, lane)
    resent = sum(map(len, due.values()))
    return Retried(resent, len(unreadable), len(letters) - resent - len(unreadable)), unreadable


def _from_store(letter: DeadLetter, store: Store) -> tuple[str, Post] | None:
    """Not from the log, so that a post which was deleted since stays deleted."""
    if letter.run and letter.post and (record := store.get([letter.post], letter.run).get(letter.post)):
        return letter.run, record.post
    return None
