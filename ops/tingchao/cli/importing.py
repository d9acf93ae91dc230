"""`import`: files into the store."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from tingchao.app.importing import import_options, import_paths
from tingchao.app.installation import Installation
from tingchao.cli.terminal import AsJson, print_json, progress_bar, remark
from tingchao.core.errors import TingchaoError
from tingchao.core.platforms import PLATFORMS
from tingchao.core.receipt import Problem, TableReading
from tingchao.ingest.importer import Notice

commands = typer.Typer()

CrawledAt = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="When the files were crawled, for dates such as 5分钟前 and 01-02."),
]
ColumnMap = Annotated[
    list[str] | None,
    typer.Option(
        "--map",
        metavar="FIELD=COLUMN",
        help="A field's column, by name, position or path: text=留言, text=3.",
    ),
]
Platform = Annotated[
    str | None, typer.Option(metavar="NAME", help=f"For files that do not show it: {', '.join(PLATFORMS)}.")
]


@commands.command("import")
def import_files(
    paths: Annotated[list[Path], typer.Argument(help="CSV, JSON, JSON Lines or Excel files, or folders.")],
    crawled_at: CrawledAt = None,
    topic: Annotated[str | None, typer.Option(help="A topic to give every post.")] = None,
    column_map: ColumnMap = None,
    platform: Platform = None,
    conversation: Annotated[
        str | None, typer.Option(metavar="ID", help="The post commented on, where a file does not say.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="How to read 01/02/2026, if no date shows it.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="For files not in Unicode, GBK or Big5.")] = None,
    as_json: AsJson = False,
) -> None:
    """Read posts from crawlers' exports or any table, score them and store them."""
    options = import_options(crawled_at, topic, column_map, conversation, date_order, encoding, platform)
    unread: list[str] = []

    def report(problem: Problem) -> None:
        report_problem(problem)
        if problem.line is None and not isinstance(problem, Notice) and Path(problem.file) in paths:
            unread.append(problem.file)

    with Installation() as installation, progress_bar() as bar:
        task = bar.add_task("Importing", total=1)
        receipt = import_paths(
            installation,
            paths,
            options,
            report=report,
            progress=lambda done: bar.update(task, completed=done),
        )
    if as_json:
        print_json(receipt.model_dump(mode="json"))
    else:
        for table in receipt.tables:
            remark(_described(table))
        print(
            f"Read {receipt.read:,} rows: {receipt.accepted:,} accepted, {receipt.duplicates:,} duplicates, "
            f"{receipt.rejected:,} rejected, {receipt.skipped:,} skipped."
        )
    if not receipt.accepted + receipt.duplicates:
        if not receipt.problems:
            raise TingchaoError("Nothing was imported: the files hold profiles or headers, and no posts.")
        raise TingchaoError("Nothing was imported. Mend what is listed above, and import again.")
    if unread:
        raise TingchaoError(f"{unread[0]} was not read to its end. Mend it, and import it again.")


def report_problem(problem: Problem) -> None:
    place = problem.file if problem.line is None else f"{problem.file}, line {problem.line}"
    remark(f"{place}: {problem.reason}.")


def _described(table: TableReading) -> str:
    place = f"{table.file} [{table.sheet}]" if table.sheet else table.file
    mapping = ", ".join(f"{field}={column}" for field, column in table.mapping.items()) or "no field"
    platform = f" Platform: {table.platform}." if table.platform else ""
    platform += " Pass --platform for another." if "platform" in table.missing else ""
    missing = f" No column for {', '.join(table.missing)}." if table.missing else ""
    return f"{place}: {mapping}.{missing}{platform}"
