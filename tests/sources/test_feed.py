import gzip

import pytest

from tests.factories import free_port
from tests.sources.servers import MENTIONED, TOKEN, Answer, RssHub, Server

ATOM = """<?xml version="1.0" encoding="{encoding}"?><feed xmlns="http://www.w3.org/2005/Atom">
<entry><id>tag:news,1</id><title>夜市 &lt;搬迁&gt;</title><updated>2026-03-14T02:05:09Z</updated>
<content type="html">&lt;p&gt;{body}&lt;/p&gt;</content></entry>
<entry><id>tag:news,2</id><title>没有日期</title><summary>没有日期的短讯</summary></entry></feed>"""


@pytest.fixture
def hub(rig, time):
    with RssHub(time) as server:
        rig.configure(kind="rss", url=f"{server.url}/weibo/keyword/夜市?key={TOKEN}")
        yield server


def test_weibo_posts_keep_their_ids_and_arrive_once(rig, hub):
    for how_many in (4, 0, 9, 1):
        hub.add_many(how_many)
        rig.poll(after=300)
    assert rig.ids() == hub.ids()
    assert {(post.platform, post.text) for post in rig.log.posts} == {("weibo", "夜市要搬了")}
    assert rig.post(hub.entries[0].id).created_at == hub.entries[0].at
    assert rig.health.stretches == ()
    assert hub.requests[1].headers["If-None-Match"]
    assert hub.requests[0].query == {"key": TOKEN}


def test_a_reposter_is_not_credited_with_the_original(rig, hub):
    original = hub.add("骂人的话", is_listed=False)
    hub.add(f"别这样//<a href='/n/x'>@{MENTIONED}</a>:说得好", repost_of=original)
    hub.add("很长的微博 ...")
    rig.poll()
    cut, repost = rig.log.posts
    assert (repost.kind, repost.text, repost.truncated) == ("repost", "别这样//@用户:说得好", False)
    assert cut.truncated


def test_a_feed_that_overran_says_so_despite_a_pinned_post(rig, hub):
    hub.add(ago=10**6, is_pinned=True)
    hub.add_many(5)
    rig.poll()
    hub.add_many(25)
    rig.poll()
    assert rig.is_("capped", "than the feed holds")


@pytest.mark.parametrize("encoding", ["utf-8", "gb2312"])
def test_any_feed_gives_titles_with_their_text(rig, hub, encoding, time):
    hub.fail(Answer(ATOM.format(encoding=encoding, body="摊主们明天动身").encode(encoding)))
    rig.poll()
    rig.poll()
    article, undated = rig.log.posts
    assert (article.platform, article.text) == ("rss", "夜市 <搬迁>\n摊主们明天动身")
    assert article.created_at.isoformat() == "2026-03-14T10:05:09+08:00"
    assert (undated.text, undated.precision) == ("没有日期的短讯", "rough")


def one_item(date="", guid="42"):
    item = f"<item><guid>{guid}</guid><title>短讯</title><pubDate>{date}</pubDate></item>"
    return Answer(f'<rss version="2.0"><channel>{item}</channel></rss>'.encode())


@pytest.mark.parametrize(
    "date", ["2026-03-14 10:05:09", "Sat, 14 Mar 2026 10:05:09 +0800", "Fri, 13 Mar 2026 19:05:09 PDT"]
)
def test_a_time_with_no_zone_is_beijing_time(rig, hub, date):
    hub.fail(one_item(date))
    rig.poll()
    assert rig.log.posts[0].created_at.isoformat() == "2026-03-14T10:05:09+08:00"


def test_equal_numbers_on_two_servers_are_two_posts(rig, hub):
    hub.fail(one_item())
    rig.poll()
    rig.configure(url=hub.url.replace("127.0.0.1", "localhost"))
    rig.poll()
    assert len(set(rig.ids())) == 2


def test_a_long_article_is_cut_and_not_lost(rig, hub):
    hub.fail(Answer(ATOM.format(encoding="utf-8", body="长" * 300_000).encode()))
    rig.poll()
    assert rig.log.posts[0].truncated


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (Answer(b"Cookies expired", 503), "HTTP 503"),
        (Answer(b"<html><body>Welcome</body></html>"), "not an RSS or Atom feed"),
        (one_item(guid="&#xD800;&#99999999999;"), "cannot be parsed"),
        (Answer(b""), "not an RSS or Atom feed"),
        (Answer(b'<!DOCTYPE rss [<!ENTITY a "b">]><rss version="2.0"/>'), "entities"),
        (Answer(b" " * 9 * 2**20), "larger than 8 MiB"),
        (Answer(gzip.compress(b" " * 9 * 2**20), headers={"Content-Encoding": "gzip"}), "larger than 8 MiB"),
        (Answer(b"", headers={"Content-Encoding": "gzip, gzip"}), "compressed in a way"),
        (Answer(b"<rss", headers={"Content-Length": 900}), "cannot be reached"),
        (Answer(status=302, headers={"Location": "/again"}), "redirects more than"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_reply_blinds_the_source_until_a_good_one(rig, hub, answer, cause):
    hub.add()
    hub.fail(answer)
    rig.poll()
    assert rig.is_("blind", cause)
    hub.recover()
    rig.poll()
    assert rig.ids() == hub.ids()


def test_a_reply_is_never_taken_for_a_file_name(rig, hub, tmp_path):
    (tmp_path / "feed.xml").write_text(ATOM.format(encoding="utf-8", body=""))
    hub.fail(Answer(bytes(tmp_path / "feed.xml")))
    rig.poll()
    assert rig.is_("blind", "not an RSS")


def test_a_redirect_is_followed_only_within_the_server(rig, hub):
    hub.add()
    hub.fail(Answer(status=301, headers={"Location": "/moved"}), times=1)
    rig.poll()
    assert rig.ids() == hub.ids()
    with Server() as elsewhere:
        hub.fail(Answer(status=302, headers={"Location": elsewhere.url}))
        rig.poll()
    assert elsewhere.requests == []
    assert rig.is_("blind", "moved to another server")


@pytest.mark.parametrize(
    ("url", "cause"), [("http://127.0.0.1:{port}/?key={key}", "cannot be reached"), ("{key}", "not an http")]
)
def test_a_wrong_url_is_not_quoted(rig, url, cause):
    rig.configure(kind="rss", url=url.format(port=free_port(), key=TOKEN))
    rig.poll()
    assert rig.is_("blind", cause)
