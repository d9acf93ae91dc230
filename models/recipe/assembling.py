"""From trained networks to the bundle: int8, n-grams, and then calibration and thresholds on `dev`."""

import logging
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recipe.lessons import PLAIN
from recipe.stance import stance_network
from recipe.stance_lessons import in_threads, nlpcc
from recipe.vocabulary import small_encoder
from recipe.workshop import Workshop
from tingchao.core.tasks import CATEGORY
from tingchao.models.batching import Ints
from tingchao.models.bundle import Model, save_bundle
from tingchao.models.manifest import Calibration
from tingchao.models.network import Network
from tingchao.models.ngrams import Ngrams
from tingchao.models.scoring import scores_of
from tingchao.models.training.calibrating import fit_scores, fit_thresholds, opinions_on, with_calibration
from tingchao.models.training.examples import Example
from tingchao.models.training.exporting import export
from tingchao.models.training.metrics import f1_scores, macro_f1

logger = logging.getLogger(__name__)

# Shares of harmless everyday posts that may be flagged, and of comments that may be given a category.
_MOST_EVERYDAY_GENDER = 0.008
_MOST_EVERYDAY_ABUSE = 0.035
_MOST_EVERYDAY_DANGER = 0.004
_MOST_CHAT_AS_NEWS = 0.02
_COST_OF_EXCESS = 10
# Only the network tells chat from news. With more say for n-grams, the floor would shut out articles too.
_CATEGORY_MIX = Calibration(network=1.0, ngrams=0.15)
_START = Calibration(network=0.6, ngrams=0.4)


def bundle(shop: Workshop, result: Path) -> None:
    posts = _exported(shop, small_encoder(shop, PLAIN), "post_model.pt", shop.lessons.all())
    for complete in (_bullying, _danger, _emotion, _ethics, _category):
        posts = complete(posts, shop)
    unfinished = result.with_suffix(".partial")
    logger.info("Made %s", save_bundle([posts, _stance(shop)], unfinished, "shipped").version)
    unfinished.replace(result)


class _Dev:
    """A model's opinions on some `dev` sets, end to end."""

    def __init__(self, model: Model, task: str, *sets: Sequence[Example]) -> None:
        self._model, self._task = model, task
        self._ends = np.cumsum([len(rows) for rows in sets])[:-1]
        self.opinions = opinions_on(model, [row for rows in sets for row in rows])[task]
        self.truth = [[row.label(task) for row in rows if task in row.truth] for rows in sets]

    def by_set(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        return list(np.split(values, self._ends))

    def scores_fitted(self, sets: int = 1) -> Calibration:
        """On the first sets, which have the mix of labels that the scores should be true for."""
        truth = [label for labels in self.truth[:sets] for label in labels]
        return fit_scores(self.opinions[: len(truth)], truth, _START)

    def finished(self, calibration: Calibration, merit: Callable[..., float] | None = None) -> Model:
        """`merit` judges thresholds by the labels that they give to each set."""
        if merit:
            calibration = fit_thresholds(self.opinions, calibration, lambda got: merit(*self.by_set(got)))
        logger.info("%s: %s", self._task, calibration)
        return with_calibration(self._model, self._task, calibration)


def _bullying(model: Model, shop: Workshop) -> Model:
    sets = [shop.corpus.examples(f"{name}/dev", "bullying") for name in ("threads", "bullying_comments")]
    dev = _Dev(model, "bullying", *sets, shop.lessons.everyday_dev())
    in_threads, enriched, _ = map(np.array, dev.truth)

    def merit(threads: Ints, comments: Ints, everyday: Ints) -> float:
        excess = _over(everyday == 0, _MOST_EVERYDAY_GENDER) + _over(everyday < 2, _MOST_EVERYDAY_ABUSE)
        any_abuse, gender = f1_scores(in_threads < 2, threads < 2, 2)[1], f1_scores(in_threads, threads, 3)[0]
        return float(any_abuse + gender + f1_scores(enriched, comments, 3)[:2].mean() - excess)

    return dev.finished(dev.scores_fitted(), merit)


def _danger(model: Model, shop: Workshop) -> Model:
    dev = _Dev(model, "danger", shop.corpus.examples("danger/dev", "danger"), shop.lessons.everyday_dev())

    def merit(labels: Ints, everyday: Ints) -> float:
        return float(f1_scores(dev.truth[0], labels, 3)[:2].sum()) - _over(
            everyday < 2, _MOST_EVERYDAY_DANGER
        )

    return dev.finished(dev.scores_fitted(), merit)


def _emotion(model: Model, shop: Workshop) -> Model:
    dev = _Dev(model, "emotion", shop.corpus.examples("threads/dev", "emotion"), shop.lessons.everyday_dev())

    def merit(threads: Ints, everyday: Ints) -> float:
        return macro_f1(dev.truth[0], threads, 6) + macro_f1(dev.truth[1], everyday, 6)

    return dev.finished(dev.scores_fitted(2), merit)


def _ethics(model: Model, shop: Workshop) -> Model:
    dev = _Dev(model, "ethics", shop.corpus.examples("ethics_headlines/dev", "ethics"))
    return dev.finished(dev.scores_fitted(), lambda labels: macro_f1(dev.truth[0], labels, 4))


def _category(model: Model, shop: Workshop) -> Model:
    chat = shop.corpus.examples("threads/dev", "emotion")
    dev = _Dev(model, "category", [row for row in chat if len(row.text) >= CATEGORY.shortest_text])
    surest = np.sort(scores_of(dev.opinions, _CATEGORY_MIX).max(1))
    floor = round(float(surest[-round(_MOST_CHAT_AS_NEWS * len(chat))]), 2)
    return dev.finished(_CATEGORY_MIX.model_copy(update={"floor": floor}))


def _stance(shop: Workshop) -> Model:
    corpus = shop.corpus
    model = _exported(shop, stance_network(shop), "stance_model.pt", in_threads(corpus))
    dev = _Dev(model, "stance", corpus.examples("threads/dev", "stance"), nlpcc(corpus)[1])
    return dev.finished(dev.scores_fitted(2), lambda threads, _: macro_f1(dev.truth[0], threads, 3))


def _exported(shop: Workshop, network: Network, weights: str, sample: Sequence[Example]) -> Model:
    """In int8, with the n-grams of its tasks."""
    model = export(shop.restored(network, weights), sample)
    with np.load(shop.work / "ngrams.npz") as stored:
        for task in model.design.heads:
            if ngrams := Ngrams.stored_in(stored, task):
                model = model.with_arrays(ngrams.arrays(task))
    return model


def _over(flagged: NDArray[np.bool_], most: float) -> float:
    return _COST_OF_EXCESS * max(0, float(flagged.mean()) - most)
