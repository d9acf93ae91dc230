"""The rows of a labelled file, as `train`, `evaluate` and `teach` read them."""

from collections.abc import Iterator
from pathlib import Path

from tingchao.core.errors import BadRecord, TingchaoError
from tingchao.ingest.cleaning import clean_text
from tingchao.ingest.tables import read_table
from tingchao.models.training.rows import COLUMNS, LabelledRow, labelled_row

_LABEL_COLUMNS = [column for column in COLUMNS if labelled_row("", {column: "x"}).label]


def labelled_rows(path: Path) -> Iterator[tuple[LabelledRow, str]]:
    """Cleaned as `import` cleans, so that a model learns from what it will be given.

    A row's label is folded. With it comes the label as it was written.
    """
    for found in read_table(path, columns=COLUMNS):
        row = labelled_row(f"{path}, line {found.line}", found.fields)
        cells = (found.fields.get(column) for column in _LABEL_COLUMNS)
        written = next((str(cell).strip() for cell in cells if cell not in (None, "")), "")
        try:
            yield row._replace(text=clean_text(row.text)), written
        except BadRecord as error:
            raise TingchaoError(f"{row.place}: {error}") from error
