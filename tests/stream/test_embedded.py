import sqlite3
import threading
from contextlib import closing

import pytest

from tests.factories import FakeAnalyzer, make_post
from tingchao.core.errors import Outage, TingchaoError
from tingchao.stream import embedded
from tingchao.stream.batching import BatchLimits
from tingchao.stream.embedded import SqliteLog, advance, drain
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


def test_an_outage_is_waited_out(log, monkeypatch):
    monkeypatch.setattr(embedded, "_RETRY_SECONDS", 0)
    stop, attempts = threading.Event(), []

    def process(posts, run):
        attempts.append(log.backlog())
        if len(attempts) < 3:
            raise Outage("The store is down.")
        stop.set()

    log.append([make_post()])
    drain(log, "live", process, AT_ONCE, stop)
    assert (attempts, log.backlog()) == ([1, 1, 1], 0)


def test_a_post_that_the_store_refuses_holds_up_no_other(log, sqlite_store, caplog):
    log.append([make_post(1), make_post(2, likes=2**70), make_post(3)])
    advance(log, "live", BatchStep(FakeAnalyzer(), sqlite_store).process, AT_ONCE)
    assert sorted(sqlite_store.get(["weibo:1", "weibo:2", "weibo:3"])) == ["weibo:1", "weibo:3"]
    assert log.backlog() == 0
    assert "weibo:2 cannot be stored" in caplog.text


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
        db.execute(f"PRAGMA user_version = {embedded.SCHEMA_VERSION + 1}")
    with pytest.raises(TingchaoError, match="newer tingchao"):
        SqliteLog(tmp_path / "log.db")
