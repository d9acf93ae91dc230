"""The n-gram models that vote beside each head."""

import random
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from recipe.corpus import no_subject
from recipe.disguises import Disguises
from recipe.lessons import weighted
from recipe.stance_lessons import nlpcc
from recipe.workshop import Workshop
from tingchao.models.training.examples import Example, for_task
from tingchao.models.training.linear import fit_ngrams

_DISGUISED_ROWS = 40_000


def ngrams(shop: Workshop, result: Path) -> None:
    lessons, dice = shop.lessons, random.Random(0)
    comments = lessons.comments + 2 * lessons.invented
    disguises = Disguises(lessons.comments)
    disguised = [
        replace(row, text=disguises.trained(row.text, dice)) for row in dice.sample(comments, _DISGUISED_ROWS)
    ]
    chat = [Example(row.text, no_subject()) for row in lessons.comments[::8]]
    arrays: dict[str, Any] = {}
    for task, rows, most, looseness in (
        ("bullying", comments + weighted(disguised, 0.5), 200_000, 10),
        ("danger", comments, 80_000, 20),
        ("emotion", comments, 120_000, 4),
        ("ethics", lessons.headlines + lessons.posts + lessons.comments[::6], 100_000, 10),
        ("category", weighted(lessons.articles, 0.5) + lessons.titles + chat, 130_000, 10),
        ("stance", nlpcc(shop.corpus)[0], 60_000, 10),
    ):
        known = for_task(rows, task)
        model = fit_ngrams(
            dice.sample(known, shop.share_of(len(known))), task, most=most, looseness=looseness
        )
        assert model
        arrays |= model.arrays(task)
    with (unfinished := result.with_suffix(".partial")).open("wb") as file:
        np.savez(file, **arrays)
    unfinished.replace(result)
