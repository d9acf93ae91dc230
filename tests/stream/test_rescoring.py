import math
import threading
from dataclasses import replace
from datetime import timedelta

import pytest

from tests.factories import NOON, FakeAnalyzer, make_post
from tingchao.core.analysis import Prediction
from tingchao.core.clock import now
from tingchao.core.filter import Filter
from tingchao.core.rescoring import rescoring_progress
from tingchao.core.state import Lease, Shelf, hold_lease
from tingchao.core.teaching import Subject, head_revisions, set_head_revision
from tingchao.core.topics import Topic, watched_topics
from tingchao.stream.rescoring import Pace, Reviser, Sweep
from tingchao.stream.step import BatchStep

REFUND = Subject("退款")


class TaughtAnalyzer(FakeAnalyzer):
    """Gives each taught task its head's revision as the label. The model "harsh" flags every post."""

    def __init__(self, state, version="fake"):
        super().__init__(version)
        self.state = state
        self.meanwhile = lambda: None

    def analyze(self, passages):
        heads, analyses = head_revisions(self.state), super().analyze(passages)
        for passage, analysis in zip(passages, analyses, strict=True):
            analysis.revision = heads.of(passage.targets)
            analysis.predictions |= {
                task: Prediction(name, {name: 1.0}) for task, name in heads.tasks.items()
            }
            analysis.stance = tuple(replace(s, taught=s.target in heads.targets) for s in analysis.stance)
            if self.version == "harsh":
                analysis.predictions["bullying"].label = "other"
        meanwhile, self.meanwhile = self.meanwhile, lambda: None
        meanwhile()
        return analyses


class Rig:
    def __init__(self, store):
        self.store = store
        self.analyzer = TaughtAnalyzer(store.state)

    def receive(self, *texts, run="live"):
        """Their ids count up from 0, and so do their minutes."""
        posts = [make_post(n, text, NOON + timedelta(minutes=n)) for n, text in enumerate(texts)]
        self.process(*posts, run=run)

    def process(self, *posts, run="live"):
        BatchStep(self.analyzer, self.store).process(posts, run)
        self.analyzer.seen.clear()

    def watch(self, name="夜市", **fields):
        watched_topics(self.store.state).put(name, Topic(name=name, **fields))

    def teach(self, revision, subject=REFUND):
        set_head_revision(self.store.state, subject, revision)

    def sweep(self, **options):
        """A new one each time, as a process that has just started would make."""
        return Sweep(
            self.store, Reviser(self.store, lambda: self.analyzer, **options), lambda: None, stride=4
        )

    def settle(self):
        """The texts that the model was given."""
        while not self.sweep().advance().is_finished:
            pass
        seen, self.analyzer.seen = self.analyzer.seen, []
        return sorted(passage.text for passage in seen)

    def ids(self, **conditions):
        self.store.refresh()
        return [int(record.post.id) for record in self.store.scan(Filter(**conditions))]

    def analysis(self, id):
        return self.store.get([f"weibo:{id}"])[f"weibo:{id}"].analysis


@pytest.fixture
def rig(store):
    return Rig(store)


@pytest.fixture
def embedded(sqlite_store):
    return Rig(sqlite_store)


def test_a_topic_is_added_edited_and_removed_without_the_model(rig):
    rig.receive("夜市真热闹", "夜市招聘", "别的事", "//@用户: 夜市")
    rig.process(make_post(9, "自带话题的招聘", topics=("夜市",)))
    rig.watch()
    assert not rescoring_progress(rig.store.state).is_finished
    assert (rig.settle(), rig.ids(topic="夜市")) == ([], [0, 9, 1, 3])
    rig.watch(exclude=["招聘"])
    assert (rig.settle(), rig.ids(topic="夜市")) == ([], [0, 9, 3])
    watched_topics(rig.store.state).remove("夜市")
    assert (rig.settle(), rig.ids(topic="夜市")) == ([], [9])
    progress = rescoring_progress(rig.store.state)
    assert (progress.is_finished, progress.done, progress.total, progress.share) == (True, 5, 5, 1)


def test_only_the_posts_of_a_target_are_scored_for_it(rig):
    rig.receive("夜市 favor", "别的事 favor")
    rig.watch(target="搬迁")
    assert (rig.settle(), rig.ids(target="搬迁", stance="favor")) == (["夜市 favor"], [0])
    rig.watch(target="涨价")
    assert (rig.settle(), rig.ids(target="搬迁"), rig.ids(target="涨价")) == (["夜市 favor"], [], [0])
    rig.teach("r1", Subject("stance", "涨价"))
    assert (rig.settle(), rig.ids(taught=True)) == (["夜市 favor"], [0])
    rig.watch()
    assert (rig.settle(), rig.ids(target="涨价")) == ([], [])


def test_a_taught_label_comes_changes_and_goes_and_no_replay_is_touched(rig):
    rig.receive("夜市", "别的事")
    rig.receive("夜市", run="trial")
    replayed = rig.store.get(["weibo:0"], "trial")
    rig.watch(target="搬迁")
    for revision in ("r1", "r2"):
        rig.teach(revision)
        rig.settle()
        assert rig.ids(label=f"退款={revision}") == [0, 1]
    rig.teach(None)
    rig.settle()
    assert rig.analysis(0).labels == {}
    assert rig.store.get(["weibo:0"], "trial") == replayed


def test_a_new_model_changes_stored_labels_only_on_request(rig):
    rig.receive("夜市 favor", "别的事", "第三条")
    rig.analyzer.version = "harsh"
    assert rig.settle() == []
    rig.watch(target="搬迁")
    rig.teach("r1")
    rig.settle()
    assert (rig.ids(label="退款=r1"), rig.ids(target="搬迁")) == ([0, 1, 2], [0])
    assert (rig.ids(bullying="any"), rig.analysis(0).model) == ([], "fake")

    for changed in (2, 0):
        counts = rig.sweep(to_new_model=True).cover(Filter(since=NOON + timedelta(minutes=1)), print)
        assert (counts.posts, counts.changed) == (2, changed)
    assert (rig.ids(bullying="any"), rig.analysis(1).model) == ([1, 2], "harsh")


def test_keystrokes_neither_keep_old_posts_waiting_nor_new_ones(embedded):
    embedded.receive(*(f"帖子{n}" for n in range(20)))
    for key in range(5):
        embedded.teach(f"r{key}")
        embedded.sweep().advance()
        assert embedded.ids(label=f"退款=r{key}")[-4:] == [16, 17, 18, 19]
    assert embedded.ids(label="退款=r4")[:4] == [0, 1, 2, 3]
    embedded.settle()
    assert embedded.ids(label="退款=r4") == list(range(20))


def test_work_that_was_cut_off_goes_on_where_it_stopped(rig, monkeypatch):
    rig.receive(*(f"帖子{n:02}" for n in range(12)))
    rig.teach("r1")
    rig.sweep().advance()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(rig.store, "revise", lambda records: 1 / 0)
        rig.sweep().advance()
    progress = rescoring_progress(rig.store.state)
    assert (progress.done, progress.total) == (4, 12)
    rig.analyzer.seen.clear()
    assert rig.settle() == [f"帖子{n:02}" for n in range(8)]


def test_more_posts_of_one_instant_than_a_stride_holds_are_all_done(rig):
    rig.process(*(make_post(n) for n in range(10)))
    rig.watch()
    rig.settle()
    assert len(rig.ids(topic="夜市")) == 10


def test_a_batch_that_was_in_flight_during_the_whole_sweep_is_not_missed(rig):
    rig.analyzer.meanwhile = lambda: (rig.watch(), rig.settle())
    rig.receive("夜市")
    rig.settle()
    assert rig.ids(topic="夜市") == [0]


def test_a_fuller_copy_or_a_deletion_during_rescoring_wins(rig):
    rig.process(make_post(0, "前半", truncated=True), make_post(1))
    rig.teach("r1")
    rig.analyzer.meanwhile = lambda: (
        rig.process(make_post(0, "前半 other")),
        rig.store.delete(Filter(ids=["1"])),
    )
    rig.settle()
    assert rig.ids() == rig.ids(bullying="other", label="退款=r1") == [0]


def test_a_post_that_the_model_fails_on_keeps_its_labels(embedded, monkeypatch):
    embedded.receive("好", "坏 other")
    embedded.teach("r1")
    analyze = embedded.analyzer.analyze
    monkeypatch.setattr(
        embedded.analyzer,
        "analyze",
        lambda passages: analyze([replace(p, text=p.text.replace("坏", "crash")) for p in passages]),
    )
    embedded.settle()
    assert (embedded.ids(label="退款=r1"), embedded.ids(bullying="other")) == ([0], [1])


def test_a_result_that_the_store_refuses_holds_up_no_other(embedded, monkeypatch):
    embedded.receive("好", "坏", "也好")
    embedded.teach("r1")
    analyze = embedded.analyzer.analyze

    def with_a_broken_score(passages):
        analyses = analyze(passages)
        for passage, analysis in zip(passages, analyses, strict=True):
            analysis.bullying.scores["none"] = math.nan if passage.text == "坏" else 0.9
        return analyses

    monkeypatch.setattr(embedded.analyzer, "analyze", with_a_broken_score)
    embedded.settle()
    assert (embedded.ids(label="退款=r1"), embedded.ids(bullying="none")) == ([0, 2], [0, 1, 2])


def test_revising_a_post_is_no_new_write(rig):
    rig.receive("夜市")
    began = now()
    rig.watch()
    rig.settle()
    assert (rig.store.hours_written(began), rig.store.hours_written(began - timedelta(hours=1))) == (
        [],
        [NOON],
    )


def test_the_batch_step_scores_a_redelivery_of_another_revision(embedded):
    embedded.receive("好")
    embedded.teach("r1")
    embedded.receive("好")
    assert embedded.ids(label="退款=r1") == [0]


def test_an_exclusion_in_the_full_text_takes_back_the_cut_copys_topic(rig):
    rig.watch(exclude=["招聘"], target="搬迁")
    rig.process(make_post(0, "夜市", truncated=True))
    rig.process(make_post(0, "夜市招聘"))
    assert rig.ids(topic="夜市") == rig.ids(target="搬迁") == []


def test_one_process_works_at_a_time_and_another_takes_over_from_a_dead_one(store):
    one, other = (Pace(store.state, lambda: 0, threading.Event()) for _ in range(2))
    with one.turn() as is_first:
        with other.turn() as is_second:
            assert (is_first, is_second) == (True, False)
        Shelf(store.state, "leases", Lease).update(
            "rescoring", lambda old: Lease(holder=old.holder, until=NOON)
        )
        assert hold_lease(store.state, "rescoring", "a third", timedelta(minutes=1))
        one.give_way()
        pytest.fail("it went on without the turn")


@pytest.mark.parametrize(
    ("backlogs", "rests"),
    [([0], 0), ([900, 500, 20], 2), ([900, 900], 1), (range(1000, 2000), 5)],
    ids=["idle", "draining", "no worker", "never letting up"],
)
def test_it_rests_while_live_posts_queue(sqlite_store, backlogs, rests):
    class Stop(list):
        wait = list.append

    waits = Stop()
    Pace(sqlite_store.state, iter(backlogs).__next__, waits).give_way()
    assert sum(waits) == rests
