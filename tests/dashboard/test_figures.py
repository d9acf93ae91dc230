"""The arithmetic behind the pages."""

import random
import threading
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.dashboard.conftest import backend_of
from tests.dashboard.night import TOPIC, at
from tests.factories import make_record
from tingchao.core.filter import Filter
from tingchao.core.reviews import Review, add_review
from tingchao.dashboard import charts
from tingchao.dashboard.queries.counts import tallies
from tingchao.dashboard.queries.phrases import emerging_phrases, phrases_in
from tingchao.dashboard.queries.review import accuracy, corrected_share, next_to_review, wilson
from tingchao.dashboard.queries.scope import HOUR, scope_of
from tingchao.dashboard.queries.summary import summary
from tingchao.dashboard.queries.timeline import timeline
from tingchao.dashboard.queries.topics import emerging_topics
from tingchao.dashboard.sharing import SharedAnswers

moments = st.datetimes(datetime(1971, 1, 1), datetime(2199, 1, 1), timezones=st.just(UTC))  # noqa: DTZ001


@given(moments, moments)
def test_any_period_gets_a_readable_axis_that_covers_it(one, other):
    since, until = sorted((one, other))
    scope = scope_of(None, Filter(since=since, until=until))
    assert scope.start <= since and until <= scope.end
    assert 1 <= len(scope.starts) <= 92
    assert all(0 <= tick.at <= 100 for tick in charts.time_ticks(scope))


@given(st.lists(st.tuples(st.integers(0, 10**7), st.integers(0, 10**7)), min_size=1, max_size=92))
def test_bars_stay_inside_their_panel(columns):
    bars = charts.stacked([charts.Series("", "", values) for values in zip(*columns, strict=True)])
    assert all(box.x >= 0 and box.x + box.width <= 100 and box.y >= -0.01 for box in bars.boxes)


def test_history_and_the_newest_hours_add_up(night):
    for by, every in ((None, None), (None, 2 * HOUR), ("target", None)):
        counted = sorted(tallies(night, Filter(), by, every), key=lambda tally: str(tally.start))
        assert counted == night.store.tally(Filter(), by=by, every=every)


def test_a_steady_stream_equals_its_previous_period_even_early_in_a_bucket(sqlite_store):
    now = at(2) + timedelta(seconds=5)
    sqlite_store.upsert([make_record(n, created_at=now - timedelta(seconds=n)) for n in range(2000)])
    backend = backend_of(sqlite_store, lambda: now)
    found = summary(backend, scope_of(backend, Filter(), "15m"))
    assert found.total == found.previous.total == 14 * 60 + 6


def test_posts_with_only_a_day_are_drawn_by_day_or_owned_up_to(empty):
    empty.store.upsert([make_record(n, created_at=at(-24 * n), precision="day") for n in range(3)])
    assert [bucket.posts for bucket in timeline(empty, scope_of(empty, Filter())).buckets] == [1, 1, 1]
    empty.store.upsert([make_record(9, created_at=at(1))])
    drawn = timeline(empty, scope_of(empty, Filter()))
    assert (sum(bucket.posts for bucket in drawn.buckets), drawn.untimed) == (1, 3)


def test_a_stretch_without_scores_is_marked_and_has_no_share(empty):
    empty.store.upsert(
        [
            make_record(n, created_at=at(1, n // 6), bullying=None if 12 <= n < 24 else "none")
            for n in range(36)
        ]
    )
    drawn = timeline(empty, scope_of(empty, Filter()))
    assert [(s.kind, s.since, s.until) for s in drawn.stretches] == [("unscored", at(1, 2), at(1, 4))]
    assert [bucket.abusive.value for bucket in drawn.buckets] == [0, 0, None, None, 0, 0]


def test_what_emerges_is_new_and_not_merely_large(night):
    night.store.upsert(
        [make_record(n, text="听说自来水停供", topics=("停水",), created_at=at(3, 30 + n)) for n in range(20)]
    )
    scope = scope_of(night, Filter())
    assert [riser.name for riser in emerging_topics(night, scope, 5)] == ["停水"]
    assert "自来水" in emerging_phrases(night, scope, 5)[0].text


def test_phrases_leave_out_decoration_and_fold_scripts():
    assert phrases_in("#夜市搬迁# @用户 [笑cry] 這個攤位真的是 https://t.test/abc") == {"摊位"}


def test_the_corrected_interval_holds_the_true_share_as_often_as_it_says():
    chance, flagged, among_flagged, among_rest = random.Random(1), 0.1, 0.7, 0.05
    held = []
    for _ in range(1000):
        size = sum(chance.random() < flagged for _ in range(100))
        right = sum(chance.random() < among_flagged for _ in range(size))
        missed = sum(chance.random() < among_rest for _ in range(100 - size))
        if found := corrected_share(flagged, wilson(right, size), wilson(missed, 100 - size)):
            held.append(found.low <= flagged * among_flagged + (1 - flagged) * among_rest <= found.high)
    assert 0.93 <= sum(held) / len(held) <= 0.99


def test_only_a_random_sample_of_these_posts_counts_toward_accuracy(backend):
    backend.store.upsert(
        [make_record(n, bullying="other" if n < 10 else "none", topics=(TOPIC,) * (n % 2)) for n in range(40)]
    )
    backend.store.refresh()
    everything, topic = Filter(), Filter(topic=TOPIC)
    for n in range(20):  # 8 of the 10 flagged are abusive, and 1 of 10 others
        label = "gender" if 2 <= n <= 10 else "none"
        add_review(backend.store.state, Review(id=str(n), bullying=label, drawn_from=everything))
    add_review(backend.store.state, Review(id="20", bullying="other"))
    add_review(backend.store.state, Review(id="21", bullying="other", drawn_from=topic))
    add_review(backend.store.state, Review(id="22", bullying="other", drawn_from=Filter(since=at(1))))

    found = accuracy(backend, everything)
    assert (found.reviewed, found.precision.value, found.recall.value) == (20, 0.8, 8 / 9)
    assert found.corrected.value == pytest.approx(0.25 * 0.8 + 0.75 * 0.1)
    assert accuracy(backend, topic).reviewed == 11
    assert len(next_to_review(backend, everything, "random", 99)) == 20
    assert len(next_to_review(backend, everything, "uncertain", 99)) == 17


def test_a_label_given_outside_a_draw_does_not_count_toward_accuracy(backend):
    backend.store.upsert([make_record(1, bullying="other")])
    backend.store.refresh()
    add_review(backend.store.state, Review(id="1", stance={TOPIC: "none"}, drawn_from=Filter()))
    add_review(backend.store.state, Review(id="1", bullying="other"))
    assert accuracy(backend, Filter()).reviewed == 0
    assert len(next_to_review(backend, Filter(), "random", 9)) == 1


def test_viewers_who_ask_together_share_one_answer():
    answers, asked, gate = SharedAnswers(timer=lambda: 0), [], threading.Barrier(20)

    def view():
        gate.wait()
        answers.get("total", lambda: asked.append(1))

    viewers = [threading.Thread(target=view) for _ in range(20)]
    for viewer in viewers:
        viewer.start()
    for viewer in viewers:
        viewer.join()
    assert asked == [1]


def test_a_steadily_slow_answer_is_kept_longer_and_a_failure_is_not_kept():
    time = [0.0]
    answers = SharedAnswers(timer=lambda: time[0])

    def ask(after):
        time[0] += after
        return answers.get("total", lambda: time.insert(0, time[0] + 1) or time[0], patience=10)

    assert [ask(after) for after in (0, 1, 5, 5)] == [1, 3, 3, 14]
    with pytest.raises(ZeroDivisionError):
        answers.get("share", lambda: 1 / 0)
    assert answers.get("share", lambda: 0.5) == 0.5
