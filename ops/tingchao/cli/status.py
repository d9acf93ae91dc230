"""`status`: what is stored, what waits, and what needs a look."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, get_args

import typer

from tingchao.cli.terminal import AsJson, print_json, print_table

if TYPE_CHECKING:
    from tingchao.cli.wiring import Installation

commands = typer.Typer()


@commands.command()
def status(as_json: AsJson = False) -> None:
    """Show stored posts, lag, source health and open incidents."""
    from tingchao.cli.wiring import Installation

    with Installation() as installation:
        facts = _gather(installation)
    if as_json:
        print_json(facts)
    else:
        print_table(("", ""), _describe(facts))


def _gather(installation: "Installation") -> dict[str, Any]:
    from tingchao.core.clock import now
    from tingchao.core.filter import Filter
    from tingchao.core.health import source_health
    from tingchao.core.incident import list_incidents
    from tingchao.core.log import Lane
    from tingchao.core.topics import watched_topics

    # The lag is read first: once it is zero, the counts below are complete.
    lag = {lane: installation.log.backlog(lane) for lane in get_args(Lane)}
    store = installation.store
    store.refresh()
    span = store.span(Filter())
    tallies = store.tally(Filter())
    sources = [health.as_of(now()) for health in source_health(store.state).all().values()]
    return {
        "home": str(installation.settings.home),
        "log": "kafka" if installation.uses_kafka else "sqlite",
        "store": "elasticsearch" if installation.settings.elasticsearch.url else "sqlite",
        "total": sum(tally.posts for tally in tallies),
        "scored": sum(tally.scored for tally in tallies),
        "first": span.first if span else None,
        "last": span.last if span else None,
        "lag": lag,
        "topics": list(watched_topics(store.state).all()),
        "sources": [
            {
                "name": source.name,
                "condition": source.condition,
                "cause": source.trouble.cause if source.trouble else None,
                "checked_at": source.checked_at,
                "last_post_at": source.last_post_at,
            }
            for source in sources
        ],
        "incidents": [
            {
                "id": incident.id,
                "rule": incident.rule,
                "group": incident.group.name,
                "status": incident.status,
            }
            for incident in list_incidents(store.state)
            if incident.would_page and not incident.resolved_at
        ],
    }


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
    for source in facts["sources"]:
        yield "Source", ": ".join(filter(None, (source["name"], source["condition"], source["cause"])))
    for incident in facts["incidents"]:
        yield "Incident", "{id}: {rule} on {group}, {status}".format_map(incident)
