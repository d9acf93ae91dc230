"""Named runs: replays, kept apart from live data."""

from pydantic import BaseModel, ValidationError

from tingchao.core.claims import findings, verdicts
from tingchao.core.clock import Moment, now
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter, RunName
from tingchao.core.incident import incidents
from tingchao.core.record import LIVE
from tingchao.core.reviews import reviews
from tingchao.core.state import Shelf, State
from tingchao.core.store import Store


class Run(BaseModel):
    name: RunName
    started_at: Moment
    finished_at: Moment | None = None  # None while it runs, or if it was interrupted
    posts: int = 0
    incidents: int = 0  # those that would have paged


def runs(state: State) -> Shelf[Run]:
    """By name. Live data has no entry."""
    return Shelf(state, "runs", Run)


def begin_run(state: State, name: str) -> None:
    """Start a run, or take one up again."""
    if name == LIVE:
        raise TingchaoError(f"A replay cannot be named {LIVE!r}: that is the live data. Choose another name.")
    try:
        runs(state).put(name, Run(name=name, started_at=now()))
    except ValidationError:
        raise TingchaoError(
            f"{name!r} cannot name a run. Use up to 64 letters, digits, dots and dashes."
        ) from None


def finish_run(state: State, name: str, posts: int, pages: int) -> None:
    ending = {"finished_at": now(), "posts": posts, "incidents": pages}
    runs(state).update(name, lambda run: (run or Run(name=name, started_at=now())).model_copy(update=ending))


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
    incidents(store.state).remove_all(f"{name}/")
    if verdicts(store.state).remove_all(f"{name}/"):
        findings(store.state).remove_all()
    for shelf in (reviews(store.state, "person"), reviews(store.state, "model")):
        for key, review in shelf.all().items():
            if review.run == name and not store.get([key]):  # the review of a live post is still of use
                shelf.remove(key)
    runs(store.state).remove(name)  # last, so that an interrupted deletion can be repeated
    return posts
