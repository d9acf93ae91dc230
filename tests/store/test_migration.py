"""A home and a cluster that the first release filled open with all that they held."""

import json
import signal
import sqlite3
import subprocess
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta
from typing import NamedTuple

import httpx
import pytest

from tests.cluster.rig import Rig
from tests.conftest import SEARCH
from tests.factories import NOON, make_record
from tests.store.format_1.restore import CLUSTER, HOME, restore_home, restore_indices
from tingchao.app.installation import Installation
from tingchao.core.clock import now
from tingchao.core.filter import Filter
from tingchao.core.post import Post
from tingchao.core.record import exported_row
from tingchao.core.rules import saved_rules
from tingchao.dashboard.accounts import Accounts
from tingchao.store.elastic import ElasticStore
from tingchao.store.settings import ElasticsearchSettings
from tingchao.stream.batching import BatchLimits
from tingchao.stream.kafka.messages import Message

WAITING = Post(id="99", created_at=NOON, text="夜市还在排队", topics=("排队",), voice="v", likes=1)

# Dies at the eighth post: inside SQLite's second transaction, and after two bulk requests.
KILLED_HALFWAY = """
import itertools, os, signal
from tingchao.app.installation import Installation
from tingchao.store import encoding
from tingchao.store.elastic import migration

migration._POSTS_AT_ONCE = 3
posts, mark_row = itertools.count(1), encoding._mark_row
encoding._mark_row = lambda one: mark_row(one) if next(posts) < 8 else os.kill(os.getpid(), signal.SIGKILL)
Installation().store.get(["weibo:1"])
"""


class Old(NamedTuple):
    saved: dict
    unmigrated: Callable[[], int]


@pytest.fixture
def old_home(home):
    def unmigrated():
        with closing(sqlite3.connect(home / "store.db")) as raw:
            return raw.execute("SELECT count(*) FROM posts_1").fetchone()[0]

    restore_home(home)
    return Old(HOME, unmigrated)


@pytest.fixture
def old_cluster(home, prefix, monkeypatch):
    def unmigrated():
        server.post(f"/{prefix}-posts/_refresh")
        return server.get(f"/{prefix}-posts/_count", params={"q": "NOT _exists_:internal.format"}).json()[
            "count"
        ]

    monkeypatch.setenv("TINGCHAO_ELASTICSEARCH__URL", SEARCH)
    monkeypatch.setenv("TINGCHAO_ELASTICSEARCH__PREFIX", prefix)
    with httpx.Client(base_url=SEARCH, timeout=60, trust_env=False) as server:
        restore_indices(server, prefix)
        yield Old(CLUSTER, unmigrated)
    with closing(ElasticStore(ElasticsearchSettings(url=SEARCH, prefix=prefix))) as store:
        store.drop()


@pytest.fixture(params=["old_home", pytest.param("old_cluster", marks=pytest.mark.cluster)])
def old(request, tmp_path):
    found = request.getfixturevalue(request.param)
    (tmp_path / "tingchao.toml").write_text(found.saved["settings"], "utf-8")
    return found


def within(now, before):
    """`now`, less the fields that have been added since."""
    if isinstance(now, dict) and isinstance(before, dict):
        return {name: within(now[name], value) for name, value in before.items()}
    if isinstance(now, list) and isinstance(before, list):
        return [within(*pair) for pair in zip(now, before, strict=True)]
    return now


def reported(lines):
    """As 0.1.0 printed them, but for its links: these posts' ids are not Weibo's, and now get none."""
    return [row | {"link": None} if "link" in row else row for row in map(json.loads, lines)]


def assert_holds_the_same_posts(store, saved):
    for run, report in (("march", "export --run march"), ("live", "export")):
        before = reported(saved["reports"][report])
        rows = [row | exported_row(r) for row, r in zip(before, store.scan(Filter(run=run)), strict=True)]
        assert within(rows, before) == before
    assert {mark.key: mark.voice for mark in store.marks(Filter())} == saved["voices"]
    assert store.tally(Filter())[0].labels == {
        task: Counter(row[task]["label"] for row in before if row[task])
        for task in ("bullying", "ethics", "category")
    }


def test_commands_print_the_same_posts_incidents_marks_reviews_and_evidence(old, tingchao):
    for command, lines in old.saved["reports"].items():
        before = reported(lines)
        printed = [json.loads(line) for line in tingchao(*command.split()).stdout.splitlines()]
        assert before and within(printed, before) == before


def test_queries_users_and_edited_rules_carry_over(old, tingchao):
    tingchao("alerts", "rules")
    with Installation() as installation:
        store = installation.store
        assert_holds_the_same_posts(store, old.saved)
        assert Accounts(store.state).has_password("mei", "an invented password")
        assert saved_rules(store.state).get("any-abuse").min_posts == 5
        assert store.count(Filter(search="热闹")) == store.count(Filter(category="sports")) == 1
        (stances,) = store.tally(Filter(), by="target")
        assert (stances.stance.total(), stances.taught_stance) == (9, {})
        # Only by a keyword, and not as a hashtag or from its file.
        matched = {record.post.id for record in store.scan(Filter()) if record.post.matched_topics}
        assert matched == {"2", *map(str, range(10, 16))}
        assert store.upsert([make_record(1, emotion="sad"), make_record("new", emotion="sad")]) == 1
        store.refresh()
        assert store.count(Filter(emotion="sad")) == 1


def test_a_migration_killed_halfway_resumes_even_in_several_processes_at_once(old):
    def reopen(_):
        with Installation() as installation:
            assert_holds_the_same_posts(installation.store, old.saved)
            return installation.store.hours_written(started)

    started = now() - timedelta(seconds=1)
    assert subprocess.run([sys.executable, "-c", KILLED_HALFWAY]).returncode == -signal.SIGKILL
    assert old.unmigrated() == 12  # of 18
    with ThreadPoolExecutor(3) as pool:
        # Were the posts taken for newly written, every rule would be evaluated over all history.
        assert [*pool.map(reopen, range(3))] == [[]] * 3


def test_a_post_that_waited_in_the_log_is_still_read(old_home):
    with Installation() as installation:
        (waiting,) = installation.embedded_log.next_batch("live", BatchLimits(tokens=1))
    assert waiting.post == WAITING


def test_a_kafka_message_is_as_it_was():
    message = Message.decode(CLUSTER["message"].encode())
    assert message.post == WAITING
    assert message.encode().decode() == CLUSTER["message"]


@pytest.mark.cluster
def test_a_message_that_waited_in_kafka_is_consumed(cluster_env, search_store, tmp_path):
    with closing(Rig(cluster_env, search_store, tmp_path)) as rig:
        rig.log.send("live", [(WAITING.key, CLUSTER["message"].encode())])
        rig.assert_each_stored_once([WAITING], rig.start_worker())
