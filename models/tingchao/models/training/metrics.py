"""The scores that models are chosen and reported by. Labels are numbers; one below zero is no answer."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray


def tallies(truth: ArrayLike, predicted: ArrayLike, classes: int) -> NDArray[np.int64]:
    """For each class: the rows rightly given it, all those given it, and all those that are of it."""
    truth, predicted = np.asarray(truth, np.int64), np.asarray(predicted, np.int64)
    groups = (truth[truth == predicted], predicted[predicted >= 0], truth)
    return np.stack([np.bincount(group, minlength=classes) for group in groups])


def f1_scores(truth: ArrayLike, predicted: ArrayLike, classes: int) -> NDArray[np.float64]:
    right, given, actual = tallies(truth, predicted, classes)
    return np.asarray(2 * right / np.maximum(given + actual, 1))


def macro_f1(truth: ArrayLike, predicted: ArrayLike, classes: int) -> float:
    """Over the classes that some row is of."""
    return float(f1_scores(truth, predicted, classes)[np.unique(np.asarray(truth))].mean())


def nlpcc_score(truth: ArrayLike, predicted: ArrayLike, targets: Sequence[str]) -> float:
    """The mean over targets of the mean F1 of favor and against."""
    groups = [np.asarray(targets) == target for target in sorted(set(targets))]
    truth, predicted = np.asarray(truth), np.asarray(predicted)
    return float(np.mean([f1_scores(truth[rows], predicted[rows], 3)[:2] for rows in groups]))
