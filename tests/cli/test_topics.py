import json
import subprocess
from datetime import timedelta

import pytest

from tests.factories import NOON, eventually, make_record
from tingchao.app.installation import Installation
from tingchao.app.rescoring import catch_up
from tingchao.core.filter import Filter
from tingchao.core.rescoring import rescoring_progress
from tingchao.core.state import Lease, Shelf
from tingchao.core.topics import Topic, watched_topics

TEXTS = ["用AI画图真方便", "still waiting", "AI公司招聘"]


@pytest.fixture
def posts(tmp_path):
    rows = [{"id": n, "text": text, "created_at": f"2026-03-14 12:0{n}"} for n, text in enumerate(TEXTS, 1)]
    (tmp_path / "posts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return tmp_path / "posts.jsonl"


def test_a_topic_covers_the_past_with_nothing_else_running(tingchao, posts):
    tingchao("import", posts)
    assert "2 stored posts" in tingchao("topics", "add", "AI").stdout

    edit = ("topics", "add", "AI", "--exclude", "招聘", "--target", "人工智能")
    assert "--replace" in tingchao(*edit, check=False).stderr
    assert json.loads(tingchao("topics", "list", "--json").stdout)["topics"][0]["exclude"] == []
    tingchao(*edit, "--replace")
    row = json.loads(tingchao("export", "--topic", "AI").stdout)
    assert (row["text"], row["stance"][0]["target"]) == (TEXTS[0], "人工智能")

    assert json.loads(tingchao("rescore", "--search", "ai", "--json").stdout)["changed"] == 0
    tingchao("topics", "remove", "AI")
    assert tingchao("export", "--topic", "AI", check=False).stdout == ""


@pytest.mark.parametrize("mode", ["embedded", pytest.param("cluster", marks=pytest.mark.cluster)])
def test_a_worker_applies_an_edit_by_itself(tingchao, posts, mode, request, monkeypatch):
    for name, value in (request.getfixturevalue("cluster_env") if mode == "cluster" else {}).items():
        monkeypatch.setenv(name, value)
    tingchao("import", posts)
    tingchao.start("worker", stderr=subprocess.DEVNULL)
    with Installation() as installation:
        store = installation.store
        eventually(lambda: store.count(Filter()) == 3)
        watched_topics(store.state).put("AI", Topic(name="AI", target="人工智能"))
        eventually(lambda: rescoring_progress(store.state).is_finished)
        assert store.count(Filter(topic="AI", target="人工智能")) == 2


def test_a_worker_that_is_killed_half_way_leaves_its_place_to_the_next(tingchao, home):
    with Installation() as installation:
        store = installation.store
        store.upsert([make_record(n, created_at=NOON + timedelta(seconds=n)) for n in range(12_000)])
        watched_topics(store.state).put("夜市", Topic(name="夜市"))
        worker = tingchao.start("worker", stderr=subprocess.DEVNULL)
        eventually(lambda: rescoring_progress(store.state).done)
        worker.kill()
        worker.wait()
        Shelf(store.state, "leases", Lease).remove("rescoring")  # instead of waiting until it runs out
        done_before, reports = rescoring_progress(store.state).done, []

        catch_up(installation, lambda done, total: reports.append(done))
        assert all(done > done_before or done == 12_000 for done in reports)
        assert store.count(Filter(topic="夜市")) == 12_000
