"""Scores an analyzer on labelled rows, through the same calls that the stream makes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tingchao.core.analysis import Analysis, Analyzer, Passage
from tingchao.core.tasks import BUILT_IN
from tingchao.models.scoring import NO_LABEL
from tingchao.models.training.examples import Example, for_task
from tingchao.models.training.metrics import f1_scores, macro_f1, nlpcc_score, tallies

_ROWS_AT_ONCE = 512


@dataclass(frozen=True)
class LabelScore:
    rows: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class TaskScore:
    rows: int
    accuracy: float
    macro_f1: float
    labels: dict[str, LabelScore]
    nlpcc: float | None
    """For stance: the mean over targets of the mean F1 of favor and against."""


def evaluate(analyzer: Analyzer, examples: Sequence[Example]) -> dict[str, TaskScore]:
    """A null category counts as wrong."""
    return {
        task: _score(task, rows, answers(analyzer, rows, task))
        for task in BUILT_IN
        if (rows := for_task(examples, task))
    }


def answers(analyzer: Analyzer, examples: Sequence[Example], task: str) -> list[int]:
    passages = [Passage(row.text, (row.target,) if row.target else ()) for row in examples]
    return [
        _answer(analysis, task)
        for start in range(0, len(passages), _ROWS_AT_ONCE)
        for analysis in analyzer.analyze(passages[start : start + _ROWS_AT_ONCE])
    ]


def _answer(analysis: Analysis, task: str) -> int:
    found = analysis.stance[0] if BUILT_IN[task].takes_target else analysis.predictions.get(task)
    return BUILT_IN[task].label_names.index(found.label) if found else NO_LABEL


def _score(task: str, rows: Sequence[Example], predicted: list[int]) -> TaskScore:
    truth, classes = [row.label(task) for row in rows], len(BUILT_IN[task].labels)
    right, given, actual = tallies(truth, predicted, classes)
    shares = np.stack(
        [right / given.clip(1), right / actual.clip(1), f1_scores(truth, predicted, classes)], 1
    )
    return TaskScore(
        rows=len(rows),
        accuracy=round(int(right.sum()) / len(rows), 4),
        macro_f1=round(macro_f1(truth, predicted, classes), 4),
        labels={
            label: LabelScore(int(count), *figures)
            for label, count, figures in zip(
                BUILT_IN[task].label_names, actual, shares.round(4).tolist(), strict=True
            )
        },
        nlpcc=round(nlpcc_score(truth, predicted, [row.target for row in rows]), 4)
        if BUILT_IN[task].takes_target
        else None,
    )
