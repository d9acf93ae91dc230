"""Every page, as the server sends it."""

import tomllib
from dataclasses import replace
from pathlib import Path
from string import Formatter
from typing import get_args

import pytest
from jinja2 import Environment
from jinja2.ext import extract_from_ast
from selectolax.lexbor import LexborHTMLParser

import tingchao.dashboard
from tests.dashboard.night import INSULT, MORNING, THREAD, TOPIC, at, fill_night
from tests.factories import make_record
from tingchao.core.errors import Outage
from tingchao.core.health import Condition
from tingchao.core.incident import Status, list_incidents
from tingchao.core.rules import DEFAULT_RULES, GroupBy, Kind
from tingchao.core.runs import Run, runs
from tingchao.dashboard.language import language
from tingchao.dashboard.page import NAVIGATION

PACKAGE = Path(tingchao.dashboard.__file__).parent
LISTS = [
    *(section.paths[0] for section in NAVIGATION),
    "/rules",
    *(f"/rules/{name}" for name in DEFAULT_RULES),
]


def every_page(backend):
    return [
        *LISTS,
        f"/topic?topic={TOPIC}&moment=2026-03-14T01:00",
        f"/conversation?conversation={THREAD}",
        "/review?queue=uncertain",
        f"/review?target={TOPIC}",
        f"/teach/lesson?task=stance&target={TOPIC}",
        "/teach/lesson?task=bullying",
        "/rules/bullying-spike?try=1&min_posts=9&min_voices=3&min_share=0.1&ratio=2&sigmas=3"
        "&window_minutes=5,15&pending_minutes=0&resolve_minutes=15&repeat_minutes=60",
        "/api/v1/report",
        *(f"/incidents/{found.id}?moment=2026-03-14T01:30" for found in list_incidents(backend.store.state)),
    ]


def read(client, url, **options):
    response = client.get(url, **options)
    assert response.status_code == 200, (url, response.text)
    return LexborHTMLParser(response.text)


def test_every_page_opens_in_both_languages_empty_and_full_and_names_no_voice(backend, connect):
    client = connect(backend)
    for fill in (lambda store: None, fill_night):
        fill(backend.store)
        for url in every_page(backend):
            for code in ("en", "zh-CN"):
                page = read(client, url, headers={"Accept-Language": code})
                assert page.css_first("h1").text()
                assert "voice-" not in page.html


def test_every_link_leads_somewhere(night, connect):
    client = connect(night)
    links = {
        link.attributes["href"] for url in every_page(night) for link in read(client, url).css("a[href^='/']")
    }
    shapes = {(link.split("?")[0], link.count("&")): link for link in sorted(links)}
    assert len(shapes) > 20
    for link in shapes.values():
        assert client.get(link).status_code == 200, link


def test_abuse_is_blurred_wherever_it_appears_and_is_not_in_the_report(night, connect):
    client = connect(night)
    shown = 0
    for url in (*every_page(night), "/posts?search=蠢", f"/posts?conversation={THREAD}"):
        page = read(client, url)
        shown += INSULT in page.text()
        for veil in page.css(".veil"):
            veil.decompose()
        assert "蠢货" not in page.text(), url
    assert shown >= 4


def test_a_newcomer_sees_the_old_posts_that_they_imported(empty, connect):
    empty.store.upsert([make_record(n, created_at=at(-24 * 400 - n)) for n in range(7)])
    assert read(connect(empty), "/").css_first("#total").text() == "7"


def test_a_live_stream_opens_on_the_last_day_and_points_to_older_posts(empty, connect):
    empty.store.upsert([make_record(1, created_at=at(-2400)), make_record(2, created_at=MORNING)])
    page = read(connect(empty), "/")
    assert page.css_first("#total").text() == "1"
    assert "Older posts go back to 2025-12-04" in page.text()


def test_a_replay_shows_on_the_same_pages_and_stays_in_their_links(empty, connect):
    fill_night(empty.store, "march")
    runs(empty.store.state).put("march", Run(name="march", started_at=MORNING))
    client = connect(empty)
    page = read(client, "/?run=march")
    assert page.css_first("#total").text() == "558"
    assert all("run=march" in link.attributes["href"] for link in page.css("a[href^='/']"))
    assert "No posts yet" in read(client, "/").text()
    assert client.get("/?run=april").status_code == 404


def test_only_the_demo_says_that_posts_are_invented(night, connect):
    assert "invented" not in read(connect(night), "/").text()
    assert "Every post is invented" in read(connect(replace(night, demo=True)), "/").text()


def test_a_refresh_sends_only_content_and_only_when_it_changed(night, connect):
    client = connect(night)
    first = client.get("/", headers={"X-Refresh": "none"})
    assert "<html" not in first.text
    seen = {"X-Refresh": first.headers["X-Version"]}
    assert client.get("/", headers=seen).status_code == 204
    night.store.upsert([make_record(created_at=MORNING)])
    assert client.get("/", headers=seen).status_code == 200


@pytest.mark.parametrize(
    ("url", "status", "words"),
    [
        ("/nowhere", 404, "Nothing is here"),
        ("/incidents/none", 404, "no such incident"),
        ("/?since=soon", 422, "since"),
        ("/?since=0001-01-01", 422, "1970"),
        ("/posts?bullying=rude", 422, "gender, other, none"),
        ("/rules/bullying-spike?try=1&min_posts=0", 422, "min_posts"),
        ("/?from=singlemessage&since=2026-03-14T02:00:00+08:00", 200, "2026-03-14 02:00"),
    ],
)
def test_an_odd_address_gets_a_page_that_says_why(night, connect, url, status, words):
    response = connect(night).get(url)
    assert response.status_code == status
    assert words in LexborHTMLParser(response.text).css_first("main").text()


def test_an_outage_is_shown_as_one_and_not_as_an_empty_store(night, connect, monkeypatch):
    def fail(*_, **__):
        raise Outage("The search server is unreachable.")

    client = connect(night)
    monkeypatch.setattr(night.store, "tally", fail)
    assert "The store does not answer" in client.get("/").text
    monkeypatch.setattr(night.store.state, "read_all", fail)
    monkeypatch.setattr(night.store.state, "read", fail)
    assert {client.get(url).status_code for url in ("/", "/api/v1/summary", "/healthz")} == {503}


def test_every_sentence_has_its_chinese_with_the_same_figures():
    def figures(sentence):
        return {field for _, field, _, _ in Formatter().parse(sentence) if field}

    chinese = {}
    for path in PACKAGE.glob("translations/*.toml"):
        chinese |= tomllib.loads(path.read_text("utf-8"))
    sentences = {
        message[0] if isinstance(message, tuple) else message
        for path in PACKAGE.glob("templates/**/*.html")
        for _, _, message in extract_from_ast(Environment().parse(path.read_text("utf-8")), ("_",))
    }
    assert len(sentences) > 200
    assert sentences - chinese.keys() == set()
    assert [s for s in sentences if figures(s) != figures(chinese[s])] == []


def test_everything_that_the_core_can_say_has_a_name():
    kinds = {"status": Status, "kind": Kind, "grouping": GroupBy, "condition": Condition}
    for kind, keys in kinds.items():
        assert all(language("zh").name(kind, key) != language("en").name(kind, key) for key in get_args(keys))


def test_the_overview_breaks_posts_down_by_platform(backend, connect):
    platforms = ["douyin", "douyin", "douyin", "weibo", "weibo", "<b>论坛"]
    backend.store.upsert(
        [
            make_record(n, created_at=at(1, n), platform=name, bullying="none" if n else "other")
            for n, name in enumerate(platforms)
        ]
    )
    backend.store.refresh()
    client = connect(backend)
    found = client.get("/api/v1/platforms").json()
    assert [(p["name"], p["posts"], p["abusive"]["count"]) for p in found] == [
        ("douyin", 3, 1),
        ("weibo", 2, 0),
        ("<b>论坛", 1, 0),
    ]
    links = read(client, "/", headers={"Accept-Language": "zh"}).css("td a[href*='platform=']")
    assert [link.text() for link in links] == ["抖音", "微博", "<b>论坛"]
    assert read(client, links[0].attributes["href"]).css_first("#total").text() == "3"


def test_a_post_dated_in_the_future_is_marked_and_stretches_no_chart(backend, connect):
    backend.store.upsert([make_record(n, created_at=at(1, n)) for n in range(30)])
    backend.store.refresh()
    client = connect(backend)
    before = client.get("/api/v1/timeline").json()
    backend.store.upsert([make_record("late", created_at=MORNING.replace(year=2099))])
    backend.store.refresh()
    assert client.get("/api/v1/timeline").json() == before | {"future": 1}
    page = read(client, "/")
    assert "Not drawn: 1 post dated in the future." in page.text()
    assert [badge.text() for badge in page.css(".post .badge.warn")] == ["Dated in the future"]
