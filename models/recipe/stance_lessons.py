"""Texts paired with targets: those that have a stance label, and those for a teacher to label."""

import json
import random
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import rjieba

from recipe.corpus import HERE, Corpus, read_rows
from recipe.variations import Variations
from recipe.workshop import Workshop, write_whole
from tingchao.models.batching import WINDOW
from tingchao.models.training.examples import Example, certainly, labelled


def nlpcc(corpus: Corpus) -> tuple[list[Example], list[Example]]:
    """Rows to train on and to choose by. It has no dev file: as in the PBMSV paper, 15% stands in."""
    rows = corpus.train("nlpcc2016", "stance")
    random.Random(0).shuffle(rows)
    cut = len(rows) * 15 // 100
    return rows[cut:], rows[:cut]


def in_threads(corpus: Corpus) -> list[Example]:
    return corpus.train("threads", "stance") + corpus.relabelled("stance")


def labelled_pairs(corpus: Corpus, dice: random.Random, long_posts: int | None = None) -> list[Example]:
    """One epoch's worth. Without the strays, any praise or blame would be taken for a side."""
    comments, written = in_threads(corpus), corpus.written("stance")
    targets = sorted({row.target for row in comments + written})
    framed = [
        labelled(frame["text"].format(target), "stance", frame["label"], target)
        for frame in read_rows(HERE / "written/stance_frames.jsonl")
        for target in dice.sample(targets, 7)
    ]
    naming = [row for row in framed + written + comments if row.target in row.text]
    strays = [
        replace(row, truth=certainly("stance", "none"), target=target)
        for row in dice.sample(naming, min(2500, len(naming))) + dice.sample(nlpcc(corpus)[0], 200)
        if not set(target := dice.choice(targets)) & set(row.target)
    ]
    posts = corpus.train("cstance", "stance")
    posts = dice.sample(posts, long_posts or len(posts))
    return comments + written + framed + strays + posts + 2 * nlpcc(corpus)[0]


def transfer_pairs(shop: Workshop, result: Path) -> None:
    corpus, dice = shop.corpus, random.Random(0)
    known = [row for _ in range(3) for row in labelled_pairs(corpus, dice)]
    pairs = [(row.text, row.target) for row in known]
    for rows, count in (
        (in_threads(corpus) + corpus.written("stance"), 150_000),
        (nlpcc(corpus)[0], 50_000),
        (corpus.train("cstance", "stance"), 30_000),
    ):
        variations = Variations([row.text for row in rows], dice)
        pairs += [(variations.of(row.text), row.target) for row in dice.choices(rows, k=shop.share_of(count))]

    targets_of = defaultdict(set)
    for row in in_threads(corpus):
        targets_of[row.text].add(row.target)
    anywhere = sorted({row.target for row in known})
    for subject, comments in corpus.threads.items():
        at_issue = sorted(
            {t for text in comments if subject and len(text) > 8 for t in targets_of.get(text, ())}
        )
        for text in comments[: shop.share_of(len(comments))]:
            # A thing that it names, a side in its thread, and now and then something else entirely.
            named = [word for word, tag in rjieba.tag(text) if tag[0] == "n" and len(word) > 1]
            choices = [(named, 0.5), (at_issue, 1), (anywhere, 0.1)]
            pairs += [
                (text, dice.choice(some)) for some, chance in choices if some and dice.random() < chance
            ]

    fresh = [
        (text[:WINDOW], target) for text, target in pairs if text.strip() and text not in corpus.held_out
    ]
    fresh = list(dict.fromkeys(fresh))
    write_whole(json.dumps(dice.sample(fresh, shop.share_of(len(fresh))), ensure_ascii=False), result)
