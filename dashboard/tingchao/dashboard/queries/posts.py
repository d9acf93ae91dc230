"""Posts to read, one by one or as copy-paste waves. Nothing here carries a voice."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Final

from tingchao.core.filter import Filter
from tingchao.core.record import exported_row
from tingchao.core.store import Order
from tingchao.core.tasks import BUILT_IN
from tingchao.core.waves import find_waves
from tingchao.dashboard.backend import LEISURELY, LIVELY, Backend, shared
from tingchao.dashboard.queries.harm import is_harmful

DEEPEST: Final = 10_000  # the deepest that a store can page
WAVE_SAMPLE: Final = 1000

Row = dict[str, Any]


@dataclass
class Wave:
    text: str
    posts: int
    voices: int
    abusive: bool
    first_at: datetime
    last_at: datetime


@shared(LIVELY)
def posts(backend: Backend, where: Filter, order: Order, limit: int, offset: int = 0) -> list[Row]:
    """As `export` spells them."""
    found = backend.store.page(where, order=order, limit=min(limit, DEEPEST - offset), offset=offset)
    return [exported_row(record) for record in found]


def labels_of(post: Row) -> dict[str, str]:
    """By task, for those that the post has. Stance is not among them."""
    results = {name: post[name] for name, task in BUILT_IN.items() if not task.takes_target} | post["labels"]
    return {name: result["label"] for name, result in results.items() if result}


@shared(LEISURELY)
def waves(backend: Backend, where: Filter, limit: int) -> list[Wave]:
    """The largest among the matching posts, or among a random sample where there are more."""
    records = backend.store.page(where, order="random", limit=WAVE_SAMPLE)
    flagged = {record.post.key for record in records if is_harmful(record)}
    return [
        Wave(
            text=wave.text,
            posts=len(wave.posts),
            voices=wave.voices,
            abusive=any(post.key in flagged for post in wave.posts),
            first_at=wave.first_at,
            last_at=wave.last_at,
        )
        for wave in find_waves(record.post for record in records)[:limit]
    ]


def model_versions(backend: Backend, where: Filter) -> list[str]:
    """Of the models that scored the matching posts, as far as a random sample of them tells."""
    records = backend.store.page(where, order="random", limit=WAVE_SAMPLE)
    return sorted({record.analysis.model for record in records if record.analysis})
