"""Carries topics and rules from the settings file into the store, where the dashboard also edits them."""

from collections.abc import Mapping

from pydantic import BaseModel

from tingchao.core.state import Item, Shelf, State


def seed(state: State, collection: str, shelf: Shelf[Item], configured: Mapping[str, Item]) -> None:
    """Apply what changed in the settings since they were last seen, and nothing else.

    So an edit in the dashboard lasts until someone edits the same entry in the file. An entry that
    left the file is removed, unless the dashboard has changed it since.
    """
    seeds = f"{collection}-seeds"
    seen = state.read_all(seeds)
    for name, item in configured.items():
        body = seen.pop(name, None)
        if body is None or not _describes(body, item):
            shelf.put(name, item)
            state.write(seeds, {name: item.model_dump_json()})
    for name, body in seen.items():
        if (stored := shelf.get(name)) and _describes(body, stored):
            shelf.remove(name)
        state.remove(seeds, name)


def _describes(body: str, item: BaseModel) -> bool:
    # Not compared as text: a release that adds a field must not look like an edit to the file.
    return item.model_validate_json(body) == item
