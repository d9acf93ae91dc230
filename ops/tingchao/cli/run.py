"""`run`: every role in one process."""

from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from tingchao.cli.roles import Role, run_roles

if TYPE_CHECKING:
    from tingchao.cli.wiring import Installation

commands = typer.Typer()

Port = Annotated[int | None, typer.Option(min=0, max=65535, help="The dashboard's port. [default: 8080]")]


@commands.command()
def run(port: Port = None) -> None:
    """Run everything in one process: crawlers, analysis, alerts and the dashboard."""
    from tingchao.cli.alerts import alert_until
    from tingchao.cli.crawl import crawl_until
    from tingchao.cli.dashboard import dashboard_until
    from tingchao.cli.wiring import Installation

    with Installation() as installation:
        run_roles(
            installation,
            *analysis_roles(installation),
            partial(crawl_until, installation),
            partial(alert_until, installation, port=port),
            partial(dashboard_until, installation, port=port),
            serve_metrics=False,  # the dashboard does
        )


def analysis_roles(installation: "Installation") -> list[Role]:
    """What a worker does: empty the log into the store, and the store of what has expired."""
    from tingchao.cli.cluster import work_until
    from tingchao.stream.retention import expire_until

    roles: list[Role] = (
        [partial(work_until, installation)] if installation.uses_kafka else _embedded_roles(installation)
    )
    if days := installation.settings.retention_days:
        roles.append(partial(expire_until, installation.store, days))
    return roles


def _embedded_roles(installation: "Installation") -> list[Role]:
    from tingchao.stream.batching import CLAIM_LIMITS
    from tingchao.stream.embedded import drain

    log = installation.embedded_log
    return [
        partial(drain, log, "live", installation.step.process, installation.settings.batch),
        partial(drain, log, "claims", installation.claim_step, CLAIM_LIMITS),
    ]
