"""Applies edits of topics and taught labels to stored posts and, when asked to, a new model."""

import threading
from functools import partial

from tingchao.app.installation import Installation
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter
from tingchao.core.jobs import outlast
from tingchao.core.record import LIVE
from tingchao.core.rescoring import rescoring_progress
from tingchao.stream.rescoring import Counts, Pace, Report, Reviser, Sweep

_POLL_SECONDS = 0.5


def _unreported(done: int, total: int) -> None:
    pass


def catch_up(installation: Installation, report: Report = _unreported) -> None:
    """Block until stored posts follow the topics and taught heads. Works itself unless another process does.

    `report` is given the posts that are done, and how many there are.
    """
    _catch_up(installation, _pace(installation, threading.Event()), report)


def rescore(installation: Installation, where: Filter, report: Report = _unreported) -> Counts:
    """Bring the matching posts up to the current model as well."""
    if where.run != LIVE:
        raise TingchaoError("A replay stays as it was run. Replay its posts again to see today's labels.")
    pace = _pace(installation, threading.Event())
    reviser = Reviser(installation.store, lambda: installation.analyzer, to_new_model=True)
    while True:
        with pace.turn() as is_mine:
            if is_mine:
                counts = Sweep(installation.store, reviser, pace.give_way).cover(where, report)
                break
        pace.rest(_POLL_SECONDS)
    if where == Filter():
        _catch_up(installation, pace, report)
    return counts


def rescore_until(installation: Installation, stop: threading.Event) -> None:
    """The background job. Any number may run."""
    pace = _pace(installation, stop)
    while not stop.wait(_POLL_SECONDS):
        # Trouble with the past, such as a model that will not load, must not stop the present.
        outlast(partial(_catch_up, installation, pace, _unreported), stop, passing=TingchaoError)


def _catch_up(installation: Installation, pace: Pace, report: Report) -> None:
    store = installation.store
    sweep = Sweep(store, Reviser(store, lambda: installation.analyzer), pace.give_way)
    while not (progress := rescoring_progress(store.state)).is_finished:
        with pace.turn() as is_mine:
            while is_mine and not progress.is_finished:
                pace.give_way()
                progress = sweep.advance()
                report(progress.done, progress.total)
        if not is_mine:
            report(progress.done, progress.total)
            pace.rest(_POLL_SECONDS)


def _pace(installation: Installation, stop: threading.Event) -> Pace:
    return Pace(installation.store.state, lambda: installation.log.backlog("live"), stop)
