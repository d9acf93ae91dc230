"""Fits the n-gram model: logistic regression on TF-IDF, for hard or soft labels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray
from pypinyin import lazy_pinyin
from scipy import optimize, sparse, special

from tingchao.core.tasks import BUILT_IN
from tingchao.models.ngrams import FIRST_HAN, Ngrams, find_ngrams
from tingchao.models.training.examples import Example, for_task, in_windows

_RARITY_UNITS = 16
_ITERATIONS = 60
_DISGUISED = ("bullying", "danger")  # what people spell by its sound, to slip past filters

Doubles = NDArray[np.float64]


def fit_ngrams(
    examples: Sequence[Example],
    task: str,
    *,
    looseness: float = 10.0,
    most: int = 150_000,
    prior: Ngrams | None = None,
) -> Ngrams | None:
    """Weights are pulled toward the `prior`'s, or zero; `looseness` is scikit-learn's C.

    The `most` n-grams that are in the most texts are used. None if no n-gram is in two.
    """
    rows = in_windows(for_task(examples, task))
    texts, targets = [row.text for row in rows], [row.target for row in rows]
    model = _vocabulary(texts, targets, task, most, prior)
    if not len(model.keys):
        return None
    values, places, columns = model.features(texts, targets)
    used, columns = np.unique(columns, return_inverse=True)
    features = sparse.csr_array((values.astype(np.float32), (places, columns)), (len(rows), len(used)))
    truth = np.array([row.truth[task] for row in rows])
    weights = model.weights * model.step
    weights[:, used] += _regress(features, truth, features @ weights[:, used].T, looseness).T
    step = np.array(max(np.abs(weights).max(), 1e-6) / 127, np.float32)
    return replace(model, weights=(weights / step).round().astype(np.int8), step=step)


def _vocabulary(texts: list[str], targets: list[str], task: str, most: int, prior: Ngrams | None) -> Ngrams:
    """The prior, and at no weight the texts' n-grams that it lacks."""
    sounds = prior.sounds if prior else syllable_numbers() if task in _DISGUISED else np.zeros(0, np.uint16)
    keys, counts = np.unique(find_ngrams(texts, targets, sounds)[0], return_counts=True)
    commonest = np.argsort(-counts, kind="stable")[: min(most, np.count_nonzero(counts > 1))]
    keys, counts = keys[commonest], counts[commonest]
    rarity = (_RARITY_UNITS * (1 + np.log(len(texts) / counts))).clip(max=255).astype(np.uint8)
    weights = np.zeros((len(BUILT_IN[task].labels), len(keys)), np.int8)
    if prior:
        keys, rarity = np.concatenate([prior.keys, keys]), np.concatenate([prior.rarity, rarity])
        weights = np.concatenate([prior.weights, weights], 1)
    keys, first = np.unique(keys, return_index=True)
    step = prior.step if prior else np.ones((), np.float32)
    return Ngrams(keys, rarity[first], np.ascontiguousarray(weights[:, first]), step, sounds)


def _regress(features: sparse.csr_array, truth: Doubles, offset: Doubles, looseness: float) -> Doubles:
    """The intercept is fitted and then left to calibration, so that unknown words say nothing."""
    shape = (features.shape[1] + 1, truth.shape[1])
    row_weights = truth.sum(1, keepdims=True)
    # Scaled down, the intercept's gradient is like a weight's, and the search ends much sooner.
    damping = 0.1

    def loss_and_gradient(flat: Doubles) -> tuple[float, Doubles]:
        intercept, weights = np.split(flat.reshape(shape), [1])
        logs = special.log_softmax(offset + features @ weights.astype(np.float32) + damping * intercept, 1)
        errors = np.exp(logs) * row_weights - truth
        gradient = features.T @ errors.astype(np.float32) + weights / looseness
        loss = (weights**2).sum() / (2 * looseness) - (truth * logs).sum()
        return loss, np.concatenate([damping * errors.sum(0), gradient.ravel()])

    options = {"maxiter": _ITERATIONS, "maxcor": 5}
    found = optimize.minimize(
        loss_and_gradient, np.zeros(shape).ravel(), jac=True, method="L-BFGS-B", options=options
    )
    return np.asarray(found.x.reshape(shape)[1:])


@cache
def syllable_numbers() -> NDArray[np.uint16]:
    """For each character from `FIRST_HAN` on, a number that it shares with its homophones in any tone."""
    syllables = lazy_pinyin([chr(code) for code in range(FIRST_HAN, 0x9FA6)])
    return np.unique(syllables, return_inverse=True)[1].astype(np.uint16)
