"""`evidence`: the rebuttals, statements and articles that claims are checked against."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tingchao.cli.filters import with_filters
from tingchao.cli.terminal import AsJson, print_json, print_table, remark

if TYPE_CHECKING:
    from tingchao.cli.wiring import Installation
    from tingchao.core.filter import Filter

commands = typer.Typer(no_args_is_help=True, help="Keep the library that claims are checked against.")


@commands.command()
def add(
    paths: Annotated[list[Path], typer.Argument(exists=True, help="Tables, text files, or folders of them.")],
    recheck: Annotated[bool, typer.Option("--recheck", help="Check the stored live posts again.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add documents: rows with `text`, `title` and `id`, or text files. A known id is replaced."""
    from tingchao.cli.claim_files import read_evidence
    from tingchao.cli.wiring import Installation
    from tingchao.core.claims import Library
    from tingchao.core.errors import TingchaoError
    from tingchao.core.filter import Filter

    if not (documents := read_evidence(paths)):
        raise TingchaoError("No evidence was found there. Give JSON Lines, CSV, Excel or text files.")
    with Installation() as installation:
        library = Library(installation.store.state)
        known = {document.id: document for document in library.documents()}
        changed = [document for document in documents if known.get(document.id) != document]
        replaced = {document.id for document in changed} & known.keys()
        if changed:
            library.add(changed)
        rechecked = _withdraw(installation, replaced)
        if recheck:
            rechecked = _recheck(installation, Filter())
    counts = {"added": len(changed) - len(replaced), "replaced": len(replaced)}
    _report(counts | {"unchanged": len(documents) - len(changed), "rechecked": rechecked}, as_json)


@commands.command("list")
def list_documents(as_json: AsJson = False) -> None:
    """Show the library."""
    from tingchao.cli.wiring import Installation
    from tingchao.core.claims import Library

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


@commands.command()
def remove(
    ids: Annotated[list[str], typer.Argument(help="As `evidence list` shows them.")], as_json: AsJson = False
) -> None:
    """Remove documents. Posts whose verdicts cite them are checked again."""
    from tingchao.cli.wiring import Installation
    from tingchao.core.claims import Library
    from tingchao.core.errors import TingchaoError

    with Installation() as installation:
        library = Library(installation.store.state)
        if unknown := set(ids) - {document.id for document in library.documents()}:
            raise TingchaoError(f"No document has the id {min(unknown)!r}. See `tingchao evidence list`.")
        removed = library.remove(ids)
        _report({"removed": len(removed), "rechecked": _withdraw(installation, set(removed))}, as_json)


@commands.command("recheck")
@with_filters
def recheck_posts(
    run: Annotated[str, typer.Option(help="The run whose posts are meant.")] = "live",
    as_json: AsJson = False,
    *,
    where: "Filter",
) -> None:
    """Check stored posts against the library as it is now."""
    from tingchao.cli.wiring import Installation

    with Installation() as installation:
        _report({"rechecked": _recheck(installation, where.but(run=run))}, as_json)


def _recheck(installation: "Installation", where: "Filter") -> int:
    from tingchao.cli.claims import claim_lane

    referred = claim_lane(installation).refer_stored(where)
    installation.finish_claims()
    return referred


def _withdraw(installation: "Installation", ids: Collection[str]) -> int:
    from tingchao.cli.claims import claim_lane

    referred = claim_lane(installation).withdraw(ids) if ids else 0
    if referred:
        installation.finish_claims()
    return referred


def _report(counts: dict[str, int], as_json: bool) -> None:
    if as_json:
        print_json(counts)
    else:
        print_table(("", ""), counts.items())
