import shutil
import sqlite3
import threading
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from tests.factories import FakeAnalyzer, make_post
from tingchao.core.clock import now
from tingchao.core.errors import BadRecord, Outage, TingchaoError
from tingchao.core.filter import Filter
from tingchao.core.jobs import Stopped
from tingchao.stream.batching import BatchLimits
from tingchao.stream.embedded import SqliteDeadLetters, SqliteLog, advance, drain
from tingchao.stream.embedded.log import SCHEMA_VERSION
from tingchao.stream.step import BatchStep

AT_ONCE = BatchLimits(deadline_seconds=0)


@pytest.fixture
def log(tmp_path):
    with closing(SqliteLog(tmp_path / "log.db", capacity=10)) as log:
        yield log


def test_a_batch_closes_at_its_token_budget_or_its_deadline(log):
    log.append([make_post(n, "字" * 92) for n in range(3)])
    assert log.next_batch("live", BatchLimits(tokens=1000, deadline_seconds=60)) == []
    assert len(log.next_batch("live", BatchLimits(tokens=200, deadline_seconds=60))) == 2
    assert len(log.next_batch("live", AT_ONCE)) == 3


def test_a_batch_whose_step_fails_is_there_after_a_restart(log, tmp_path):
    posts = [make_post(1, topics=("甲",), likes=2), make_post(2)]
    log.append(posts)
    with pytest.raises(ZeroDivisionError):
        drain(log, "live", lambda posts, run: 1 / 0, AT_ONCE, threading.Event())
    with closing(SqliteLog(tmp_path / "log.db")) as reopened:
        assert [entry.post for entry in reopened.next_batch("live", AT_ONCE)] == posts


def test_an_outage_is_waited_out(log):
    stop, attempts = threading.Event(), []

    def process(posts, run):
        attempts.append(log.backlog())
        if len(attempts) < 3:
            raise Outage("The store is down.")
        stop.set()

    log.append([make_post()])
    drain(log, "live", process, AT_ONCE, stop)
    assert (attempts, log.backlog()) == ([1, 1, 1], 0)


def test_a_post_that_the_store_refuses_holds_up_no_other(log, sqlite_store):
    log.append([make_post(1), make_post(2, likes=2**70), make_post(3)])
    advance(log, "live", BatchStep(FakeAnalyzer(), sqlite_store).process, AT_ONCE)
    assert sorted(sqlite_store.get(["weibo:1", "weibo:2", "weibo:3"])) == ["weibo:1", "weibo:3"]
    assert log.backlog() == 0
    assert [(it.post, it.stored) for it in SqliteDeadLetters(log).all()] == [("weibo:2", False)]


def refuse(posts, run):
    raise BadRecord("no")


def test_a_refused_post_is_retried_whole_in_its_run(log, sqlite_store):
    post = make_post(1, topics=("甲",), likes=2)
    log.append([post], "trial", "live")
    advance(log, "live", refuse, AT_ONCE)
    assert SqliteDeadLetters(log).retry(sqlite_store) == (1, 0, 0)
    assert [(entry.run, entry.post) for entry in log.next_batch("live", AT_ONCE)] == [("trial", post)]
    assert SqliteDeadLetters(log).count() == 0


def test_a_post_that_inference_fails_on_is_retried_unless_deleted(log, sqlite_store):
    log.append([make_post(1, "crash"), make_post(2, "crash")])
    advance(log, "live", BatchStep(FakeAnalyzer(), sqlite_store).process, AT_ONCE)
    assert [letter.stored for letter in SqliteDeadLetters(log).all()] == [True, True]
    sqlite_store.delete(Filter(ids=("1",)))
    assert SqliteDeadLetters(log).retry(sqlite_store) == (1, 0, 1)
    assert [entry.post.id for entry in log.next_batch("live", AT_ONCE)] == ["2"]


def test_an_unreadable_entry_is_set_aside_and_stays_so(log, sqlite_store):
    log.append([make_post(1), make_post(2)])
    with log.connection() as db:
        db.execute("UPDATE entries SET post = '{' WHERE position = 1")
    advance(log, "live", BatchStep(FakeAnalyzer(), sqlite_store).process, AT_ONCE)
    assert (sqlite_store.count(Filter()), log.backlog()) == (1, 0)
    assert SqliteDeadLetters(log).retry(sqlite_store) == (0, 1, 0)
    assert SqliteDeadLetters(log).clear() == 1


def test_dead_letters_are_bounded_and_expire(log):
    for number in range(12):
        log.append([make_post(number)])
        advance(log, "live", refuse, AT_ONCE)
    letters = SqliteDeadLetters(log)
    letters.forget_before(now() - timedelta(days=1))
    assert [letter.post for letter in letters.all()] == [f"weibo:{number}" for number in range(2, 12)]
    letters.forget_before(now() + timedelta(days=1))
    assert letters.count() == 0


def test_a_flood_of_refusals_stops_the_lane_and_loses_nothing(log):
    log.append([make_post(n) for n in range(101)])
    with pytest.raises(TingchaoError, match="101 of the last 101"):
        drain(log, "live", refuse, AT_ONCE, threading.Event())
    assert (log.backlog(), SqliteDeadLetters(log).count()) == (101, 0)


def test_a_stop_during_an_outage_acknowledges_nothing(log):
    stop = threading.Event()

    def process(posts, run):
        stop.set()
        raise Outage("The store is down.")

    log.append([make_post()])
    with pytest.raises(Stopped):
        drain(log, "live", process, AT_ONCE, stop)
    assert log.backlog() == 1


def test_a_log_of_version_1_keeps_its_posts_and_gains_dead_letters(tmp_path):
    """Release 0.1.0 wrote the file: three live posts, of which one was acknowledged, and one claim."""
    path = shutil.copy(Path(__file__).with_name("log-v1.db"), tmp_path)
    with closing(SqliteLog(Path(path))) as log:
        waiting = [(e.position, e.post.text, e.post.topics) for e in log.next_batch("live", AT_ONCE)]
        assert waiting == [(2, "夜市该搬2", ("夜市",)), (3, "夜市该搬3", ("夜市",))]
        advance(log, "claims", refuse, AT_ONCE)
        assert [(it.run, it.post) for it in SqliteDeadLetters(log).all()] == [("trial", "weibo:4")]


def test_lanes_are_apart_and_each_post_keeps_its_run(log):
    log.append([make_post(1)], "trial", "claims")
    log.append([make_post(2)], lane="claims")
    log.append([make_post(3)])
    seen = []
    advance(log, "claims", lambda posts, run: seen.append((posts[0].id, run)), AT_ONCE)
    assert (seen, log.backlog("claims"), log.backlog()) == ([("1", "trial"), ("2", "live")], 0, 1)


def test_a_second_consumers_late_acknowledgement_removes_no_newer_post(log):
    log.append([make_post(1)])
    [slow] = log.next_batch("live", AT_ONCE)
    advance(log, "live", lambda posts, run: None, AT_ONCE)
    log.append([make_post(2)])
    log.acknowledge("live", slow.position)
    assert [entry.post.id for entry in log.next_batch("live", AT_ONCE)] == ["2"]


def test_a_full_lane_pushes_back(log):
    log.append([make_post(n) for n in range(10)])
    with pytest.raises(Outage, match="10 posts wait"):
        log.append([make_post(10)])
    assert log.backlog() == 10


def test_a_log_from_a_newer_release_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "log.db")) as db:
        db.execute(f"PRAGMA user_version = {SCHEMA_VERSION + 1}")
    with pytest.raises(TingchaoError, match="newer tingchao"):
        SqliteLog(tmp_path / "log.db")
