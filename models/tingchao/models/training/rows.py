"""Users' labelled rows as examples, with an error that names the row where one cannot be used."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

from tingchao.core.errors import TingchaoError
from tingchao.core.tasks import BUILT_IN
from tingchao.core.text import fold
from tingchao.models.training.examples import Example, labelled

logger = logging.getLogger(__name__)

_SPELLINGS = {
    "text": ("text", "content", "正文", "内容", "文本"),
    "label": ("label", "stance", "标签", "类别"),
    "task": ("task", "任务"),
    "target": ("target", "对象", "目标"),
}
COLUMNS = [spelling for spellings in _SPELLINGS.values() for spelling in spellings]


class LabelledRow(NamedTuple):
    place: str
    text: str
    label: str  # folded, as the built-in tasks spell theirs
    written_label: str
    task: str
    target: str


def labelled_row(place: str, fields: Mapping[str, Any]) -> LabelledRow:
    cells = {
        name: next((str(fields[key]).strip() for key in keys if fields.get(key) not in (None, "")), "")
        for name, keys in _SPELLINGS.items()
    }
    label = "_".join(fold(cells["label"]).split())
    return LabelledRow(place, cells["text"], label, cells["label"], fold(cells["task"]), cells["target"])


def read_examples(source: str, rows: Iterable[LabelledRow], only: str | None) -> list[Example]:
    """Rows that name no task are for `only`, or else for the one task that their labels fit."""
    every = list(rows)
    usable = [row for row in every if row.label and row.text]
    if not usable:
        raise TingchaoError(
            f"No row of {source} has both a text and a label. Name its columns text and label."
        )
    unnamed = [row for row in usable if not row.task]
    assumed = only or (_task_of(source, unnamed) if unnamed else "")
    examples = [example for row in usable if (example := _example(row, row.task or assumed)).text]
    if left_out := len(every) - len(examples):
        logger.info("%s: left out %d rows that have no label, or no words of their own.", source, left_out)
    return [example for example in examples if not only or only in example.truth]


def _task_of(source: str, rows: list[LabelledRow]) -> str:
    """The task that most labels are of, so that a slip is then reported at its own row."""
    fits = {name: sum(row.label in task.label_names for row in rows) for name, task in BUILT_IN.items()}
    best, runner_up = sorted(fits, key=fits.__getitem__, reverse=True)[:2]
    if fits[best] == fits[runner_up]:
        seen = ", ".join(sorted({row.label for row in rows})[:5])
        raise TingchaoError(f"The labels in {source} ({seen}) do not show which task it is for. Give --task.")
    return best


def _example(row: LabelledRow, task: str) -> Example:
    if task not in BUILT_IN:
        raise TingchaoError(f"{row.place}: {task!r} is not a task. Use one of {', '.join(BUILT_IN)}.")
    labels, takes_target = BUILT_IN[task].label_names, BUILT_IN[task].takes_target
    if row.label not in labels:
        raise TingchaoError(
            f"{row.place}: {row.label!r} is not a {task} label. Use one of {', '.join(labels)}."
        )
    if takes_target and not row.target:
        raise TingchaoError(f"{row.place}: a stance needs a target. Add a column named target.")
    return labelled(row.text, task, row.label, row.target if takes_target else "")
