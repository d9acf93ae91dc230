"""What processes share besides posts: topics, incidents, cursors, leases and the like."""

from collections.abc import Callable, Mapping
from datetime import timedelta
from typing import Generic, NamedTuple, Protocol, TypeVar

from pydantic import BaseModel

from tingchao.core.clock import Clock, Moment, now


class Document(NamedTuple):
    body: str  # JSON
    revision: str  # changes with every write


class State(Protocol):
    """JSON documents by collection and name. Reads see every finished write."""

    def read(self, collection: str, name: str) -> Document | None: ...

    def read_all(self, collection: str, prefix: str = "") -> dict[str, str]:
        """The bodies of the documents whose names start with `prefix`, ordered by name."""

    def write(self, collection: str, bodies: Mapping[str, str]) -> None: ...

    def swap(self, collection: str, name: str, body: str, revision: str | None) -> bool:
        """Write only if the document still has that revision or, for None, does not exist."""

    def remove(self, collection: str, name: str) -> bool: ...

    def remove_all(self, collection: str, prefix: str = "") -> int: ...


Item = TypeVar("Item", bound=BaseModel)


class Shelf(Generic[Item]):
    """One collection, read and written as models. What belongs to a run is named `<run>/…`."""

    def __init__(self, state: State, collection: str, model: type[Item]) -> None:
        self._state = state
        self._collection = collection
        self._model = model

    def get(self, name: str) -> Item | None:
        document = self._state.read(self._collection, name)
        return self._model.model_validate_json(document.body) if document else None

    def all(self, prefix: str = "") -> dict[str, Item]:
        bodies = self._state.read_all(self._collection, prefix)
        return {name: self._model.model_validate_json(body) for name, body in bodies.items()}

    def put(self, name: str, item: Item) -> None:
        self.put_all({name: item})

    def put_all(self, items: Mapping[str, Item]) -> None:
        self._state.write(self._collection, {name: item.model_dump_json() for name, item in items.items()})

    def add(self, name: str, item: Item) -> bool:
        """Store the item unless the name is taken. Of several processes, exactly one succeeds."""
        return self._state.swap(self._collection, name, item.model_dump_json(), None)

    def update(self, name: str, change: Callable[[Item | None], Item]) -> Item:
        """Apply `change` atomically. It runs again whenever another process wrote in between."""
        while True:
            document = self._state.read(self._collection, name)
            current = self._model.model_validate_json(document.body) if document else None
            changed = change(current)
            revision = document.revision if document else None
            if changed == current or self._state.swap(
                self._collection, name, changed.model_dump_json(), revision
            ):
                return changed

    def remove(self, name: str) -> bool:
        return self._state.remove(self._collection, name)

    def remove_all(self, prefix: str = "") -> int:
        return self._state.remove_all(self._collection, prefix)


class Lease(BaseModel):
    holder: str
    until: Moment


def hold_lease(state: State, name: str, holder: str, duration: timedelta, clock: Clock = now) -> bool:
    """Take or extend the right to do a job that only one process may do. A zero duration gives it up."""

    def claim(lease: Lease | None) -> Lease:
        if lease and lease.holder != holder and lease.until > clock():
            return lease
        return Lease(holder=holder, until=clock() + duration)

    return Shelf(state, "leases", Lease).update(name, claim).holder == holder
