import threading
from pathlib import Path

import pytest
from pydantic import TypeAdapter, ValidationError

from tests.sources.servers import COOKIE, MENTIONED, NAME, Answer
from tingchao.core.errors import Outage, explain
from tingchao.core.state import hold_lease
from tingchao.ingest.sources.crawler import LEASE
from tingchao.ingest.sources.poll_state import resume
from tingchao.ingest.sources.schedule import keep_crawling
from tingchao.ingest.sources.settings import SourceSettings

MANUAL = Path(__file__).parents[2] / "docs" / "sources.md"


def test_the_cursor_waits_for_the_log(rig, site):
    site.add_many(45)
    rig.log.appends_left = 2
    rig.poll()
    assert len(rig.ids()) == 20
    assert rig.is_("blind", "the log is away")
    rig.log.appends_left = 100
    rig.poll()
    assert rig.ids() == site.ids()


def test_a_crash_between_log_and_cursor_repeats_one_page_and_loses_nothing(rig, site, monkeypatch):
    site.add_many(25)
    append = rig.log.append

    def append_and_die(posts):
        append(posts)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(rig.log, "append", append_and_die)
        rig.poll()
    rig.poll()
    assert (sorted(set(rig.ids())), len(rig.ids())) == (site.ids(), 35)


def test_two_processes_share_one_schedule(rig, site):
    site.add_many(25)
    rival, attempts = rig.crawler(), []
    site.interfere = lambda request: attempts.append(rival.poll(early_seconds=10**6))
    assert rig.poll().posts == 25
    assert set(attempts) == {None}
    site.recover()
    assert rival.poll() is None
    rig.time.wait(60)
    assert rival.poll().posts == 0


def test_a_process_that_stalled_past_its_lease_leaves_the_cursor_to_its_successor(rig, site):
    site.add_many(25)

    def stall(request):
        rig.time.wait(100)
        assert hold_lease(rig.state, "source/news", "successor", LEASE, rig.time)

    site.interfere = stall
    rig.poll()
    assert (len(site.requests), rig.state.read_all("source-cursors")) == (1, {})
    site.recover()
    assert rig.poll(after=50) is None
    rig.poll(after=20)  # the successor was killed, and its lease has run out
    assert sorted(set(rig.ids())) == site.ids()


def test_stopping_ends_a_poll_at_the_next_page(rig, site):
    site.add_many(45)
    site.interfere = lambda request: setattr(rig.time, "is_stopping", len(site.requests) == 2)
    assert rig.poll().posts == 20
    rig.time.is_stopping = False
    rig.poll(after=0)
    assert (rig.ids(), rig.health.stretches) == (site.ids(), ())


def test_a_stated_pause_is_kept_and_is_not_a_dead_crawler(rig, site):
    site.fail(Answer(status=429, headers={"Retry-After": 5000}), times=1)
    rig.poll()
    rig.configure(interval_seconds=61)
    resume(rig.state, "news")
    rig.poll(after=4000)
    assert len(site.requests) == 1
    rig.time.wait(990)
    assert rig.is_("throttled")
    rig.poll(after=20)
    assert rig.is_("ok")


def test_the_operator_can_resume_a_stopped_source(rig, site):
    site.add()
    site.fail(Answer(status=432), times=1)
    rig.poll()
    assert rig.is_("blind", "tingchao crawl --resume news")
    resume(rig.state, "news")
    rig.poll(after=0)
    assert rig.ids() == site.ids()


def test_a_secret_from_the_environment_applies_as_soon_as_it_is_right(rig, site, monkeypatch):
    site.add()
    rig.configure(cookie={"env": "WEIBO_COOKIE_UNDER_TEST"})
    rig.poll()
    assert rig.is_("blind", "WEIBO_COOKIE_UNDER_TEST is empty or not set")
    for mangled in (f"{COOKIE}\nHost: other", f"{COOKIE}…"):
        monkeypatch.setenv("WEIBO_COOKIE_UNDER_TEST", mangled)
        rig.poll(after=0)
        assert rig.is_("blind", "one line of ASCII")
    monkeypatch.setenv("WEIBO_COOKIE_UNDER_TEST", COOKIE)
    rig.poll(after=0)
    assert rig.ids() == site.ids()


@pytest.mark.parametrize(
    ("table", "fault"),
    [
        ({"kind": "wiebo"}, "expected tags: 'weibo', "),
        ({}, "expected tags: 'weibo', "),
        ({"kind": "weibo"}, "cookie: Field required"),
        ({"kind": "weibo", "cookie": {"env": "A", "value": COOKIE}}, "write it as"),
        ({"kind": "weibo", "cookie": COOKIE, "keyword": ["夜市"]}, "keyword: Extra inputs"),
        ({"kind": "weibo", "cookie": COOKIE, "posts": "夜市"}, "id or link"),
        ({"kind": "weibo-api", "token": COOKIE}, "at least one of"),
        ({"kind": "mastodon", "url": "http://127.0.0.1", "hashtags": ["../accounts"]}, "hashtags"),
        ({"kind": "folder", "path": ".", "name": "a/b"}, "name"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is_shown(table, fault):
    with pytest.raises(ValidationError) as raised:
        TypeAdapter(SourceSettings).validate_python({"name": "news"} | table)
    assert fault in explain(raised.value)
    assert COOKIE not in explain(raised.value)


def test_the_plugin_in_the_manual_works(rig, site, tmp_path, monkeypatch):
    rig.settings = {"name": "news", "kind": "plugin", "plugin": "forum", "options": {"url": site.url}}
    rig.poll()
    assert rig.is_("blind", "no installed package offers the plugin 'forum'")
    package = tmp_path / "packages" / "tingchao_forum-1.dist-info"
    package.mkdir(parents=True)
    (package / "METADATA").write_text("Name: tingchao-forum\nVersion: 1\n")
    (package / "entry_points.txt").write_text("[tingchao.sources]\nforum = tingchao_forum:Forum\n")
    example = MANUAL.read_text("utf-8").split("```python")[1].split("```")[0]
    (package.parent / "tingchao_forum.py").write_text(example, "utf-8")
    monkeypatch.syspath_prepend(package.parent)
    site.fail(Answer([{"id": 7, "at": "刚刚", "html": f"<p>你好 @{MENTIONED}</p>", "by": NAME}]))
    rig.poll()
    assert [(post.key, post.text) for post in rig.log.posts] == [("forum:7", "你好 @用户")]
    site.fail(Answer([{"by": NAME}]))
    rig.poll()
    assert site.requests[-1].query == {"after": "7"}
    assert rig.is_("blind", "KeyError at tingchao_forum.py")


def test_the_schedule_waits_for_the_store_and_stops_at_a_bug(rig, site, monkeypatch):
    rig.configure(interval_seconds=1)
    failures = iter([Outage("the store is away"), ZeroDivisionError()])

    def read(*_):
        raise next(failures)

    monkeypatch.setattr(rig.state, "read", read)
    with pytest.raises(ZeroDivisionError):
        keep_crawling([rig.crawler()], threading.Event())
