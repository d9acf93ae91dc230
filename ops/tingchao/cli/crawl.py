"""`crawl`: live sources into the log."""

import threading
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any

import typer

from tingchao.app.crawling import (
    NO_SOURCES,
    crawl_until,
    poll_each,
    sources_named,
)
from tingchao.app.installation import Installation
from tingchao.app.supervisor import supervise
from tingchao.cli.terminal import AsJson, print_json, print_table, remark
from tingchao.core.errors import TingchaoError
from tingchao.ingest.sources.poll_state import resume as resume_source
from tingchao.ingest.sources.settings import SourceSettings

commands = typer.Typer()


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
    with Installation() as installation:
        sources = sources_named(installation, names or ())
        if resume:
            _resume(installation, sources)
        if once:
            _poll_once(installation, sources, as_json)
        elif not resume:
            if not sources:
                remark(NO_SOURCES)
            # With no source it idles: a container that exits would only be started again.
            supervise(installation, partial(crawl_until, installation, sources=sources), threading.Event.wait)


def _resume(installation: Installation, sources: Sequence[SourceSettings]) -> None:
    for source in sources:
        resume_source(installation.store.state, source.name)
        remark(f"{source.name} will be polled again.")


def _poll_once(installation: Installation, sources: Sequence[SourceSettings], as_json: bool) -> None:
    if not sources:
        raise TingchaoError(NO_SOURCES)
    rows: list[dict[str, Any]] = []
    supervise(
        installation, lambda stop: rows.extend(poll_each(installation, sources, stop)), serve_metrics=False
    )
    if as_json:
        print_json({"sources": rows})
    else:
        print_table(
            ("Source", "Posts", "Rejected", "Condition", "Cause"), (list(row.values()) for row in rows)
        )
    if blind := [row["name"] for row in rows if row["condition"] == "blind"]:
        raise TingchaoError(f"Cannot read {', '.join(blind)}. Mend the cause that is listed, and try again.")
