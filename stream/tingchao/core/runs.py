"""Named runs: replays, kept apart from live data."""

from typing import Final

from pydantic import BaseModel

from tingchao.core.clock import Moment
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter, RunName
from tingchao.core.record import LIVE
from tingchao.core.state import Shelf, State
from tingchao.core.store import Store

# Every collection that names documents `<run>/…`.
_COLLECTIONS_OF_RUNS: Final = ("incidents", "reviews", "verdicts")


class Run(BaseModel):
    name: RunName
    started_at: Moment
    finished_at: Moment | None = None  # None while it runs, or if it was interrupted
    posts: int = 0
    incidents: int = 0  # those that would have paged


def runs(state: State) -> Shelf[Run]:
    """By name. Live data has no entry."""
    return Shelf(state, "runs", Run)


def list_runs(state: State) -> list[Run]:
    """Newest first."""
    return sorted(runs(state).all().values(), key=lambda run: run.started_at, reverse=True)


def require_run(state: State, name: str) -> None:
    if name != LIVE and runs(state).get(name) is None:
        raise TingchaoError(f"There is no run named {name!r}. `tingchao runs list` shows them.")


def delete_run(store: Store, name: str) -> int:
    """Remove its posts and all that was said about them. Returns how many posts."""
    if name == LIVE:
        raise TingchaoError("Live data is not a replay. `tingchao delete` removes live posts.")
    require_run(store.state, name)
    store.refresh()
    posts = store.delete(Filter(run=name))
    for collection in _COLLECTIONS_OF_RUNS:
        store.state.remove_all(collection, f"{name}/")
    runs(store.state).remove(name)  # last, so that an interrupted deletion can be repeated
    return posts
