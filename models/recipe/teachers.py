"""The fine-tuned BERT that the post model learns from, and its labels for text that has none."""

import json
import logging
import random
import re
from dataclasses import replace
from pathlib import Path

from recipe.corpus import Corpus, read_rows
from recipe.stages import Milestones, restore
from tingchao.core.analysis import Task
from tingchao.models.manifest import HeadKind
from tingchao.models.network import Network
from tingchao.models.scoring import softmax
from tingchao.models.training.calibrating import opinions_on
from tingchao.models.training.examples import Example, certainly, plain_words
from tingchao.models.training.exporting import export
from tingchao.models.training.fitting import Schedule, fit, network_f1, save_whole
from tingchao.models.training.pretrained import from_pretrained

logger = logging.getLogger(__name__)

BERT = "google-bert/bert-base-chinese"
_HEADS: dict[Task, HeadKind] = {"bullying": "plain", "ethics": "plain"}
_FROZEN_LAYERS = 4
_LONGEST = 80  # characters


def first_teacher(corpus: Corpus, work: Path, result: Path) -> None:
    rows = corpus.balanced_comments(random.Random(0)) + corpus.written("bullying") + corpus.headlines()
    _teach(corpus, _teacher(), rows, Schedule(epochs=1, final_rate=0.4, characters=_LONGEST), result)


def second_teacher(corpus: Corpus, work: Path, result: Path) -> None:
    """The rare classes again, with the further labels, and with what each task should ignore of the other."""
    dice = random.Random(1)
    comments = corpus.train("bullying_comments", "bullying") + corpus.relabelled("bullying")
    comments = _thinned(comments, "bullying", (1, 0.6, 0.33), dice)
    comments += corpus.written("bullying") + corpus.everyday()[0]
    headlines = _thinned(corpus.headlines(), "ethics", (0.7, 1, 0.4, 0.45), dice)
    rows = _partly(comments, "ethics", dice) + _partly(headlines, "bullying", dice)
    teacher = restore(_teacher(), work / "first_teacher.pt")
    _teach(corpus, teacher, rows, Schedule(epochs=1, learning_rate=3.5e-5, characters=_LONGEST), result)


def teacher_labels(corpus: Corpus, work: Path, result: Path) -> None:
    rows = [Example(text, {}) for text in _unlabelled(corpus)]
    model = export(restore(_teacher(), work / "second_teacher.pt"), rows)
    scores = {task: softmax(opinions[:, 0]).tolist() for task, opinions in opinions_on(model, rows).items()}
    lines = (json.dumps({"text": row.text} | {t: scores[t][n] for t in scores}) for n, row in enumerate(rows))
    result.write_text("\n".join(lines))


def taught(work: Path) -> list[Example]:
    rows = read_rows(work / "teacher_labels.jsonl")
    return [Example(row["text"], {task: tuple(row[task]) for task in _HEADS}) for row in rows]


def _teacher() -> Network:
    network = from_pretrained(BERT, _HEADS)
    network.encoder.freeze(_FROZEN_LAYERS)
    return network


def _teach(corpus: Corpus, teacher: Network, rows: list[Example], schedule: Schedule, result: Path) -> None:
    fit(teacher, lambda _: rows, schedule, on_progress=Milestones())
    save_whole(teacher.state_dict(), result)
    for task in _HEADS:
        logger.info("%s: macro-F1 %.3f on dev", task, network_f1(teacher, corpus.dev(task), task))


def _thinned(
    rows: list[Example], task: Task, shares: tuple[float, ...], dice: random.Random
) -> list[Example]:
    return [row for row in rows if dice.random() < shares[row.label(task)]]


def _partly(rows: list[Example], other_task: Task, dice: random.Random) -> list[Example]:
    """A short comment seldom reports an act, and a headline seldom abuses anyone: say so of some."""
    nothing = certainly(other_task, "none")
    return [
        replace(row, truth=row.truth | nothing) if len(row.text) <= 30 and dice.random() < 0.25 else row
        for row in rows
    ]


def _unlabelled(corpus: Corpus) -> list[str]:
    dice = random.Random(0)
    headlines = [row.text for row in corpus.headlines()]
    known = {row.text for row in corpus.comments()}.union(headlines, corpus.held_out)

    def some(texts: list[str], count: int, longest: int = _LONGEST) -> list[str]:
        fresh = [
            text
            for text in dict.fromkeys(map(plain_words, texts))
            if 3 < len(text) <= longest and text not in known
        ]
        return dice.sample(fresh, min(count, len(fresh)))

    # Headlines are scarce, so more are made: clauses of news sentences, and halves of two joined.
    sentences = [row["text"] for row in corpus.rows("cmos/train") if row["label"] != "no_moral_behaviour"]
    clauses = [part for text in sentences for part in re.split("[，。；]", text) if len(part) > 9]
    joined = [
        a[: len(a) // 2] + b[len(b) // 2 :]
        for a, b in zip(headlines, dice.sample(headlines, len(headlines)), strict=True)
    ]
    return [
        *some(corpus.texts("sccd/train"), 14_000),
        *some(corpus.texts("chnci/timeline"), 8000),
        *some(corpus.texts("cold/train"), 7000, 50),
        *some(corpus.texts("swsr/train"), 1500),
        *some(corpus.texts("ced/timeline"), 3000),
        *some(corpus.texts("news_titles/train"), 2000),
        *some(clauses, 9000, 28),
        *some(joined, 12_000, 30),
    ]
