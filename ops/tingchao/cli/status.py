"""`status`: what is stored, what waits, and what needs a look."""

from collections.abc import Iterator
from typing import Any

import typer

from tingchao.app.installation import Installation
from tingchao.app.status import gather_status
from tingchao.cli.terminal import AsJson, print_json, print_table

commands = typer.Typer()


@commands.command()
def status(as_json: AsJson = False) -> None:
    """Show stored posts, lag, source health and open incidents."""
    with Installation() as installation:
        facts = gather_status(installation)
    if as_json:
        print_json(facts)
    else:
        print_table(("", ""), _describe(facts))


def _describe(facts: dict[str, Any]) -> Iterator[tuple[str, str]]:
    yield "Home", facts["home"]
    yield "Runs on", f"{facts['log']} log, {facts['store']} store"
    if facts["total"]:
        period = f"{facts['first']:%Y-%m-%d %H:%M} to {facts['last']:%Y-%m-%d %H:%M} Beijing time"
        yield "Posts", f"{facts['total']:,}, of which {facts['scored']:,} scored, from {period}"
    else:
        yield "Posts", "none yet: add some with `tingchao import FILE`"
    yield "Waiting", ", ".join(f"{count:,} {lane}" for lane, count in facts["lag"].items())
    yield "Watching", ", ".join(facts["topics"]) or "no topics"
    if facts["rescoring"] is not None:
        yield "Rescoring", f"{facts['rescoring']:.0%} done. It goes on while `run` or `worker` is running"
    for reason in facts["idle_rules"].values():
        yield "Rule", reason
    for source in facts["sources"]:
        yield "Source", ": ".join(filter(None, (source["name"], source["condition"], source["cause"])))
    for incident in facts["incidents"]:
        yield "Incident", "{id}: {rule} on {group}, {status}".format_map(incident)
