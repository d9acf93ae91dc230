"""Labelled examples, from the user's files and reviews."""

from collections.abc import Iterator
from pathlib import Path

from tingchao.app.installation import Installation
from tingchao.core.analysis import Task
from tingchao.core.errors import BadRecord, TingchaoError
from tingchao.core.reviews import training_rows
from tingchao.ingest.cleaning import clean_text
from tingchao.ingest.tables import read_table
from tingchao.models.training.examples import Example
from tingchao.models.training.rows import COLUMNS, LabelledRow, labelled_row, read_examples


def gather_examples(
    installation: Installation, files: list[Path], reviews: bool, task: Task | None
) -> list[Example]:
    if not files and not reviews:
        raise TingchaoError("There is nothing to read. Name a labelled file, or give --reviews.")
    examples = [example for path in files for example in read_examples(str(path), _rows_of(path), task)]
    if reviews:
        rows = [labelled_row("A review", fields) for fields in training_rows(installation.store)]
        if not rows:
            raise TingchaoError("There are no reviews yet. Make some on the dashboard's Review page.")
        examples += read_examples("the reviews", rows, task)
    if not examples:
        raise TingchaoError(
            f"No row with words of its own has a label for {task or 'any task'}. Check the rows."
        )
    return examples


def _rows_of(path: Path) -> Iterator[LabelledRow]:
    """Cleaned as `import` cleans, so that a model is trained on what it will be given."""
    for found in read_table(path, columns=COLUMNS):
        row = labelled_row(f"{path}, line {found.line}", found.fields)
        try:
            yield row._replace(text=clean_text(row.text))
        except BadRecord as error:
            raise TingchaoError(f"{row.place}: {error}") from error
