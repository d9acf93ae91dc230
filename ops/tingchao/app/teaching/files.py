"""Teaching from a labelled file."""

import logging
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from tingchao.app.labelled_files import labelled_rows
from tingchao.app.teaching.examples import Example
from tingchao.app.teaching.teacher import StoreTeacher
from tingchao.core.errors import BadRecord, TingchaoError
from tingchao.core.post import MAX_NAME_LENGTH
from tingchao.core.tasks import STANCE
from tingchao.core.teaching import Lesson
from tingchao.core.text import fold
from tingchao.ingest.cleaning import clean_plain_text
from tingchao.models.training.examples import plain_words
from tingchao.models.training.rows import LabelledRow

logger = logging.getLogger(__name__)


def teach_label_from(teacher: StoreTeacher, name: str, path: Path, flagged: Collection[str]) -> Lesson:
    examples = [Example(row.text, row.written_label) for row in _rows_for(name, path)]
    return teacher.teach_label(name, examples, flagged)


def teach_stance_from(teacher: StoreTeacher, path: Path, target: str | None) -> list[Lesson]:
    """`target` is for the rows that name none. Nothing is stored unless every row can be used."""
    by_target = defaultdict(list)
    for row in _rows_for(STANCE.name, path):
        try:
            aim = clean_plain_text(row.target or target or "")  # as `classify` does
            STANCE.check(row.label)
        except (BadRecord, ValueError) as error:
            raise TingchaoError(f"{row.place}: {error}.") from None
        if not 0 < len(aim) <= MAX_NAME_LENGTH:
            raise TingchaoError(
                f"{row.place}: a stance needs a target of up to {MAX_NAME_LENGTH} characters. "
                "Add a column named target, or give --target."
            )
        by_target[aim].append(Example(row.text, row.label))
    return teacher.teach_stance(by_target)


def _rows_for(task: str, path: Path) -> list[LabelledRow]:
    """Each usable row with its text as models read it."""
    every = list(labelled_rows(path))
    usable = [
        row._replace(text=text)
        for row in every
        if row.label and row.task in ("", fold(task)) and (text := plain_words(row.text))
    ]
    if not usable:
        raise TingchaoError(
            f"No row of {path} has both a text and a label for {task}. Name its columns text and label."
        )
    if left_out := len(every) - len(usable):
        logger.info(
            "%s: left out %d rows with no label for %s, or no words of their own.", path, left_out, task
        )
    return usable
