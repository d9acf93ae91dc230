"""Uploading, through the real importer."""

import ast
import re
import subprocess
import tomllib
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

import tingchao.dashboard
import tingchao.ingest
from tests.dashboard.browsing import PHONE, fits
from tests.factories import FakeAnalyzer, eventually
from tingchao.app.backend import open_backend
from tingchao.app.installation import Installation
from tingchao.core.filter import Filter
from tingchao.dashboard.reasons import reason_in

TWO_SHEETS = Path(__file__).parent / "files" / "two_sheets_bad_rows.xlsx"
ODD = "甲,乙,丙\n03/04/2026 10:00,<img src=x>渡口停航了,备注一\n昨天 12:30,今天没赶上船,备注二\n"


@pytest.fixture
def real(home):
    with Installation() as installation:
        installation.analyzer = FakeAnalyzer()
        yield open_backend(installation)


def stored(backend):
    return [record.post for record in backend.store.scan(Filter())]


def choose(page, name, content):
    file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
    page.locator("input[type=file]").set_input_files(file)
    return settled(page)


def settled(page, state="waiting"):
    card = page.locator(".upload").first
    expect(card).to_have_attribute("data-state", state)
    return card


def test_a_preview_stores_nothing_and_needs_only_the_start_of_a_file(real, connect):
    rows = [f'{{"id": "a{n}", "created_at": "2026-03-14 10:00", "text": "渡口{n}"}}' for n in range(9000)]
    cut = f"[{','.join(rows)}]".encode()[:-5000]
    preview = connect(real).post("/api/v1/uploads/preview?name=a.json", content=cut).json()
    (table,) = preview["tables"]
    assert (table["posts"][0]["text"], table["problems"], preview["problems"]) == ("渡口0", [], [])
    assert stored(real) == []


def test_a_file_is_searched_for_its_order_of_dates_while_it_is_read(real, connect):
    rows = [f"a{n},{13 if n == 2999 else 3}/04/2026 10:00,渡口{n}" for n in range(3000)]
    table = "\n".join(["id,created_at,text", *rows])
    receipt = connect(real).post("/api/v1/uploads?name=a.csv", content=table).json()
    assert (receipt["accepted"], receipt["read"]) == (3000, 3000)
    assert {post.created_at.month for post in stored(real)} == {4}


def test_a_server_killed_during_an_upload_leaves_nothing_in_the_temporary_folder(tingchao, tmp_path):
    (folder := tmp_path / "temporary").mkdir()
    options = {"env": {"TMPDIR": str(folder)}, "stderr": subprocess.PIPE, "text": True}
    server = tingchao.start("dashboard", "--port", 0, **options)
    address = server.stderr.readline().split()[-1]

    def is_spooling():
        return any(
            file.resolve().is_relative_to(folder) and file.stat().st_size
            for file in Path(f"/proc/{server.pid}/fd").iterdir()
        )

    def body():
        yield "昵称,正文\n".encode() + "王小明,渡口停航了\n".encode() * 50_000
        eventually(is_spooling, ignoring=OSError)
        server.kill()
        server.wait()

    with pytest.raises(httpx.TransportError):
        httpx.post(f"{address}/api/v1/uploads?name=王小明.csv", content=body())
    assert list(folder.iterdir()) == []


def test_every_reason_that_the_readers_raise_has_its_chinese():
    def spelled(node):
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        return "".join(part.value if isinstance(part, ast.Constant) else "7" for part in parts)

    ingest = Path(tingchao.ingest.__file__).parent
    reasons = {
        spelled(argument)
        for path in (*ingest.glob("*.py"), *ingest.glob("tables/*.py"))
        for call in ast.walk(ast.parse(path.read_text("utf-8")))
        if isinstance(call, ast.Call) and getattr(call.func, "id", "") in ("BadRecord", "BadFile", "BadRow")
        for argument in call.args
        if isinstance(argument, ast.JoinedStr) or isinstance(getattr(argument, "value", None), str)
    } - {"it is a pipe. Save it to a file first"}  # an upload never is
    assert len(reasons) > 20
    assert {reason for reason in reasons if reason_in("zh", reason) == reason} == set()


def test_a_table_that_cannot_be_read_is_refused_in_chinese(real, connect):
    chinese = {"Accept-Language": "zh-CN"}
    receipt = connect(real).post("/api/v1/uploads?name=a.csv", content="id,点赞\na,1", headers=chinese).json()
    assert [problem["reason"] for problem in receipt["problems"]] == [
        "找不到正文和时间列。现有的列：id, 点赞。请在--map中指定。如果没有时间，请填写--crawled-at"
    ]


def test_each_translation_is_reached_and_takes_any_text():
    translations = Path(tingchao.dashboard.__file__).with_name("reasons.toml").read_text("utf-8")
    for english, chinese in tomllib.loads(translations).items():
        assert reason_in("zh", english.replace("{}", "{x}")) == chinese.format(*["{x}"] * 4)


@pytest.mark.browser
def test_an_analyst_corrects_the_reading_of_a_table_and_then_imports_it(real, connect, visit):
    page = visit(connect(real).base_url)
    page.goto("/data")
    card = choose(page, "odd.csv", ODD.encode())
    expect(card.locator(".source")).to_contain_text("<img src=x>渡口停航了")
    for column, field in {"丙": "Text", "乙": "Text", "甲": "Time"}.items():
        card.get_by_label(column).select_option(label=field)
        settled(page)
    expect(card.get_by_label("丙")).to_have_value("")
    expect(card.locator(".problems")).to_contain_text("“Order of dates”")
    expect(card.locator(".problems")).to_contain_text("“Crawl time”")

    card.locator("[name=date_order]").select_option("dmy")
    card.locator("[name=crawled_at]").fill("2026-04-05T09:00")
    card.locator("[name=platform]").select_option("douyin")
    expect(card.locator(".result")).to_contain_text("2026-04-04 12:30:00Douyin")
    page.get_by_label("Put them under a topic").fill("渡口")
    page.keyboard.press("Enter")
    assert stored(real) == []

    card.get_by_role("button", name="Import").click()
    expect(settled(page, "imported").locator("[data-count=accepted]")).to_have_text("2")
    expect(card.locator(".mapping")).to_contain_text("乙 → Text")
    assert [(f"{p.created_at:%m-%d}", p.text, p.platform, p.topics) for p in stored(real)] == [
        ("04-03", "渡口停航了", "douyin", ("渡口",)),
        ("04-04", "今天没赶上船", "douyin", ("渡口",)),
    ]

    card = choose(page, "undated.csv", "id,text\nu1,江边起雾了".encode())
    card.locator("[name=crawled_at]").fill("2026-04-05T09:00")
    expect(card.locator(".result")).to_contain_text("江边起雾了2026-04-05")
    card.get_by_role("button", name="Remove").click()

    card = choose(
        page, "bare.csv", "2026-04-02 08:48,渡口排队的人很多\n2026-04-02 09:03,改坐公交过桥了".encode()
    )
    card.get_by_role("button", name="Import").click()
    # With no warning, since nothing waits.
    settled(page, "imported").get_by_role("link", name="See the posts").click()
    expect(page.locator("#total")).to_have_text("4")


@pytest.mark.browser
def test_bad_rows_are_named_with_their_sheet_in_chinese_and_waiting_files_are_guarded(real, connect, visit):
    page = visit(connect(real).base_url, asks=True, locale="zh-CN", viewport=PHONE)
    page.goto("/data")
    card = choose(page, TWO_SHEETS.name, TWO_SHEETS.read_bytes())
    assert fits(page)

    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog") as warning:
        page.get_by_role("link", name="总览").click(no_wait_after=True)
    assert warning.value.type == "beforeunload"

    page.get_by_role("button", name="全部导入").click()
    lines = settled(page, "imported").locator(".problems li").all_inner_texts()
    places = [re.match(r"工作表“(.+)”，第 \d+ 行：[\u4e00-\u9fff]", line) for line in lines]
    assert len({place[1] for place in places if place}) == 2, lines
    assert "the " not in card.locator(".problems").inner_text()
