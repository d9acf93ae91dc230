"""`report` and `reviews`."""

from pathlib import Path
from typing import Annotated, Literal

import orjson
import typer

from tingchao.app.backend import backend_with_posts
from tingchao.app.installation import Installation
from tingchao.cli.filters import with_filters
from tingchao.cli.terminal import AsJson, destination, print_json, print_table, remark
from tingchao.core.filter import Filter
from tingchao.core.reviews import training_rows
from tingchao.dashboard.language import percent
from tingchao.dashboard.queries.review import accuracy
from tingchao.dashboard.queries.scope import AroundMoment, scope_of
from tingchao.dashboard.report import write_report

commands = typer.Typer()
review_commands = typer.Typer(no_args_is_help=True, help="The labels that analysts gave in the dashboard.")
commands.add_typer(review_commands, name="reviews")

RunOption = Annotated[str, typer.Option(help="A replay's name.")]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", dir_okay=False, help="By default, standard output.")
]


@commands.command()
@with_filters
def report(
    language: Annotated[Literal["en", "zh"], typer.Option(case_sensitive=False)] = "en",
    moment: Annotated[str | None, typer.Option(help="Compare stance before and after this time.")] = None,
    run: RunOption = "live",
    output: Output = None,
    *,
    where: Filter,
) -> None:
    """Write one self-contained HTML report on a topic and period."""
    view = AroundMoment.model_validate(dict(where.but(run=run)) | {"moment": moment})
    with Installation() as installation:
        backend = backend_with_posts(installation, view.where)
        html = write_report(backend, scope_of(backend, view.where), language, view.moment)
    with destination(output) as file:
        file.write(html.encode())
    if output:
        remark(f"Wrote the report to {output}")


@review_commands.command("export")
def export_reviews(output: Output = None) -> None:
    """Write all reviews as training data, in JSON Lines."""
    with Installation() as installation, destination(output) as file:
        file.writelines(orjson.dumps(row) + b"\n" for row in training_rows(installation.store))


@review_commands.command("accuracy")
@with_filters
def show_accuracy(run: RunOption = "live", as_json: AsJson = False, *, where: Filter) -> None:
    """Show what the reviewed random sample says of the model."""
    with Installation() as installation:
        found = accuracy(backend_with_posts(installation, where.but(run=run)), where.but(run=run))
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
