"""Rescoring changes labels and topics, and neither incidents nor who is told."""

from dataclasses import replace

import pytest

from tests.alerts.streams import Live, at, minute_of, pile_on, talk
from tests.factories import FakeAnalyzer, make_analysis
from tingchao.core.filter import Filter
from tingchao.core.rules import Rule, save_rule
from tingchao.core.topics import Topic, watched_topics
from tingchao.stream.rescoring import Reviser, Sweep


class Blanket(FakeAnalyzer):
    """A new model that gives every post the same label."""

    def analyze(self, passages):
        return [make_analysis(self.version, model=self.version) for _ in passages]


def rescore(store, label):
    reviser = Reviser(store, lambda: Blanket(label), to_new_model=True)
    assert Sweep(store, reviser, lambda: None).cover(Filter(), print).changed


def crawl_again(store):
    """New counts make the evaluator look at these posts' hours once more."""
    posts = [record.post for record in store.scan(Filter())][::10]
    store.upsert([replace(talk(0, 1)[0], post=replace(post, likes=7), scored_at=0) for post in posts])


@pytest.mark.parametrize("label", ["none", "gender"])
def test_past_incidents_stay_as_they_were_and_no_one_is_told(store, label):
    live = Live(store)
    live.run([-1], pile_on(-600, -570) + pile_on(-100, -70, topic="球赛"))
    live.run(range(0, 61, 10), pile_on(0, 20))
    before, told = live.incidents, live.told
    assert [incident.status for incident in before] == ["resolved"] * 3

    rescore(store, label)
    live.run([61])
    crawl_again(store)
    live.run([62])
    live.restart()
    live.run([63, 64])

    assert (live.incidents, live.told) == (before, told)


def test_old_posts_that_are_flagged_afresh_open_no_incident(store, monkeypatch):
    monkeypatch.setattr("tingchao.alerts.evaluator._WRITE_DELAY", at(0) - at(0))
    live = Live(store)
    live.run([0], talk(-600, -570, rate=7, share=0) + talk(-100, -70, rate=7, share=0))
    rescore(store, "gender")
    live.run([1, 2])

    assert (live.incidents, live.told) == ([], [])


def test_an_open_incident_keeps_its_course_and_closes_once(sqlite_store):
    live = Live(sqlite_store)
    live.run(range(5, 21, 5), pile_on(0, 20))
    (before,) = live.incidents
    rescore(sqlite_store, "none")
    live.run(range(21, 60, 4))

    (after,) = live.incidents
    assert after == before.model_copy(update={"resolved_at": at(35), "notices": after.notices})
    assert live.news == ["opened", "resolved"]


def test_what_happens_after_a_rescoring_is_still_seen(sqlite_store):
    live = Live(sqlite_store)
    live.run(range(5, 61, 5), pile_on(0, 20))
    assert live.news == ["opened", "resolved"]
    rescore(sqlite_store, "none")
    live.run(range(65, 80, 5), pile_on(62, 80, share=0.9) + pile_on(-300, -280), late=3)

    assert [minute_of(incident.started_at) // 20 for incident in live.incidents] == [3, 0, -15]
    assert live.news[2:] == ["opened"]


def test_a_topic_whose_past_is_half_filled_in_is_no_burst(sqlite_store):
    live = Live(sqlite_store)
    save_rule(sqlite_store.state, Rule(name="busy", kind="volume"))
    live.run([0], talk(-300, 0, rate=5, share=0, topic=None, text="聊聊夜市"))
    watched_topics(sqlite_store.state).put("夜市", Topic(name="夜市"))
    sweep = Sweep(sqlite_store, Reviser(sqlite_store, FakeAnalyzer), lambda: None, stride=70)

    sweep.advance()
    live.run([0.5])
    while not sweep.advance().is_finished:
        pass
    live.run([1, 2], talk(0, 2, rate=5, share=0))
    assert live.incidents == []

    live.run([10], talk(2, 10, rate=60, share=0))
    assert live.news == ["opened"]
