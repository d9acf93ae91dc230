"""`crawl`: live sources into the log."""

import logging
import math
import threading
from collections.abc import Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tingchao.cli.terminal import AsJson, print_json, print_table, remark

if TYPE_CHECKING:
    from tingchao.cli.wiring import Installation
    from tingchao.core.receipt import Receipt
    from tingchao.ingest.sources.crawler import Crawler
    from tingchao.ingest.sources.settings import SourceSettings

logger = logging.getLogger(__name__)

commands = typer.Typer()

_NO_SOURCES = "No source is set up. Add a [[sources]] table to tingchao.toml."
_STORE_RETRY_SECONDS = 5.0


@commands.command()
def crawl(
    names: Annotated[
        list[str] | None, typer.Argument(metavar="SOURCE", help="Only these sources, by name.")
    ] = None,
    once: Annotated[bool, typer.Option("--once", help="Poll each source now, report, and exit.")] = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Let sources that stopped at a block or captcha go on, and exit.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Poll the live sources in the settings, and queue their posts for analysis."""
    from tingchao.cli.roles import run_roles
    from tingchao.cli.wiring import Installation

    with Installation() as installation:
        sources = _chosen(installation, names or ())
        if resume:
            _resume(installation, sources)
        if once:
            _poll_once(installation, sources, as_json)
        elif not resume:
            if not sources:
                remark(_NO_SOURCES)
            # With no source it idles: a container that exits would only be started again.
            run_roles(installation, partial(crawl_until, installation, sources=sources), threading.Event.wait)


def crawl_until(
    installation: "Installation", stop: threading.Event, sources: "Sequence[SourceSettings] | None" = None
) -> None:
    """Poll the sources, all by default, until `stop` is set. With none, it returns at once."""
    from tingchao.core.errors import Outage

    sources = installation.settings.sources if sources is None else sources
    while not stop.is_set():
        try:
            crawlers = _crawlers(installation, sources, stop)
        except Outage as outage:
            logger.warning("%s Trying again.", outage)
            stop.wait(_STORE_RETRY_SECONDS)
            continue
        if crawlers:
            from tingchao.ingest.sources.schedule import keep_crawling

            logger.info("Crawling %s", ", ".join(source.name for source in sources))
            keep_crawling(crawlers, stop)
        return


def accept_posts(installation: "Installation", rows: Iterable[object]) -> "Receipt":
    """Take in decoded JSON rows, in any layout that `import` knows. Returns once they are durable."""
    from tingchao.ingest.door import Door
    from tingchao.ingest.sources.pushed import accept_rows

    return accept_rows(rows, Door(installation.voice_key), installation.store, installation.log)


def _chosen(installation: "Installation", names: Sequence[str]) -> "list[SourceSettings]":
    from tingchao.core.errors import TingchaoError

    by_name = {source.name: source for source in installation.settings.sources}
    if unknown := set(names) - by_name.keys():
        known = f"The settings have {', '.join(by_name)}." if by_name else _NO_SOURCES
        raise TingchaoError(f"There is no source {min(unknown)!r}. {known}")
    return [source for name, source in by_name.items() if not names or name in names]


def _crawlers(
    installation: "Installation", sources: "Sequence[SourceSettings]", stop: threading.Event
) -> "list[Crawler]":
    from tingchao.ingest.sources.reporting import forget_other_sources

    state = installation.store.state
    if installation.seeds_store or sources:
        forget_other_sources(state, {source.name for source in installation.settings.sources})
    if not sources:
        return []
    from tingchao.ingest.sources.crawler import Crawler

    return [Crawler(source, state, installation.log, installation.voice_key, stop) for source in sources]


def _resume(installation: "Installation", sources: "Sequence[SourceSettings]") -> None:
    from tingchao.ingest.sources.standing import resume

    for source in sources:
        resume(installation.store.state, source.name)
        remark(f"{source.name} will be polled again.")


def _poll_once(installation: "Installation", sources: "Sequence[SourceSettings]", as_json: bool) -> None:
    from tingchao.cli.roles import run_roles
    from tingchao.core.errors import TingchaoError

    if not sources:
        raise TingchaoError(_NO_SOURCES)
    rows: list[dict[str, Any]] = []
    run_roles(
        installation, lambda stop: rows.extend(_polled(installation, sources, stop)), serve_metrics=False
    )
    if as_json:
        print_json({"sources": rows})
    else:
        print_table(
            ("Source", "Posts", "Rejected", "Condition", "Cause"), (list(row.values()) for row in rows)
        )
    if blind := [row["name"] for row in rows if row["condition"] == "blind"]:
        raise TingchaoError(f"Cannot read {', '.join(blind)}. Mend the cause that is listed, and try again.")


def _polled(
    installation: "Installation", sources: "Sequence[SourceSettings]", stop: threading.Event
) -> list[dict[str, Any]]:
    from concurrent.futures import ThreadPoolExecutor

    from tingchao.core.health import source_health

    def poll(crawler: "Crawler") -> dict[str, Any]:
        haul = crawler.poll(early_seconds=math.inf)
        health = source_health(installation.store.state).get(crawler.settings.name)
        cause = health.trouble.cause if health and health.trouble else None
        return {
            "name": crawler.settings.name,
            "posts": haul.posts if haul else 0,
            "rejected": haul.rejected if haul else 0,
            "condition": health.condition if health else "ok",
            "cause": cause or (None if haul else "another process is polling it"),
        }

    with ThreadPoolExecutor(len(sources)) as pool:
        return list(pool.map(poll, _crawlers(installation, sources, stop)))
