"""Fits a light head: logistic regression on a text's vector, the model's scores and character n-grams."""

import zlib
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tingchao.models.batching import Floats, Ints
from tingchao.models.label_mix import Sample, estimate_mix
from tingchao.models.light_heads import Features, HeadStack, LightHead, ngram_entries
from tingchao.models.manifest import VECTOR, Calibration
from tingchao.models.regression import Doubles, Matrix, cross_entropy, log_softmax, minimise, regress


class Recipe(NamedTuple):
    """The first four say how much a kind of feature may count: the spread of the prior on its weights."""

    vector: float
    scores: float
    ngrams: float
    bias: float
    trust: float = 0.0  # the head starts from the model's own logits for the task, times this
    lean: float = 0.0  # how far the choice of label favours rare ones, from 0 to 1


OWN_TASK = Recipe(vector=3.0, scores=0.1, ngrams=3.0, bias=2.0, lean=0.5)
TARGET = Recipe(vector=1.5, scores=0.1, ngrams=2.0, bias=1.0, trust=0.5, lean=0.3)
CORRECTION = Recipe(vector=1.0, scores=0.03, ngrams=1.5, bias=0.3, trust=1.0)

MODEL_LABEL_WEIGHT = 0.5  # where a person's label weighs 1
ANCHORS = 400  # unreviewed posts that hold a corrected task to the model's scores
ANCHOR_WEIGHT = 0.5
SHARPNESS_SPREAD = 0.5  # of the prior on the factor that calibrates the logits
MIX_SPREAD = 1.5  # of the prior on the shift from the examples' mix of labels to that of the random draws
FOLDS = 5
ENOUGH_HELD_OUT = 1000  # further folds are skipped
MOST_NGRAM_WEIGHTS = 400_000  # keeps a stored head near 2 MB at most


@dataclass(frozen=True)
class Examples:
    """`features` may go on past the labels. Those rows are anchors."""

    features: Features
    labels: Ints
    by_person: NDArray[np.bool_]
    drawn: NDArray[np.bool_]  # at random from the traffic
    traffic: Features | None = None  # unlabelled posts, to tell how common each label is


class Fitted(NamedTuple):
    head: LightHead
    held_out: Ints  # the examples that cross-validation scored
    scores: Doubles  # what it gave them
    calibration: Calibration  # for those scores, which assume the examples' mix and not the traffic's
    mix_from_traffic: bool


def fit(examples: Examples, task: str, classes: int, recipe: Recipe) -> Fitted:
    features, count = examples.features, len(examples.labels)
    start = np.zeros((classes, features.dense.shape[1]))
    if recipe.trust:
        start[:, features.columns[task]] = recipe.trust * np.eye(classes)
    offsets = np.einsum("rd,cd->rc", features.dense, start)
    weights = np.where(examples.by_person, 1.0, MODEL_LABEL_WEIGHT)[:, None]
    truth = np.vstack(
        [weights * np.eye(classes)[examples.labels], ANCHOR_WEIGHT * np.exp(log_softmax(offsets[count:]))]
    )
    centre, scales = _dense_scales(features, recipe)
    keys, rarity, matrix = _matrix(features, count, classes, (features.dense - centre) * scales, recipe)

    held_out, logits = _cross_validate(matrix, truth, offsets, _folds(examples))
    if recipe is CORRECTION:  # the model is calibrated already, and reviews are no fair sample
        sharpness, shift, mix_shift = 1.0, np.zeros(classes), np.zeros(classes)
    else:
        sharpness, shift, mix_shift = _calibrate(logits, truth[held_out], examples.drawn[held_out])
    scores = np.exp(log_softmax(sharpness * logits + shift))

    bias, dense, ngrams = np.hsplit(regress(matrix, truth, offsets), [1, matrix.dense.shape[1]])
    bias = bias[:, 0] * recipe.bias - (dense * scales * centre).sum(1)
    head = LightHead(
        dense=(sharpness * (dense * scales + start)).astype(np.float32),
        keys=keys,
        ngrams=(sharpness * ngrams * rarity).astype(np.float16),
        bias=(sharpness * bias + shift).astype(np.float32),
        lean=_lean(truth, np.zeros(classes), recipe),
    )
    to_traffic = _shift_to_traffic(examples, head, held_out, scores)
    mix_shift = mix_shift if to_traffic is None else to_traffic
    shifted = replace(
        head, bias=(head.bias + mix_shift).astype(np.float32), lean=_lean(truth, mix_shift, recipe)
    )
    return Fitted(shifted, held_out, scores, head.calibration, to_traffic is not None)


def _lean(truth: Doubles, mix_shift: Doubles, recipe: Recipe) -> Floats:
    mix = log_softmax(np.log(truth.sum(0, keepdims=True) + 1) + mix_shift)[0]
    return np.asarray(-recipe.lean * mix, np.float32)


def _shift_to_traffic(examples: Examples, head: LightHead, held_out: Ints, scores: Doubles) -> Doubles | None:
    """From logits for the examples' mix of labels to logits for that of the unlabelled posts."""
    traffic, chosen = examples.traffic, ~examples.drawn[held_out]
    if traffic is None:
        return None
    rows, vector = held_out[chosen], traffic.columns[VECTOR]
    mix = estimate_mix(
        Sample(examples.features.dense[rows, vector], scores[chosen]),
        examples.labels[rows],
        Sample(traffic.dense[:, vector], HeadStack([head]).scores(traffic)[0].astype(np.float64)),
        np.bincount(examples.labels[examples.drawn], minlength=len(head.bias)).astype(np.float64),
    )
    return None if mix is None else np.log(mix / scores[chosen].mean(0))


def _dense_scales(features: Features, recipe: Recipe) -> tuple[Doubles, Doubles]:
    """The mean of each column, and a factor for it. Vectors lie about one from their mean before `vector`."""
    dense = features.dense.astype(np.float64)
    scales = np.full(dense.shape[1], recipe.scores)
    vector = features.columns[VECTOR]
    scales[vector] = recipe.vector / max(np.sqrt(dense[:, vector].var(0).sum()), 0.1)
    return dense.mean(0), scales


def _matrix(
    features: Features, count: int, classes: int, dense: Doubles, recipe: Recipe
) -> tuple[NDArray[np.uint32], Doubles, Matrix]:
    """The n-grams' keys, a factor for each, and all features with a column for the bias first."""
    hashes, rows, values = ngram_entries(features.texts)
    # The examples alone give keys, so that nothing of an anchor's text is kept in the head.
    keys, texts = np.unique(hashes[rows < count], return_counts=True)
    commonest = np.sort(np.argsort(-texts, kind="stable")[: MOST_NGRAM_WEIGHTS // classes])
    keys, texts = keys[commonest], texts[commonest]
    rarity = 1 + np.log((count + 1) / (texts + 1))
    rarity *= recipe.ngrams / np.sqrt(np.average(rarity**2, weights=texts))
    known = np.isin(hashes, keys)
    columns = np.searchsorted(keys, hashes[known])
    with_bias = np.hstack([np.full((len(dense), 1), recipe.bias), dense])
    return keys, rarity, Matrix(with_bias, rows[known], columns, values[known] * rarity[columns], len(keys))


def _folds(examples: Examples) -> Ints:
    """Each label is dealt evenly, and copies of a text stay together. Anchors are in no fold."""
    texts, count = examples.features.texts, len(examples.labels)
    label_of = dict(zip(texts[:count], examples.labels.tolist(), strict=True))
    dealt = sorted(label_of, key=lambda text: (label_of[text], zlib.crc32(text.encode())))
    fold_of = {text: place % FOLDS for place, text in enumerate(dealt)}
    return np.array([fold_of[text] for text in texts[:count]] + [-1] * (len(texts) - count))


def _cross_validate(matrix: Matrix, truth: Doubles, offsets: Doubles, folds: Ints) -> tuple[Ints, Doubles]:
    logits, held_out = offsets.copy(), np.zeros(len(folds), np.bool_)
    for fold in range(folds.max() + 1):
        unseen = folds == fold
        weights = regress(matrix.only(~unseen), truth[~unseen], offsets[~unseen])
        logits[unseen] += matrix.only(unseen).logits(weights)
        held_out |= unseen
        if held_out.sum() >= ENOUGH_HELD_OUT:
            break
    return np.flatnonzero(held_out), logits[held_out]


def _calibrate(logits: Doubles, truth: Doubles, drawn: NDArray[np.bool_]) -> tuple[float, Doubles, Doubles]:
    """A factor and a shift that make held-out scores honest, and a further shift for the random draws.

    Examples that were searched for hold far more of a rare label than the traffic does. The draws do not.
    """
    classes = truth.shape[1]
    spreads = np.array([SHARPNESS_SPREAD, *[1.0] * classes, *[MIX_SPREAD] * classes])

    def unpacked(point: Doubles) -> tuple[float, Doubles, Doubles]:
        scaled = point * spreads
        return 1 + scaled[0], scaled[1 : 1 + classes], scaled[1 + classes :]

    def loss(point: Doubles) -> tuple[float, Doubles]:
        sharpness, shift, mix_shift = unpacked(point)
        misfit, errors = cross_entropy(sharpness * logits + shift + drawn[:, None] * mix_shift, truth)
        slope = np.hstack([(errors * logits).sum(), errors.sum(0), errors[drawn].sum(0)])
        return misfit + (point**2).sum() / 2, slope * spreads + point

    sharpness, shift, mix_shift = unpacked(minimise(loss, np.zeros(len(spreads))))
    # Where the examples show nothing, chance can make it negative, which would turn every answer round.
    return max(sharpness, 0.1), shift, mix_shift
