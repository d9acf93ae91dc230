"""Sends files or stored history through the stream as a named run."""

import time
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from tingchao.alerts.replayed import record_incidents
from tingchao.app.installation import Installation
from tingchao.core.claims import Library
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter
from tingchao.core.incident import Incident
from tingchao.core.post import Post
from tingchao.core.receipt import Problem, Receipt
from tingchao.core.rules import Rule
from tingchao.core.runs import begin_run, finish_run
from tingchao.core.topics import Watchlist, watched_topics
from tingchao.ingest.importer import ImportOptions, read_posts
from tingchao.stream.batching import in_batches
from tingchao.stream.replay import matching, paced, wait_until_empty

_SECONDS_BETWEEN_LOOKS = 5  # at the incidents of a paced replay, which someone is watching
Progress = Callable[[float], None]


def replay_posts(
    installation: Installation, posts: Iterable[Post], run: str, rules: list[Rule], speed: float | None
) -> tuple[int, list[Incident]]:
    """How many posts the run holds, and its incidents. With a `speed`, the posts must come in time order."""
    store, limits = installation.store, installation.settings.batch
    begin_run(store.state, run)
    if speed:
        _send(installation, _recording_incidents(paced(posts, speed, limits), installation, run, rules), run)
    else:
        _send(installation, in_batches(posts, limits), run)
    incidents = record_incidents(store, run, rules)
    total = store.count(Filter(run=run))
    finish_run(store.state, run, total, len(incidents))
    return total, incidents


def posts_from_files(
    installation: Installation,
    paths: list[Path],
    options: ImportOptions,
    where: Filter,
    report: Callable[[Problem], None],
    progress: Progress,
) -> Iterable[Post]:
    receipt = Receipt()
    watchlist = Watchlist(watched_topics(installation.store.state).all().values())
    posts = read_posts(paths, installation.voice_key, receipt, options, report=report, progress=progress)
    first = next(posts, None)
    if first is None and receipt.rejected:
        raise TingchaoError("There is nothing to replay. Mend what is listed above, and try again.")
    return matching(chain([first] if first else [], posts), where, watchlist)


def posts_from_store(installation: Installation, where: Filter, progress: Progress) -> Iterator[Post]:
    installation.store.refresh()
    total = max(1, installation.store.count(where))
    for done, record in enumerate(installation.store.scan(where)):
        progress(done / total)
        yield record.post


def _recording_incidents(
    batches: Iterable[list[Post]], installation: Installation, run: str, rules: list[Rule]
) -> Iterator[list[Post]]:
    """Keeps the run's incidents up with its posts, so that the dashboard shows them open and close."""
    looked_at, since = time.monotonic(), None
    for batch in batches:
        yield batch
        if time.monotonic() - looked_at > _SECONDS_BETWEEN_LOOKS:
            stored = installation.store.span(Filter(run=run))
            record_incidents(installation.store, run, rules, since)
            looked_at, since = time.monotonic(), stored and stored.last


def _send(installation: Installation, batches: Iterator[list[Post]], run: str) -> None:
    """Returns once every post is stored, and its claims are checked."""
    if (first := next(batches, None)) is None:  # no posts need no model
        return
    if not installation.uses_kafka:
        for _ in installation.step.process_all(chain([first], batches), run):
            pass
        installation.finish_claims()
        return
    for batch in chain([first], batches):
        installation.log.append(batch, run)
    wait_until_empty(installation.log, "replay")
    if Library(installation.store.state).edition():
        wait_until_empty(installation.log, "claims")
