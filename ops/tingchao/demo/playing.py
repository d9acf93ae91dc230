"""Runs the whole product on the town's posts, in a home that is thrown away."""

import threading
from collections.abc import Callable
from datetime import timedelta
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tingchao.app.installation import Installation
from tingchao.app.jobs import monitoring_jobs
from tingchao.app.settings import Settings
from tingchao.app.supervisor import supervise
from tingchao.core.claims import Library
from tingchao.core.clock import now
from tingchao.core.health import SourceHealth, source_health
from tingchao.demo.town import SOURCE, TOPICS, Town
from tingchao.models.factcheck.settings import ClaimSettings

_HISTORY = timedelta(minutes=50)
_PILE_ON_AFTER = timedelta(seconds=15)
_TICK_SECONDS = 0.5


def play_demo(announce: Callable[[str], None], port: int | None) -> None:
    """Block until a signal. `announce` is given the dashboard's URL."""
    no_download = ClaimSettings(neural=False)
    with (
        TemporaryDirectory(prefix="tingchao-demo-") as home,
        # The defaults alone: invented posts must never reach the user's own servers or notifiers.
        Installation(
            Settings.model_construct(home=Path(home), topics=TOPICS, claims=no_download)
        ) as installation,
    ):
        town = Town(installation.voice_key, since=now() - _HISTORY, pile_on_at=now() + _PILE_ON_AFTER)
        Library(installation.store.state).add(town.evidence)
        installation.teacher.teach_stance(town.stance_examples)
        jobs = monitoring_jobs(installation, announce, port, demo=True)
        supervise(installation, *jobs, partial(_relay, town, installation), serve_metrics=False)


def _relay(town: Town, installation: Installation, stop: threading.Event) -> None:
    """Plays the part of a crawler."""
    while not stop.is_set():
        if posts := list(town.posts_until(now())):
            installation.log.append(posts)
            health = SourceHealth(
                name=SOURCE, interval_seconds=10, checked_at=now(), last_post_at=posts[-1].created_at
            )
            source_health(installation.store.state).put(SOURCE, health)
        stop.wait(_TICK_SECONDS)
