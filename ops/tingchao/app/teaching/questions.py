"""Which posts to ask about: those that a head is least sure of, and random draws that keep it honest."""

import math
from collections.abc import Collection

import numpy as np

from tingchao.app.teaching.learner import Learner
from tingchao.core.filter import Filter
from tingchao.core.record import Record
from tingchao.core.store import Store
from tingchao.core.teaching import Question, Subject
from tingchao.models.analyzer import predictions, readable
from tingchao.models.light_heads import HeadStack

CANDIDATES = 600
_DRAW_EVERY = 3
_DEEPEST_PAGE = 10_000


def scope(subject: Subject, where: Filter) -> Filter:
    return where.but(target=subject.target) if subject.target else where


def candidates(store: Store, where: Filter, done: Collection[str], limit: int) -> list[Record]:
    """The first in the store's fixed shuffle that are not done."""
    page = store.page(where, order="random", limit=min(len(done) + limit, _DEEPEST_PAGE))
    return [record for record in page if record.post.key not in done][:limit]


def choose_questions(
    learner: Learner,
    subject: Subject,
    where: Filter,
    limit: int,
    done: Collection[str],
    answered: Collection[str],
) -> list[Question]:
    """Posts that are `done` are left out. Those `answered` come up only as random draws.

    A draw that passed over the posts found by search would make their label seem rarer than it is.
    """
    task, head = learner.task_of(subject), learner.head(subject)
    records = candidates(learner.store, where, done, max(limit, CANDIDATES) if head else limit)
    if not (head and records):
        return [Question(record, None, where) for record in records]
    texts = [readable(record.post.own_text) for record in records]
    (scores,) = HeadStack([head]).scores(learner.features(texts, subject.target))
    guesses = predictions(task, scores, head.calibration)
    runner_up, best = np.sort(scores, axis=1)[:, -2:].T

    draws = math.ceil(limit / _DRAW_EVERY)
    asked = set(texts[:draws])
    useful: list[int] = []
    for row in np.argsort(best - runner_up, kind="stable").tolist():
        if len(useful) < limit - draws and texts[row] not in asked and records[row].post.key not in answered:
            useful.append(row)
            asked.add(texts[row])
    questions = [Question(records[row], guesses[row], None) for row in useful]
    drawn = [row for row in range(len(records)) if row not in useful][: limit - len(useful)]
    for turn, row in enumerate(drawn):
        questions.insert(turn * _DRAW_EVERY, Question(records[row], guesses[row], where))
    return questions
