"""The Claims page, its API route and its section of the report."""

import json
from datetime import timedelta
from importlib.resources import files

import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.factories import NOON, make_record
from tingchao.core.claims import Evidence, Library
from tingchao.models.factcheck.checker import FactChecker, Judge
from tingchao.models.factcheck.settings import ClaimSettings
from tingchao.stream.claims import ClaimLane

RUMOUR = "西岭水库大坝决堤"
REBUTTAL = Evidence(id="dam", title="<b>防汛办</b>", text=f"网传{RUMOUR}，纯属谣言。")


def check(store, evidence, records):
    Library(store.state).add(evidence)
    store.upsert(records)
    store.refresh()
    judge = Judge(ClaimSettings(neural=False))
    lane = ClaimLane(store, pytest.fail, lambda documents: FactChecker(judge, documents))
    lane.process([record.post for record in records], "live")


@pytest.fixture
def client(backend, connect):
    records = [
        make_record(1, text=RUMOUR, topics=("暴雨",)),
        make_record(2, text=f"听说{RUMOUR}"),
        make_record(3, text=f"{RUMOUR}，一群蠢货还在睡", bullying="other"),
        make_record(4, text=f"{RUMOUR}是谣言", created_at=NOON + timedelta(minutes=30)),
    ]
    check(backend.store, [REBUTTAL], records)
    return connect(backend)


def test_wordings_of_one_rumour_are_counted_together_and_filters_narrow_them(client):
    def claims(**where):
        return client.get("/api/v1/claims", params=where).json()["claims"]

    (claim,) = claims()
    assert (claim["verdict"], claim["posts"]) == ("refuted", {"spreads": 3, "debunks": 1, "asks": 0})
    assert (claim["buckets"]["spreads"][0], claim["buckets"]["debunks"][30]) == (3, 1)
    assert claim["evidence"] == [REBUTTAL.model_dump()]
    assert claims(topic="暴雨")[0]["newest_posts"] == ["1"]
    assert claims(bullying="any")[0]["newest_posts"] == ["3"]
    assert claims(since="2026-03-15") == []


def test_the_page_veils_abuse_and_the_report_quotes_no_post(client):
    page = LexborHTMLParser(client.get("/claims?period=all").text)
    assert page.css_first("main h2").text().split() == ["Refuted", RUMOUR]
    assert "蠢货" in page.css_first(".veil").text()
    assert REBUTTAL.title in page.text()
    report = LexborHTMLParser(client.get("/api/v1/report").text).text()
    assert f"A claim refuted by “{REBUTTAL.title}”" in report
    assert "3 spreading, 1 debunking" in report
    assert "一群蠢货还在睡" not in report


def test_the_demos_rumours_are_refuted_without_the_encoder(empty, connect):
    rows = [json.loads(line) for line in (files("tingchao.demo") / "claims.jsonl").read_bytes().splitlines()]
    posts = [make_record(number, text=row["text"]) for number, row in enumerate(rows) if "kind" in row]
    check(empty.store, [Evidence(**row) for row in rows if "title" in row], posts)
    claims = connect(empty).get("/api/v1/claims").json()["claims"]
    assert {claim["verdict"] for claim in claims} == {"refuted"}
    assert sum(claim["posts"]["spreads"] for claim in claims) == sum(r.get("kind") == "rumour" for r in rows)
