"""The rows of a labelled file, as `train`, `evaluate` and `teach` read them."""

from collections.abc import Iterator
from pathlib import Path

from tingchao.core.errors import BadRecord, TingchaoError
from tingchao.ingest.cleaning import clean_text
from tingchao.ingest.tables import read_table
from tingchao.models.training.rows import COLUMNS, LabelledRow, labelled_row


def labelled_rows(path: Path) -> Iterator[LabelledRow]:
    """Cleaned as `import` cleans, so that a model learns from what it will be given."""
    for found in read_table(path, columns=COLUMNS):
        row = labelled_row(f"{path}, line {found.line}", found.fields)
        try:
            yield row._replace(text=clean_text(row.text))
        except BadRecord as error:
            raise TingchaoError(f"{row.place}: {error}") from error
