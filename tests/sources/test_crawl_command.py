import json
import subprocess
import threading
from contextlib import closing
from pathlib import Path

import pytest

from tests.factories import NOON, eventually, make_record
from tests.sources.servers import COOKIE, MENTIONED, NAME, PRIVATE, UID, Answer, WeiboSite
from tingchao.app.crawling import crawl_until
from tingchao.app.importing import accept_posts
from tingchao.app.installation import Installation
from tingchao.app.settings import Settings
from tingchao.core.health import source_health
from tingchao.stream.batching import BatchLimits
from tingchao.stream.embedded import SqliteLog


@pytest.fixture
def weibo(home, monkeypatch):
    with WeiboSite() as server:
        monkeypatch.setenv("WEIBO_COOKIE", COOKIE)
        Path("tingchao.toml").write_text(
            f"""[[sources]]
            name = "微博"
            kind = "weibo"
            url = "{server.url}"
            cookie = {{ env = "WEIBO_COOKIE" }}
            keywords = ["夜市"]
            interval_seconds = 1
            requests_per_minute = 6000
            """,
            "utf-8",
        )
        yield server


def queued(home):
    if not (home / "log.db").exists():
        return []
    with closing(SqliteLog(home / "log.db")) as log:
        return sorted(entry.post.id for entry in log.next_batch("live", BatchLimits(deadline_seconds=0)))


def test_once_reports_and_fails_at_a_block_until_resumed(tingchao, home, weibo):
    weibo.add_many(25, f"夜市 @{MENTIONED}")
    weibo.fail(Answer(status=432), after=1, times=1)
    blocked = tingchao("-v", "crawl", "--once", check=False)
    assert blocked.returncode == 1
    assert "Weibo blocks" in blocked.stdout
    assert "Weibo blocks" in tingchao("status").stdout
    resumed = tingchao("-v", "crawl", "微博", "--resume", "--once", "--json")
    assert json.loads(resumed.stdout) == {
        "sources": [{"name": "微博", "posts": 15, "rejected": 0, "condition": "ok", "cause": None}]
    }
    assert queued(home) == weibo.ids()
    kept = b"".join(path.read_bytes() for path in home.iterdir()).decode(errors="ignore")
    assert [word for word in PRIVATE if word in kept + blocked.stderr + resumed.stderr] == []


def test_two_crawlers_fetch_each_post_once_and_either_can_stop(tingchao, home, weibo):
    crawlers = [tingchao.start("crawl", stderr=subprocess.PIPE, encoding="utf-8") for _ in range(2)]
    for crawler in crawlers:
        assert "Crawling 微博" in crawler.stderr.readline()
    for crawler in crawlers:
        weibo.add_many(35)
        eventually(lambda: queued(home) == weibo.ids())
        crawler.terminate()
        assert crawler.wait(60) == 0
    assert queued(home) == weibo.ids()


def test_an_unknown_source_is_named(tingchao, weibo):
    assert "no source 'rss'. The settings have 微博." in tingchao("crawl", "rss", check=False).stderr


def test_a_source_that_left_the_settings_pages_nobody(rig, site, tmp_path):
    rig.poll()
    with Installation(Settings(home=tmp_path)) as installation:
        crawl_until(installation, threading.Event())
    assert source_health(rig.state).all() == {}


def test_pushed_rows_get_a_receipt_and_are_queued_without_names(home):
    row = {"id": "1", "created_at": "2026-03-14 02:05", "text": f"你好 @{MENTIONED}", "author": NAME}
    profile = {"id": UID, "nickname": NAME, "gender": "女"}
    with Installation() as installation:
        accepted_earlier = make_record("2", text="你好 @用户", created_at=NOON.replace(hour=2, minute=5))
        installation.store.upsert([accepted_earlier])
        receipt = accept_posts(installation, [row, row, row | {"id": "2"}, profile, row | {"id": ""}, NAME])
    assert (receipt.accepted, receipt.duplicates, receipt.skipped, receipt.rejected) == (1, 2, 1, 2)
    assert [problem.line for problem in receipt.problems] == [5, 6]
    assert queued(home) == ["1", "1", "2"]
    kept = (home / "log.db").read_bytes().decode(errors="ignore")
    assert [word for word in PRIVATE if word in f"{kept}{receipt}"] == []
