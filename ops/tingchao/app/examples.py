"""Labelled examples, from the user's files and reviews."""

from pathlib import Path

from tingchao.app.installation import Installation
from tingchao.app.labelled_files import labelled_rows
from tingchao.core.errors import TingchaoError
from tingchao.core.reviews import training_rows
from tingchao.models.training.examples import Example
from tingchao.models.training.rows import labelled_row, read_examples


def gather_examples(
    installation: Installation, files: list[Path], reviews: bool, task: str | None
) -> list[Example]:
    if not files and not reviews:
        raise TingchaoError("There is nothing to read. Name a labelled file, or give --reviews.")
    examples = []
    for path in files:
        examples += read_examples(str(path), labelled_rows(path), task)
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
