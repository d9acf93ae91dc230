"""What is stored, what waits, and what needs a look."""

from typing import Any, get_args

from tingchao.app.installation import Installation
from tingchao.core.clock import now
from tingchao.core.filter import Filter
from tingchao.core.health import source_health
from tingchao.core.incident import list_incidents
from tingchao.core.log import Lane
from tingchao.core.rescoring import rescoring_progress
from tingchao.core.rules import idle_rules
from tingchao.core.topics import watched_topics


def gather_status(installation: Installation) -> dict[str, Any]:
    # The lag is read first: once it is zero, the counts below are complete.
    lag = {lane: installation.log.backlog(lane) for lane in get_args(Lane)}
    store = installation.store
    store.refresh()
    span = store.span(Filter())
    tallies = store.tally(Filter())
    sources = [health.as_of(now()) for health in source_health(store.state).all().values()]
    rescoring = rescoring_progress(store.state)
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
        "rescoring": None if rescoring.is_finished or not span else round(rescoring.share, 3),
        "idle_rules": idle_rules(store.state),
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
