"""How common each label is in the traffic, told from a head's scores for posts that nobody has labelled."""

from typing import NamedTuple

import numpy as np

from tingchao.models.batching import Floats, Ints
from tingchao.models.regression import Doubles

_PRIOR_POSTS = 2.0  # with the examples' mix, so that no label is found to be impossible
_STEPS = 300
_Z = 2.5  # standard errors by which the mean scores must differ
_LEAST_LIKENESS = 0.38  # posts from the examples' own source reach 0.5 or more
_MOST_COMPARED = 300  # examples


class Sample(NamedTuple):
    vectors: Floats  # of unit length
    scores: Doubles  # calibrated to the examples' mix, by a head that was not fitted on these texts


def estimate_mix(examples: Sample, labels: Ints, traffic: Sample, drawn: Doubles) -> Doubles | None:
    """By expectation maximisation (Saerens et al., 2002). `drawn` counts the labels of any random draws.

    It is the examples' mix unless the scores show otherwise. None where the posts are too unlike the
    examples to tell: their scores then say what the head does not know, and not what the labels are.
    """
    assumed = found = np.asarray(examples.scores.mean(0))
    # The scores are only as good as the examples that calibrated them, however many posts there are.
    weight = 1 / (1 / len(examples.scores) + 1 / len(traffic.scores))
    for _ in range(_STEPS if _scores_differ(examples.scores, traffic.scores) else 0):
        odds = traffic.scores * (found / assumed)
        counts = weight * (odds / odds.sum(1, keepdims=True)).mean(0) + drawn + _PRIOR_POSTS * assumed
        found = counts / counts.sum()
    likeness = _likeness(examples.vectors, traffic.vectors, (found / assumed)[labels])
    return found if likeness >= _LEAST_LIKENESS else None


def _scores_differ(one: Doubles, other: Doubles) -> bool:
    error = np.sqrt(one.var(0) / len(one) + other.var(0) / len(other))
    return bool((abs(one.mean(0) - other.mean(0)) > _Z * error).any())


def _likeness(examples: Floats, posts: Floats, weights: Doubles) -> float:
    """The chance that an example's nearest neighbour is a post, among as many posts as examples.

    It rests on ranks alone, so it means the same for any encoder. Copies of an example count once.
    """
    examples, firsts = np.unique(examples, axis=0, return_index=True)
    step = -(-len(examples) // _MOST_COMPARED)
    examples, weights = examples[::step], weights[firsts][::step]
    among_themselves = np.einsum("ed,fd->ef", examples, examples)
    np.fill_diagonal(among_themselves, -1)
    nearer = (np.einsum("ed,pd->ep", examples, posts) >= among_themselves.max(1, keepdims=True)).mean(1)
    return float(np.average(1 - (1 - nearer) ** len(examples), weights=weights))
