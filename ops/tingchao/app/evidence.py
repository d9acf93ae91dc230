"""Changes to the evidence library, and the checks that each makes due."""

from collections.abc import Collection, Sequence

from tingchao.app.claim_files import beside_others
from tingchao.app.installation import Installation
from tingchao.core.claims import Evidence, Library
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter


def add_evidence(
    installation: Installation, documents: Sequence[Evidence], *, recheck_all: bool
) -> dict[str, int]:
    """Counts of what changed. Posts that cite a replaced document are always checked again."""
    library = Library(installation.store.state)
    known = {document.id: document for document in library.documents()}
    documents = [beside_others(document, known) for document in documents]
    changed = [document for document in documents if known.get(document.id) != document]
    replaced = {document.id for document in changed} & known.keys()
    if changed:
        library.add(changed)
    rechecked = _withdraw(installation, replaced)
    if recheck_all:
        rechecked = recheck_stored(installation, Filter())
    return {
        "added": len(changed) - len(replaced),
        "replaced": len(replaced),
        "unchanged": len(documents) - len(changed),
        "rechecked": rechecked,
    }


def remove_evidence(installation: Installation, ids: Sequence[str]) -> dict[str, int]:
    """Counts of the documents removed, and of the posts that cited them and were checked again."""
    library = Library(installation.store.state)
    if unknown := set(ids) - {document.id for document in library.documents()}:
        raise TingchaoError(f"No document has the id {min(unknown)!r}. See `tingchao evidence list`.")
    removed = library.remove(ids)
    return {"removed": len(removed), "rechecked": _withdraw(installation, set(removed))}


def recheck_stored(installation: Installation, where: Filter) -> int:
    referred = installation.claim_lane.refer_stored(where)
    installation.finish_claims()
    return referred


def _withdraw(installation: Installation, ids: Collection[str]) -> int:
    referred = installation.claim_lane.withdraw(ids) if ids else 0
    if referred:
        installation.finish_claims()
    return referred
