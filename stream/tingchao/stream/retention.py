"""Removing posts: on request, or once they are older than the operator wants to keep."""

from tingchao.core.claims import forget_orphans
from tingchao.core.filter import Filter
from tingchao.core.record import LIVE
from tingchao.core.runs import runs
from tingchao.core.store import Store


def erase(store: Store, where: Filter) -> int:
    """Remove the matching posts and their verdicts, from live data and every replay. Returns how many."""
    store.refresh()
    erased = 0
    for run in (LIVE, *runs(store.state).all()):
        erased += store.delete(where.but(run=run))
        forget_orphans(store, run)
    return erased
