"""The rows of a labelled file, as `train`, `evaluate` and `teach` read them."""

from collections.abc import Iterator
from pathlib import Path

from tingchao.core.errors import BadRecord, TingchaoError
from tingchao.ingest.cleaning import clean_text
from tingchao.ingest.picking import Wanted, read_fields
from tingchao.ingest.tables import place_of
from tingchao.models.training.rows import LabelledRow, labelled_row


def labelled_rows(path: Path) -> Iterator[LabelledRow]:
    """Cleaned as `import` cleans, so that a model learns from what it will be given."""
    for found in read_fields(path, Wanted(["text", "label"], ["target", "task"])):
        row = labelled_row(place_of(path, found), found.fields)
        try:
            yield row._replace(text=clean_text(row.text))
        except BadRecord as error:
            raise TingchaoError(f"{row.place}: {error}") from error
