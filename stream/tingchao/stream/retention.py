"""Removing posts: on request, or once they are older than the operator wants to keep."""

import logging
import threading
from datetime import timedelta

from tingchao.core.claims import forget_orphans
from tingchao.core.clock import now
from tingchao.core.errors import Outage
from tingchao.core.filter import Filter
from tingchao.core.record import LIVE
from tingchao.core.runs import runs
from tingchao.core.store import Store

logger = logging.getLogger(__name__)

_SWEEP_SECONDS = 3600


def erase(store: Store, where: Filter) -> int:
    """Remove the matching posts and their verdicts, from live data and every replay. Returns how many."""
    store.refresh()
    erased = 0
    for run in (LIVE, *runs(store.state).all()):
        erased += store.delete(where.but(run=run))
        forget_orphans(store, run)
    return erased


def expire_until(store: Store, days: int, stop: threading.Event) -> None:
    """Erase what was posted more than `days` ago, now and every hour. Any number of processes may."""
    while not stop.is_set():
        try:
            if erased := erase(store, Filter(until=now() - timedelta(days=days))):
                logger.info("Removed %d posts older than %d days", erased, days)
        except Outage as outage:
            logger.warning("Old posts stay until the next sweep: %s", outage)
        stop.wait(_SWEEP_SECONDS)
