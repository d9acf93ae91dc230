"""`evidence`: the rebuttals, statements and articles that claims are checked against."""

from pathlib import Path
from typing import Annotated

import typer

from tingchao.app.claim_files import EVIDENCE_FIELDS, read_evidence
from tingchao.app.evidence import add_evidence, recheck_stored, remove_evidence
from tingchao.app.installation import Installation
from tingchao.cli.filters import with_filters
from tingchao.cli.importing import ColumnMap
from tingchao.cli.terminal import AsJson, print_json, print_table, remark
from tingchao.core.claims import Library
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter
from tingchao.ingest.columns import parse_column_map

evidence = typer.Typer(no_args_is_help=True, help="Keep the library that claims are checked against.")
commands = typer.Typer()
commands.add_typer(evidence, name="evidence")


@evidence.command()
def add(
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Tables, text files, or folders of them.")],
    recheck: Annotated[bool, typer.Option("--recheck", help="Check the stored live posts again.")] = False,
    column_map: ColumnMap = None,
    as_json: AsJson = False,
) -> None:
    """Add documents: rows with `text`, `title` and `id`, or text files. A known id is replaced."""
    if not (documents := read_evidence(paths, parse_column_map(column_map or (), EVIDENCE_FIELDS))):
        raise TingchaoError("No evidence was found there. Give JSON Lines, CSV, Excel or text files.")
    with Installation() as installation:
        _report(add_evidence(installation, documents, recheck_all=recheck), as_json)


@evidence.command("list")
def list_documents(as_json: AsJson = False) -> None:
    """Show the library."""
    with Installation() as installation:
        documents = Library(installation.store.state).documents()
    if as_json:
        print_json({"evidence": [document.model_dump() for document in documents]})
    elif documents:
        print_table(
            ("id", "title", "text"), ((d.id, d.title, " ".join(d.text[:40].split())) for d in documents)
        )
    else:
        remark("The evidence library is empty. Fill it with `tingchao evidence add`.")


@evidence.command()
def remove(
    ids: Annotated[list[str], typer.Argument(help="As `evidence list` shows them.")], as_json: AsJson = False
) -> None:
    """Remove documents. Posts whose verdicts cite them are checked again."""
    with Installation() as installation:
        _report(remove_evidence(installation, ids), as_json)


@evidence.command("recheck")
@with_filters
def recheck_posts(
    run: Annotated[str, typer.Option(help="The run whose posts are meant.")] = "live",
    as_json: AsJson = False,
    *,
    where: Filter,
) -> None:
    """Check stored posts against the library as it is now."""
    with Installation() as installation:
        _report({"rechecked": recheck_stored(installation, where.but(run=run))}, as_json)


def _report(counts: dict[str, int], as_json: bool) -> None:
    if as_json:
        print_json(counts)
    else:
        print_table(("", ""), counts.items())
