"""From trained networks to the bundle: int8, n-grams, and then calibration and thresholds on `dev`."""

import logging
import random
from dataclasses import replace
from pathlib import Path

import numpy as np

from recipe.corpus import Corpus
from recipe.stages import restore
from recipe.stance import stance_network
from recipe.student import NO_SUBJECT, disguised, post_network
from recipe.teachers import taught
from tingchao.core.analysis import LABELS, Task
from tingchao.models.batching import Floats, Ints
from tingchao.models.bundle import Model, save_bundle
from tingchao.models.manifest import Calibration
from tingchao.models.scoring import labels_of, scores_of
from tingchao.models.training.calibrating import fit_scores, fit_thresholds, opinions_on, with_calibration
from tingchao.models.training.examples import Example
from tingchao.models.training.exporting import export
from tingchao.models.training.linear import fit_ngrams
from tingchao.models.training.metrics import f1_scores, macro_f1

logger = logging.getLogger(__name__)

_EVEN = Calibration(network=0.5, ngrams=0.5)
_MOST_EVERYDAY_GENDER = 0.008
_MOST_EVERYDAY_ABUSE = 0.035
_ARTICLES_GIVEN_UP = 0.005  # of those rightly labelled, so that text on no subject gets no category


def bundle(corpus: Corpus, work: Path, result: Path) -> None:
    articles = corpus.train("news_long", "category")
    posts = export(
        restore(post_network(), work / "post_model.pt"), corpus.comments() + corpus.headlines() + articles
    )
    for complete in (_bullying, _ethics, _category):
        posts = complete(posts, corpus, work)
    logger.info("Made %s", save_bundle([posts, _stance(corpus, work)], result, "shipped").version)


def _bullying(model: Model, corpus: Corpus, work: Path) -> Model:
    comments = corpus.comments()
    unsure = [
        replace(row, weight=0.5) for row in disguised(corpus, comments, random.Random(0)) + taught(work)
    ]
    model = _with_ngrams(model, "bullying", comments + unsure, most=130_000)
    dev, everyday = corpus.dev("bullying"), corpus.everyday()[1]
    opinions, truth = opinions_on(model, dev + everyday)["bullying"], [row.label("bullying") for row in dev]

    def merit(labels: Ints) -> float:
        gender, other, _ = np.bincount(labels[len(dev) :], minlength=3) / len(everyday)
        excess = max(0, gender - _MOST_EVERYDAY_GENDER) + max(0, gender + other - _MOST_EVERYDAY_ABUSE)
        scores = f1_scores(truth, labels[: len(dev)], 3)
        return float(scores[0] + scores.mean() - 5 * excess)

    calibration = fit_thresholds(opinions, fit_scores(opinions[: len(dev)], truth, _EVEN), merit)
    return _calibrated(model, "bullying", calibration, opinions[: len(dev)], truth)


def _ethics(model: Model, corpus: Corpus, work: Path) -> Model:
    unsure = [replace(row, weight=0.5) for row in taught(work)]
    model = _with_ngrams(model, "ethics", corpus.headlines() + unsure, most=100_000)
    dev = corpus.dev("ethics")
    opinions, truth = opinions_on(model, dev)["ethics"], [row.label("ethics") for row in dev]
    calibration = fit_thresholds(
        opinions, fit_scores(opinions, truth, _EVEN), lambda got: macro_f1(truth, got, 4)
    )
    return _calibrated(model, "ethics", calibration, opinions, truth)


def _category(model: Model, corpus: Corpus, work: Path) -> Model:
    rows = [replace(row, weight=0.5) for row in corpus.train("news_long", "category")]
    rows += corpus.train("news_titles", "category") + [
        Example(row.text, NO_SUBJECT) for row in corpus.comments()
    ]
    model = _with_ngrams(model, "category", rows, most=130_000)
    articles = corpus.dev("category")
    dev = articles + corpus.examples("news_titles/dev", "category")[::5]
    opinions, truth = opinions_on(model, dev)["category"], [row.label("category") for row in dev]
    calibration = fit_scores(opinions, truth, _EVEN)
    scores = scores_of(opinions[: len(articles)], calibration)
    floor = np.quantile(scores.max(1)[scores.argmax(1) == truth[: len(articles)]], _ARTICLES_GIVEN_UP)
    calibration = calibration.model_copy(update={"floor": round(float(floor), 2)})
    return _calibrated(model, "category", calibration, opinions, truth)


def _stance(corpus: Corpus, work: Path) -> Model:
    train, kept_back = corpus.nlpcc()
    dev = kept_back + corpus.dev("stance")[::4] + corpus.written_stance()[1]
    model = export(restore(stance_network(), work / "stance_model.pt"), dev)
    model = _with_ngrams(model, "stance", train, most=60_000)
    opinions, truth = opinions_on(model, dev)["stance"], [row.label("stance") for row in dev]
    model = _calibrated(model, "stance", fit_scores(opinions, truth, _EVEN), opinions, truth)
    return _with_ngrams(model, "stance", train + kept_back, most=60_000)


def _with_ngrams(model: Model, task: Task, rows: list[Example], most: int) -> Model:
    ngrams = fit_ngrams(rows, task, most=most)
    assert ngrams
    return model.with_arrays(ngrams.arrays(task))


def _calibrated(
    model: Model, task: Task, calibration: Calibration, opinions: Floats, truth: list[int]
) -> Model:
    answers = (*opinions.argmax(2).T, labels_of(scores_of(opinions, calibration), calibration))
    scores = (macro_f1(truth, labels, len(LABELS[task])) for labels in answers)
    logger.info("%s on dev: network %.3f, n-grams %.3f, both %.3f; %s", task, *scores, calibration)
    return with_calibration(model, task, calibration)
