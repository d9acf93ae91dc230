"""The regression and its calibration, on made-up features whose truth is known."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.linear_model import LogisticRegression

from tingchao.app.teaching.validation import checkpoint
from tingchao.models import teaching
from tingchao.models.light_heads import Features, HeadStack, LightHead
from tingchao.models.regression import Matrix, log_softmax, regress
from tingchao.models.scoring import labels_of


def features_of(labels, random, separation=1.0):
    """The label shows, through noise, in the vector alone."""
    vectors = random.normal(size=(len(labels), 8)).astype(np.float32)
    vectors[:, 0] += separation * (2 * labels - 1)
    return Features.of([f"{random.integers(10**6)}" for _ in labels], vectors, {})


def fitted(features, labels, classes=2, drawn=None, traffic=None):
    drawn = np.zeros(len(labels), bool) if drawn is None else drawn
    examples = teaching.Examples(features, labels, np.ones(len(labels), bool), drawn, traffic)
    return teaching.fit(examples, "task", classes, teaching.OWN_TASK)


def scores_of(head, features):
    return HeadStack([head]).scores(features)[0]


def test_the_regression_agrees_with_scikit_learn():
    random = np.random.default_rng(0)
    dense, sparse = random.normal(size=(80, 5)), random.random((80, 40)) * (random.random((80, 40)) < 0.1)
    labels = (dense[:, :3] + sparse[:, :3] + random.normal(size=(80, 3))).argmax(1)
    matrix = Matrix(dense, *sparse.nonzero(), sparse[sparse.nonzero()], 40)
    weights = regress(matrix, np.eye(3)[labels], np.zeros((80, 3)))
    both = np.hstack([dense, sparse])
    expected = LogisticRegression(fit_intercept=False, tol=1e-8).fit(both, labels).predict_proba(both)
    assert np.exp(log_softmax(matrix.logits(weights))) == pytest.approx(expected, abs=0.02)


def test_scores_mean_what_they_say():
    random = np.random.default_rng(1)
    labels, unseen = random.integers(2, size=400), random.integers(2, size=5000)
    scores = scores_of(fitted(features_of(labels, random), labels).head, features_of(unseen, random))[:, 1]
    for low in (0.0, 0.25, 0.5, 0.75):
        band = (scores >= low) & (scores < low + 0.25)
        assert unseen[band].mean() == pytest.approx(scores[band].mean(), abs=0.08)


def test_random_draws_keep_a_rare_label_rare_though_its_examples_are_balanced():
    random = np.random.default_rng(2)
    labels = np.array([0, 1] * 40 + [1] + [0] * 39)
    features, traffic = features_of(labels, random, 0.6), (random.random(3000) < 0.03).astype(int)
    unseen = features_of(traffic, random, 0.6)
    without = scores_of(fitted(features.only(range(80)), labels[:80]).head, unseen)
    head = fitted(features, labels, drawn=np.arange(120) >= 80).head
    with_draws = scores_of(head, unseen)
    assert without.argmax(1).mean() > 0.2
    assert 0.005 < labels_of(with_draws, head.calibration).mean() < 0.08
    assert with_draws[:, 1].mean() == pytest.approx(0.03, abs=0.04)


@pytest.mark.parametrize("seed", range(3))
def test_unlabelled_posts_keep_a_rare_label_rare_though_its_examples_are_balanced(seed):
    random, labels = np.random.default_rng(seed), np.array([0, 1] * 100)
    features, traffic = features_of(labels, random, 0.8), (random.random(1500) < 0.03).astype(int)
    posts = features_of(traffic, random, 0.8)
    without, given = (
        labels_of(scores_of(head, posts), head.calibration)
        for head in (fitted(features, labels).head, fitted(features, labels, traffic=posts).head)
    )
    assert without.mean() > 0.15
    assert 0.01 < given.mean() < 0.1


def test_the_reported_accuracy_is_for_the_examples_whatever_the_mix_of_the_posts():
    random, labels = np.random.default_rng(0), np.array([0, 1] * 100)
    features, posts = features_of(labels, random), features_of(np.zeros(1500, int), random)
    examples = teaching.Examples(features, labels, np.ones(200, bool), np.zeros(200, bool))
    without, shifted = fitted(features, labels), fitted(features, labels, traffic=posts)
    assert shifted.head.lean[1] > without.head.lean[1] + 1
    assert checkpoint(examples, shifted, None) == checkpoint(examples, without, None)


@pytest.mark.parametrize("related", [True, False])
def test_posts_with_the_examples_mix_or_unlike_the_examples_change_nothing(related):
    random = np.random.default_rng(4)
    labels = random.integers(2, size=200)
    features, posts = features_of(labels, random), features_of(random.integers(2, size=1500), random)
    if not related:
        posts = Features.of(posts.texts, posts.dense + np.float32([-2, 3, 0, 0, 0, 0, 0, 0]), {})
    without, result = fitted(features, labels).head, fitted(features, labels, traffic=posts)
    assert result.mix_from_traffic == related
    assert (result.head.bias, result.head.lean) == (pytest.approx(without.bias), pytest.approx(without.lean))


def test_cross_validation_is_not_flattered_by_copies_of_a_text():
    random = np.random.default_rng(3)
    labels = random.integers(2, size=100)
    features = features_of(labels, random, separation=0).only(list(range(100)) * 3)
    result = fitted(features, np.tile(labels, 3))
    assert (result.scores.argmax(1) == np.tile(labels, 3)[result.held_out]).mean() < 0.68


texts = st.text("退款好的😀a ", max_size=6)


@settings(max_examples=25)
@given(
    st.lists(st.tuples(texts.filter(bool), st.integers(0, 2)), min_size=5, max_size=12),
    st.lists(texts, min_size=1),
)
def test_any_examples_give_heads_that_answer_alike_alone_stacked_and_stored(rows, unseen):
    def features(texts):
        return Features.of(texts, np.array([[len(text), 1] for text in texts], np.float32), {})

    texts, labels = zip(*rows, strict=True)
    heads = [
        fitted(features(texts), np.array(labels), 3).head,
        fitted(features([text[::-1] + "的" for text in texts]), np.array(labels) % 2).head,
    ]
    together = HeadStack([LightHead.from_bytes(head.to_bytes()) for head in heads]).scores(features(unseen))
    for head, scores in zip(heads, together, strict=True):
        alone = np.vstack([scores_of(head, features([text])) for text in unseen])
        assert scores == pytest.approx(alone, abs=1e-5)
        assert scores.sum(1) == pytest.approx(1, abs=1e-5)
