import json
import re
import socket
import subprocess
from contextlib import closing

import httpx
import pytest
from selectolax.lexbor import LexborHTMLParser

from tests.dashboard.night import TOPIC, fill_night
from tingchao.core.filter import Filter
from tingchao.core.reviews import Review, reviews
from tingchao.store.sqlite import SqliteStore


@pytest.fixture
def installed(home):
    home.mkdir()
    with closing(SqliteStore(home / "store.db")) as store:
        fill_night(store)
        yield store


def test_a_report_is_one_file_that_loads_nothing(tingchao, installed, tmp_path):
    tingchao("report", "--language", "zh", "--moment", "2026-03-14 01:00", "-o", tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text("utf-8")
    page = LexborHTMLParser(html)
    assert not page.css("script, [src], a[href], use") and not re.search(r"url\(|@import", html)
    for words in (
        "已评分的 538 条帖子中，模型将 80 条标记为欺凌",
        "02:40 – 03:00 · 数据源中断",
        "159 / 318",
        "fake",
    ):
        assert words in page.body.text()
    assert "No stored post matches" in tingchao("report", "--topic", TOPIC[:2], check=False).stderr


def test_reviews_come_out_as_training_rows_and_as_accuracy(tingchao, installed):
    (record,) = installed.page(Filter(bullying="gender"), limit=1)
    review = Review(id=record.post.id, bullying="other", drawn_from=Filter())
    reviews(installed.state).put(review.key, review)
    assert json.loads(tingchao("reviews", "export").stdout) == {
        "text": record.post.text,
        "task": "bullying",
        "label": "other",
    }
    assert json.loads(tingchao("reviews", "accuracy", "--json").stdout)["precision"]["value"] == 1


def test_users_and_tokens_open_a_real_dashboard_that_stops_on_a_signal(tingchao, installed):
    assert "too short" in tingchao("users", "add", "mei", input="short\n", check=False).stderr
    tingchao("users", "add", "mei", input="a long enough password\n")
    token = tingchao("users", "token", "spider", "--role", "crawler").stdout.strip()
    assert [user["role"] for user in json.loads(tingchao("users", "list", "--json").stdout)["users"]] == [
        "analyst",
        "crawler",
    ]

    server = tingchao.start("dashboard", "--port", 0, stderr=subprocess.PIPE, text=True)
    with server.stderr, httpx.Client(base_url=server.stderr.readline().split()[-1], timeout=60) as client:
        assert client.base_url.host == "127.0.0.1"
        row = {"id": "7", "created_at": "2026-03-14 03:00", "text": "刚到夜市"}
        sent = client.post(
            "/api/v1/posts", json=[row, {}], headers={"Authorization": f"Bearer {token}"}
        ).json()
        assert (sent["accepted"], sent["rejected"]) == (1, 1)
        client.post("/api/v1/session", json={"name": "mei", "password": "a long enough password"})
        assert client.get("/api/v1/summary").json()["total"] == 558
        assert "# HELP" in client.get("/metrics").text
        server.terminate()
        assert server.wait(60) == 0


def test_a_port_in_use_is_explained(tingchao):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        failed = tingchao("dashboard", "--port", taken.getsockname()[1], check=False)
    assert failed.returncode == 1 and "Choose another --port" in failed.stderr
