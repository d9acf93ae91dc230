"""`export` and `delete`: taking posts out."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from tingchao.app.installation import Installation
from tingchao.app.removal import delete_posts
from tingchao.cli.filters import with_filters
from tingchao.cli.terminal import AsJson, destination, print_json, remark
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter
from tingchao.core.runs import require_run
from tingchao.dashboard.export import write_export

commands = typer.Typer()

_FORMATS: dict[str, Literal["csv", "xlsx"]] = {".csv": "csv", ".xlsx": "xlsx"}


@commands.command()
@with_filters
def export(
    file_format: Annotated[
        Literal["jsonl", "csv", "xlsx"] | None,
        typer.Option("--format", case_sensitive=False, help="By default the file's ending, or jsonl."),
    ] = None,
    run: Annotated[str, typer.Option(help="A replay's name.")] = "live",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", dir_okay=False, help="By default, standard output.")
    ] = None,
    *,
    where: Filter,
) -> None:
    """Write stored posts and their results, oldest first."""
    chosen = file_format or _FORMATS.get(output.suffix.lower() if output else "", "jsonl")
    if chosen == "xlsx" and not output and sys.stdout.isatty():
        raise TingchaoError("A workbook cannot be shown in a terminal. Name a file with -o.")
    with Installation() as installation:
        require_run(installation.store.state, run)
        installation.store.refresh()
        with destination(output) as file:
            written = write_export(installation.store, where.but(run=run), chosen, file)
    if output:
        remark(f"Wrote {written:,} posts to {output}")


@commands.command()
def delete(
    ids: Annotated[list[str], typer.Argument(help="Post ids, as `export` gives them.")],
    platform: Annotated[str, typer.Option(help="The platform of these posts.")] = "weibo",
    as_json: AsJson = False,
) -> None:
    """Remove posts for good, from live data and from every replay."""
    with Installation() as installation:
        deleted = delete_posts(installation, platform, ids)
    if as_json:
        print_json({"deleted": deleted})
    else:
        print(f"Deleted {deleted:,} posts")
