from datetime import timedelta

from tests.factories import NOON, make_post
from tingchao.app.seeding import seed
from tingchao.core.health import SourceHealth
from tingchao.core.state import hold_lease
from tingchao.core.topics import Topic, Watchlist, watched_topics

MINUTE = timedelta(minutes=1)


def test_a_topic_takes_any_keyword_and_no_exclusion():
    watchlist = Watchlist([Topic(name="单车", keywords=["共享单车", "ofo"], exclude=["广告"], target="涨价")])
    assert watchlist.topics_of(make_post(text="共享單車又贵了", topics=("话题",))) == ("单车", "话题")
    assert watchlist.topics_of(make_post(text="ＯＦＯ")) == ("单车",)
    assert watchlist.topics_of(make_post(text="共享单车广告")) == ()
    assert watchlist.targets_of(make_post(topics=("单车", "话题"))) == ("涨价",)


def test_an_edit_outlasts_a_restart_but_not_a_change_of_the_file(sqlite_store):
    shelf = watched_topics(sqlite_store.state)

    def start(*topics):
        seed(sqlite_store.state, "topics", shelf, {topic.name: topic for topic in topics})
        return {name: topic.target for name, topic in shelf.all().items()}

    start(Topic(name="a"), Topic(name="b"))
    shelf.put("a", Topic(name="a", target="edited"))
    assert start(Topic(name="a"), Topic(name="b")) == {"a": "edited", "b": None}
    assert start(Topic(name="a", target="filed")) == {"a": "filed"}


def test_a_lease_has_one_holder_until_it_runs_out(sqlite_store):
    def hold(holder, at):
        return hold_lease(sqlite_store.state, "job", holder, MINUTE, lambda: at)

    assert [hold("a", NOON), hold("b", NOON), hold("a", NOON)] == [True, False, True]
    assert [hold("b", NOON + 2 * MINUTE), hold("a", NOON + 2 * MINUTE)] == [True, False]


def test_a_crawler_that_stops_reporting_was_blind_meanwhile():
    health = SourceHealth(name="weibo", interval_seconds=60, checked_at=NOON)
    assert health.as_of(NOON + MINUTE).condition == "ok"
    assert health.as_of(NOON + 10 * MINUTE).condition == "blind"
    back = health.reporting("ok", "", NOON + 10 * MINUTE)
    assert [(s.condition, s.since, s.until) for s in back.stretches] == [("blind", NOON, NOON + 10 * MINUTE)]
