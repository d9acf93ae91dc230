"""`dashboard`, `report` and `reviews`: what an analyst looks at."""

import gc
import threading
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tingchao.cli import dashboard_users
from tingchao.cli.filters import with_filters
from tingchao.cli.terminal import AsJson, destination, print_json, print_table, remark
from tingchao.core.errors import TingchaoError

if TYPE_CHECKING:
    from tingchao.cli.wiring import Installation
    from tingchao.core.filter import Filter
    from tingchao.core.receipt import Receipt
    from tingchao.dashboard.backend import Backend

commands = typer.Typer()
review_commands = typer.Typer(no_args_is_help=True, help="The labels that analysts gave in the dashboard.")
commands.add_typer(review_commands, name="reviews")
commands.add_typer(dashboard_users.commands, name="users")

RunOption = Annotated[str, typer.Option(help="A replay's name.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", dir_okay=False, help="By default, standard output.")
]


@commands.command()
def dashboard(
    host: Annotated[str | None, typer.Option(help="By default 127.0.0.1. Any other needs users.")] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="By default 8080.")] = None,
) -> None:
    """Serve the dashboard and the API, and nothing else."""
    from tingchao.cli.roles import run_roles
    from tingchao.cli.wiring import Installation

    with Installation() as installation:
        run_roles(installation, partial(dashboard_until, installation, host=host, port=port))


def dashboard_until(
    installation: "Installation",
    stop: threading.Event,
    *,
    host: str | None = None,
    port: int | None = None,
    demo: bool = False,
) -> None:
    """A role: serves the pages, /api/v1, /healthz and /metrics."""
    from tingchao.cli.alerts_rules import seed_rules
    from tingchao.dashboard.server import serve

    chosen = {name: value for name, value in (("host", host), ("port", port)) if value not in (None, "")}
    settings = installation.settings.dashboard.model_copy(update=chosen)
    seed_rules(installation)
    gc.freeze()  # or every full collection walks all the loaded libraries, and holds up a page
    serve(open_backend(installation, demo), settings, stop, lambda url: remark(f"Dashboard: {url}"))


@commands.command()
@with_filters
def report(
    language: Annotated[Literal["en", "zh"], typer.Option(case_sensitive=False)] = "en",
    moment: Annotated[str | None, typer.Option(help="Compare stance before and after this time.")] = None,
    run: RunOption = "live",
    output: Output = None,
    *,
    where: "Filter",
) -> None:
    """Write one self-contained HTML report on a topic and period."""
    from tingchao.cli.wiring import Installation
    from tingchao.dashboard.queries.scope import AroundMoment, scope_of
    from tingchao.dashboard.report import write_report

    view = AroundMoment.model_validate(dict(where.but(run=run)) | {"moment": moment})
    with Installation() as installation:
        backend = _backend_with_posts(installation, view.where)
        html = write_report(backend, scope_of(backend, view.where), language, view.moment)
    with destination(output) as file:
        file.write(html.encode())
    if output:
        remark(f"Wrote the report to {output}")


@review_commands.command("export")
def export_reviews(output: Output = None) -> None:
    """Write all reviews as training data, in JSON Lines."""
    import orjson

    from tingchao.cli.wiring import Installation
    from tingchao.core.reviews import training_rows

    with Installation() as installation, destination(output) as file:
        file.writelines(orjson.dumps(row) + b"\n" for row in training_rows(installation.store))


@review_commands.command("accuracy")
@with_filters
def show_accuracy(run: RunOption = "live", as_json: AsJson = False, *, where: "Filter") -> None:
    """Show what the reviewed random sample says of the model."""
    from tingchao.cli.wiring import Installation
    from tingchao.dashboard.language import percent
    from tingchao.dashboard.queries.review import accuracy

    with Installation() as installation:
        found = accuracy(_backend_with_posts(installation, where.but(run=run)), where.but(run=run))
    if as_json:
        return print_json(found)
    estimates = {"precision": found.precision, "recall": found.recall, "corrected share": found.corrected}
    remark(f"{found.reviewed:,} posts reviewed at random. The model flags {percent(found.flagged.value)}.")
    return print_table(
        ("", "estimate", "95% interval"),
        (
            (name, percent(e.value), f"{percent(e.low)} – {percent(e.high)}")
            for name, e in estimates.items()
            if e
        ),
    )


def open_backend(installation: "Installation", demo: bool = False) -> "Backend":
    from tingchao.alerts.hindsight import StoredHindsight
    from tingchao.dashboard.backend import Backend

    return Backend(installation.store, StoredHindsight(installation.store), _Intake(installation), demo)


def _backend_with_posts(installation: "Installation", where: "Filter") -> "Backend":
    from tingchao.core.runs import require_run

    require_run(installation.store.state, where.run)
    installation.store.refresh()
    if not installation.store.span(where):
        raise TingchaoError("No stored post matches. Check the filters, or see `tingchao status`.")
    return open_backend(installation)


class _Intake:
    def __init__(self, installation: "Installation") -> None:
        self._installation = installation
        self._importing = threading.Lock()  # two imports would only share the cores, and double the memory

    def import_file(self, path: Path, topic: str | None) -> "Receipt":
        from tingchao.cli.importing import import_options, import_paths

        with self._importing:
            return import_paths(self._installation, [path], import_options(topic=topic))

    def accept_posts(self, rows: Sequence[Any]) -> "Receipt":
        from tingchao.cli.crawl import accept_posts

        return accept_posts(self._installation, rows)
