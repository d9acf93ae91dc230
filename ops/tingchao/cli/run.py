"""`run`, `worker` and `dashboard`: the commands that go on until they are stopped."""

from typing import Annotated

import typer

from tingchao.app.installation import Installation
from tingchao.app.jobs import all_jobs, analysis_jobs, dashboard_jobs
from tingchao.app.supervisor import supervise
from tingchao.cli.terminal import announce_dashboard

commands = typer.Typer()

Port = Annotated[int | None, typer.Option(min=0, max=65535, help="The dashboard's port. [default: 8080]")]


@commands.command()
def run(port: Port = None) -> None:
    """Run everything in one process: crawlers, analysis, alerts and the dashboard."""
    with Installation() as installation:
        # The dashboard serves the metrics.
        supervise(installation, *all_jobs(installation, announce_dashboard, port), serve_metrics=False)


@commands.command()
def dashboard(
    host: Annotated[str | None, typer.Option(help="By default 127.0.0.1. Any other needs users.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="By default 8080.")] = None,
) -> None:
    """Serve the dashboard and the API, and nothing else."""
    with Installation() as installation:
        supervise(installation, *dashboard_jobs(installation, announce_dashboard, host, port))


@commands.command()
def worker() -> None:
    """Analyse and store the posts that wait in the log. On Kafka, start more to go faster."""
    with Installation() as installation:
        supervise(installation, *analysis_jobs(installation))
