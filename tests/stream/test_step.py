import pytest

from tests.factories import FakeAnalyzer, make_post
from tingchao.core.filter import Filter
from tingchao.core.topics import Topic, watched_topics
from tingchao.stream.batching import BatchLimits, in_batches
from tingchao.stream.step import BatchStep


@pytest.fixture
def analyzer():
    return FakeAnalyzer()


@pytest.fixture
def step(analyzer, sqlite_store):
    return BatchStep(analyzer, sqlite_store)


def test_only_own_words_are_scored_and_a_bare_repost_is_only_counted(step, analyzer, sqlite_store):
    step.process([make_post(1, "别骂了//@用户: gender"), make_post(2, "//@用户: gender")])
    assert [passage.text for passage in analyzer.seen] == ["别骂了"]
    [tally] = sqlite_store.tally(Filter())
    assert (tally.posts, tally.scored, tally.abusive) == (2, 1, 0)


def test_only_watched_topics_with_a_target_get_a_stance(step, analyzer, sqlite_store):
    watched_topics(sqlite_store.state).put("夜市", Topic(name="夜市", target="夜市搬迁"))
    step.process([make_post(1, "夜市 favor"), make_post(2, "别的事 favor")])
    assert [passage.targets for passage in analyzer.seen] == [("夜市搬迁",), ()]


def test_a_redelivery_is_neither_new_nor_scored_again(step, analyzer, sqlite_store):
    assert step.process([make_post(1), make_post(1)]).new == 1
    assert step.process([make_post(1, likes=3)]).new == 0
    assert len(analyzer.seen) == 1
    assert sqlite_store.get(["weibo:1"])["weibo:1"].post.likes == 3


def test_a_fuller_text_or_a_new_model_is_scored_again(step, sqlite_store):
    step.process([make_post(1, "前半", truncated=True)])
    step.process([make_post(1, "前半 other")])
    BatchStep(FakeAnalyzer("newer"), sqlite_store).process([make_post(1, "前半", truncated=True)])
    analysis = sqlite_store.get(["weibo:1"])["weibo:1"].analysis
    assert (analysis.model, analysis.bullying.label) == ("newer", "other")


def test_a_post_that_crashes_inference_costs_no_other_its_labels(step, sqlite_store):
    outcome = step.process([make_post(n, "crash" if n == 5 else "好") for n in range(9)])
    assert [failure.post.id for failure in outcome.unscored] == ["5"]
    [tally] = sqlite_store.tally(Filter())
    assert (tally.posts, tally.scored) == (9, 8)


def test_a_broken_model_stops_the_step_with_nothing_stored(step, analyzer, sqlite_store, monkeypatch):
    monkeypatch.setattr(analyzer, "analyze", lambda passages: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        step.process([make_post()])
    assert sqlite_store.count(Filter()) == 0


def test_reading_stays_a_few_batches_ahead_of_storing(step):
    posts = (make_post(n, "字" * 92) for n in range(1000))
    assert next(step.process_all(in_batches(posts, BatchLimits(tokens=1000)))).posts == 10
    assert int(next(posts).id) <= 50
