"""`replay`: past posts through the stream as a named run."""

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tingchao.cli import replay_runs
from tingchao.cli.alerts import short_time
from tingchao.cli.alerts_rules import RulesFile, rules_in_use
from tingchao.cli.filters import with_filters
from tingchao.cli.importing import ColumnMap, CrawledAt, import_options, report_problem
from tingchao.cli.terminal import AsJson, print_json, print_table, progress_bar

if TYPE_CHECKING:
    from tingchao.cli.wiring import Installation
    from tingchao.core.filter import Filter
    from tingchao.core.post import Post
    from tingchao.core.rules import Rule
    from tingchao.ingest.importer import ImportOptions

commands = typer.Typer()
commands.add_typer(replay_runs.runs, name="runs")

_SECONDS_BETWEEN_LOOKS = 5  # at the incidents of a paced replay, which someone is watching

Progress = Callable[[float], None]


@commands.command()
@with_filters
def replay(
    run: Annotated[str, typer.Option(metavar="NAME", help="Keeps the results apart. Repeat it to resume.")],
    paths: Annotated[
        list[Path] | None, typer.Argument(help="Files or folders. Stored posts, if none.")
    ] = None,
    speed: Annotated[
        float | None, typer.Option(min=0.001, help="So many times the original pace. [default: full speed]")
    ] = None,
    file: RulesFile = None,
    crawled_at: CrawledAt = None,
    column_map: ColumnMap = None,
    as_json: AsJson = False,
    *,
    where: "Filter",
) -> None:
    """Send files or stored history through the stream, apart from live data and paging no one."""
    from tingchao.alerts.replayed import record_incidents
    from tingchao.cli.wiring import Installation
    from tingchao.core.filter import Filter
    from tingchao.core.runs import begin_run, finish_run
    from tingchao.stream.batching import in_batches
    from tingchao.stream.replay import paced

    options = import_options(crawled_at, column_map=column_map)
    with Installation() as installation, progress_bar() as bar:
        task = bar.add_task("Replaying", total=1)

        def progress(done: float) -> None:
            bar.update(task, completed=done)

        store, limits, rules = (
            installation.store,
            installation.settings.batch,
            rules_in_use(installation, file),
        )
        if paths:
            posts = _from_files(installation, paths, options, where, progress)
            posts = sorted(posts, key=lambda post: post.created_at) if speed else posts
        else:
            posts = _from_store(installation, where, progress)
        begin_run(store.state, run)
        if speed:
            _send(installation, _watched(paced(posts, speed, limits), installation, run, rules), run)
        else:
            _send(installation, in_batches(posts, limits), run)
        incidents = record_incidents(store, run, rules)
        total = store.count(Filter(run=run))
        finish_run(store.state, run, total, len(incidents))
    if as_json:
        print_json({"posts": total, "incidents": [incident.summary() for incident in incidents]})
        return
    print(f"The run {run} holds {total:,} posts. Incidents that would have paged: {len(incidents)}.")
    if incidents:
        print_table(
            ("id", "rule", "group", "opened", "resolved", "peak"),
            (
                (
                    i.id,
                    i.rule,
                    i.group.name,
                    short_time(i.opened_at),
                    short_time(i.resolved_at),
                    i.peak.describe(),
                )
                for i in incidents
            ),
        )


def _from_files(
    installation: "Installation",
    paths: list[Path],
    options: "ImportOptions",
    where: "Filter",
    progress: Progress,
) -> Iterable["Post"]:
    from itertools import chain

    from tingchao.core.errors import TingchaoError
    from tingchao.core.receipt import Receipt
    from tingchao.core.topics import Watchlist, watched_topics
    from tingchao.ingest.importer import read_posts
    from tingchao.stream.replay import matching

    receipt = Receipt()
    watchlist = Watchlist(watched_topics(installation.store.state).all().values())
    posts = read_posts(
        paths, installation.voice_key, receipt, options, report=report_problem, progress=progress
    )
    first = next(posts, None)
    if first is None and receipt.rejected:
        raise TingchaoError("There is nothing to replay. Mend what is listed above, and try again.")
    return matching(chain([first] if first else [], posts), where, watchlist)


def _from_store(installation: "Installation", where: "Filter", progress: Progress) -> Iterator["Post"]:
    installation.store.refresh()
    total = max(1, installation.store.count(where))
    for done, record in enumerate(installation.store.scan(where)):
        progress(done / total)
        yield record.post


def _watched(
    batches: Iterable[list["Post"]], installation: "Installation", run: str, rules: list["Rule"]
) -> Iterator[list["Post"]]:
    """Keeps the run's incidents up with its posts, so that the dashboard shows them open and close."""
    from tingchao.alerts.replayed import record_incidents
    from tingchao.core.filter import Filter

    looked_at, since = time.monotonic(), None
    for batch in batches:
        yield batch
        if time.monotonic() - looked_at > _SECONDS_BETWEEN_LOOKS:
            stored = installation.store.span(Filter(run=run))
            record_incidents(installation.store, run, rules, since)
            looked_at, since = time.monotonic(), stored and stored.last


def _send(installation: "Installation", batches: Iterator[list["Post"]], run: str) -> None:
    """Returns once every post is stored, and its claims are checked."""
    from itertools import chain

    from tingchao.core.claims import Library
    from tingchao.stream.replay import wait_until_empty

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
