"""Whether the live sources can see."""

from dataclasses import dataclass
from datetime import datetime

from tingchao.core.health import Condition, Stretch, source_health
from tingchao.dashboard.backend import LIVELY, Backend, shared


@dataclass
class SourceStatus:
    name: str
    condition: Condition
    cause: str | None
    checked_at: datetime
    last_post_at: datetime | None
    stretches: tuple[Stretch, ...]


@shared(LIVELY)
def sources(backend: Backend) -> list[SourceStatus]:
    reported = source_health(backend.store.state).all().values()
    return [
        SourceStatus(
            name=health.name,
            condition=health.condition,
            cause=health.trouble.cause if health.trouble else None,
            checked_at=health.checked_at,
            last_post_at=health.last_post_at,
            stretches=health.stretches,
        )
        for health in (health.as_of(backend.clock()) for health in reported)
    ]
