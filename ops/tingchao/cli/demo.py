"""`demo`: invented posts through the real models, in a home that is thrown away."""

import threading
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from tingchao.cli.roles import run_roles
from tingchao.cli.run import Port, analysis_roles
from tingchao.cli.terminal import remark

if TYPE_CHECKING:
    from tingchao.cli.demo_town import Town
    from tingchao.cli.wiring import Installation

commands = typer.Typer()

_HISTORY = timedelta(minutes=50)
_PILE_ON_AFTER = timedelta(seconds=15)
_TICK_SECONDS = 0.5


@commands.command()
def demo(port: Port = None) -> None:
    """Watch a live stream of invented posts. Needs no set-up, and keeps nothing."""
    from tempfile import TemporaryDirectory

    from tingchao.cli.alerts import alert_until
    from tingchao.cli.dashboard import dashboard_until
    from tingchao.cli.demo_town import TOPICS, Town
    from tingchao.cli.settings import Settings
    from tingchao.cli.wiring import Installation
    from tingchao.core.claims import Library
    from tingchao.core.clock import now
    from tingchao.models.factcheck.settings import ClaimSettings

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
        remark("Every post in this demo is invented. A pile-on starts within a minute. Ctrl-C stops it.")
        run_roles(
            installation,
            *analysis_roles(installation),
            partial(_relay, town, installation),
            partial(alert_until, installation, port=port),
            partial(dashboard_until, installation, port=port, demo=True),
            serve_metrics=False,
        )


def _relay(town: "Town", installation: "Installation", stop: threading.Event) -> None:
    """Plays the part of a crawler."""
    from tingchao.cli.demo_town import SOURCE
    from tingchao.core.clock import now
    from tingchao.core.health import SourceHealth, source_health

    while not stop.is_set():
        if posts := list(town.posts_until(now())):
            installation.log.append(posts)
            health = SourceHealth(
                name=SOURCE, interval_seconds=10, checked_at=now(), last_post_at=posts[-1].created_at
            )
            source_health(installation.store.state).put(SOURCE, health)
        stop.wait(_TICK_SECONDS)
