"""An analyst's days, in Chromium. Any console error, or any request to another host, fails a test."""

import csv
import re
import subprocess
from dataclasses import replace
from datetime import timedelta
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import PHONE, fits, press
from tests.dashboard.conftest import backend_of
from tests.dashboard.night import INSULT, MORNING, THREAD, TOPIC, at, night_records
from tests.factories import eventually, make_record
from tingchao.alerts.evaluator import Evaluator
from tingchao.alerts.replayed import record_incidents
from tingchao.alerts.settings import AlertSettings
from tingchao.core.clock import now
from tingchao.core.health import SourceHealth, source_health
from tingchao.core.incident import list_incidents
from tingchao.core.reviews import reviews
from tingchao.core.rules import DEFAULT_RULES, active_silences, find_rule
from tingchao.core.tasks import describe_task
from tingchao.core.topics import Topic, watched_topics
from tingchao.dashboard.accounts import Accounts
from tingchao.dashboard.page import NAVIGATION, url
from tingchao.dashboard.sharing import SharedAnswers

pytestmark = pytest.mark.browser

EXPORTS = Path(__file__).parents[1] / "ingest" / "exports"


def test_a_pile_on_at_two_in_the_morning_on_a_phone(sqlite_store, connect, visit):
    store, time, news = sqlite_store, [at(1, 59)], []
    evaluator = Evaluator(
        store,
        AlertSettings(),
        lambda incident, n: news.append((incident.rule, incident.notices[n].news)),
        lambda: time[0],
    )
    records = [replace(r, post=replace(r.post, source="weibo")) for r in night_records()]
    # The pile-on is still going on when the crawler's cookie dies.
    pile_on = [r for r in records if r.post.conversation]
    records += [
        replace(
            r, post=replace(r.post, id=f"9{r.post.id}", created_at=r.post.created_at + timedelta(minutes=20))
        )
        for r in pile_on
    ]

    def live_until(moment, condition="ok"):
        while time[0] < moment:
            time[0] += timedelta(minutes=1)
            if condition == "ok":
                store.upsert([record for record in records if record.post.created_at < time[0]])
            source_health(store.state).update(
                "weibo",
                lambda health: (
                    (health or SourceHealth(name="weibo", interval_seconds=60, checked_at=time[0]))
                    .reporting(condition, "the cookie has expired", time[0])
                    .model_copy(update={"last_post_at": time[0]} if condition == "ok" else {})
                ),
            )
            evaluator.evaluate()

    live_until(at(2))
    address = connect(backend_of(store, lambda: time[0], answers=SharedAnswers())).base_url
    page = visit(address, viewport=PHONE, has_touch=True)
    page.goto("/")
    expect(page.locator("#total")).to_have_text("240")

    live_until(at(2, 10))
    expect(page.locator("#total")).to_have_text("320")  # with no reload
    page.locator(".alarm").tap()
    expect(page.locator("h1")).to_contain_text(THREAD)
    expect(page.locator(".why")).to_have_text(re.compile(r"\d+ of \d+ flagged .*usually \d+%, \d+ voices"))
    expect(page.locator(".feed")).not_to_contain_text("别这样说人")  # who quotes it to object is not counted
    insult = page.locator(".feed .veil").last
    expect(insult.get_by_text(INSULT)).to_have_css("filter", "blur(5px)")
    insult.tap()
    expect(insult.get_by_text(INSULT)).to_have_css("filter", "none")
    assert fits(page)
    press(page, "Acknowledge")

    live_until(at(2, 39))
    live_until(at(3, 30), "blind")
    expect(page.locator(".legend")).to_contain_text("Source blind")
    expect(page.get_by_text("the incident stays open")).to_be_visible()
    expect(page.locator(".badge.acknowledged")).to_be_visible()

    live_until(MORNING)
    expect(page.locator(".badge.resolved")).to_be_visible()
    assert [told for rule, told in news if rule != "source-silent"] == ["opened", "resolved"]


def test_a_post_mortem_from_crawlers_files_with_the_shipped_model(tingchao, visit, tmp_path):
    server = tingchao.start("dashboard", "--port", 0, stderr=subprocess.PIPE, text=True)
    page = visit(server.stderr.readline().split()[-1])
    page.goto("/topics")
    page.get_by_text("Watch a topic").click()
    page.get_by_label("Name", exact=True).fill(TOPIC)
    page.get_by_label("Keywords").fill("夜市，摊主")
    page.get_by_label("Stance target").fill(TOPIC)
    press(page, "Save")

    statement = tmp_path / "comments.csv"
    rows = [f"{n},2026-03-14 {8 + n // 60:02}:{n % 60:02},第{n}次说夜市搬迁的事" for n in range(120)]
    statement.write_text("\n".join(["id,created_at,text", *rows, "999,never,夜市"]), "utf-8")
    files = (
        "weibo-search/resaved_by_excel_gbk.csv",
        "weibo-crawler/9900000001.json",
        "weiboSpider/9900000010.csv",
    )
    page.get_by_role("link", name="Data").click()
    page.wait_for_load_state()
    page.locator("input[type=file]").set_input_files([*(EXPORTS / name for name in files), statement])
    page.get_by_role("button", name="Import all").click()
    receipt = page.locator("#receipts > div").first
    expect(receipt.locator("[data-count=accepted]")).to_have_text("120")
    expect(receipt.locator(".problems")).to_contain_text("Line 122: ")
    expect(page.locator("#receipts .counts:visible")).to_have_count(4)

    tingchao("replay", "--run", "post-mortem", "--topic", TOPIC)
    page.goto(url("/topic", topic=TOPIC))
    with page.expect_event("load"):
        page.get_by_label("Showing").select_option("post-mortem")
    expect(page.get_by_text("This is the replay")).to_be_visible()
    expect(page.locator("#stance")).to_contain_text("Not taught")
    analysis, total = page.url, int(page.locator("#total").inner_text())

    page.get_by_role("link", name="Review a sample").click()
    for number in range(100):
        expect(page.locator("form.review:visible h2")).to_contain_text(f"Post {number % 20 + 1} of")
        page.wait_for_load_state()
        for key in ("Enter", "3" if number % 10 else "2", "Enter"):
            page.keyboard.press(key)
    expect(page.locator("#accuracy")).to_contain_text("From 100 posts reviewed at random")
    expect(page.locator("#accuracy")).to_contain_text("of 10 abusive posts were flagged")

    page.goto(analysis)
    page.get_by_text("Export", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="CSV").click()
    with download.value.path().open(encoding="utf-8-sig", newline="") as file:
        assert len(list(csv.DictReader(file))) == total
    with page.expect_popup() as report:
        page.get_by_role("link", name="Open the report").click()
    for words in ("post-mortem", "had not been taught this target", "From 100 posts reviewed at random"):
        expect(report.value.locator("main")).to_contain_text(words)
    server.stderr.close()


def test_a_rule_that_cries_wolf(night, connect, visit):
    state = night.store.state
    quarrel = [
        make_record(n, text=f"吵架{n}", topics=("球赛",), created_at=at(0, 30 + n // 3), bullying="other")
        for n in range(14)
    ]
    night.store.upsert(quarrel)
    record_incidents(night.store, "live", [DEFAULT_RULES["bullying-spike"]])
    Accounts(state).set_password("mei", "a long enough password")
    page = visit(connect(night).base_url)
    page.goto("/incidents")
    page.get_by_label("User name").fill("mei")
    page.get_by_label("Password").fill("a long enough password")
    press(page, "Sign in")

    for group, judgement in ((THREAD, "Real"), ("球赛", "False alarm")):
        page.goto("/incidents")
        page.get_by_role("link", name=group).click()
        page.wait_for_load_state()
        press(page, judgement)
    assert [incident.judgement for incident in list_incidents(state)] == ["real", "false"]

    page.get_by_label("Minute", exact=True).fill("2026-03-14T00:32")
    press(page, "Explain")
    expect(page.locator("#explanation")).to_contain_text(re.compile("Does not fire.*Fewest posts", re.DOTALL))

    friday = (now() + timedelta(days=5)).replace(second=0, microsecond=0)
    page.get_by_text("Silence…").click()
    page.get_by_label("Until, in Beijing time").fill(friday.isoformat()[:16])
    page.get_by_label("Reason").fill("derby week")
    press(page, "Silence")
    assert [(silence.group, silence.until) for silence in active_silences(state, now())] == [("球赛", friday)]

    page.get_by_role("link", name="bullying-spike").click()
    page.get_by_label("Fewest voices").fill("20")
    press(page, "Backtest")
    expect(page.get_by_role("row", name="Real incidents caught").locator("b")).to_have_text(
        ["1 of 1", "1 of 1"]
    )
    expect(page.get_by_role("row", name="False pages a day").locator("b")).to_have_text(["1.00", "0.00"])
    assert find_rule(state, "bullying-spike") == DEFAULT_RULES["bullying-spike"]
    press(page, "Save")
    assert find_rule(state, "bullying-spike") == DEFAULT_RULES["bullying-spike"].but(min_voices=20)


def test_charts_narrow_the_page_and_the_url_holds_it_all(night, connect, visit):
    page = visit(connect(night).base_url, viewport={"width": 1280, "height": 1400})
    page.goto("/?period=all")
    first, last = (page.locator(f"[data-start='2026-03-14T{time}']").first for time in ("02:00", "02:15"))
    first.hover()
    expect(page.locator(".tip")).to_contain_text("57.1% (20/35)")
    page.mouse.down()
    last.hover()
    page.mouse.up()
    expect(page.locator("#total")).to_have_text("160")
    page.get_by_label("Search posts").fill("蠢貨")
    page.keyboard.press("Enter")
    expect(page.locator("#total")).to_have_text("120")

    page.get_by_title("Light or dark").click()
    press(page, "中文")
    expect(page.locator("h1")).to_have_text("总览")
    expect(page.locator("html")).to_have_attribute("data-theme", "dark")
    expect(page.locator("#total")).to_have_text("120")

    page.goto(url("/topic", topic=TOPIC, period="all"))
    page.locator("#stance [data-start='2026-03-14T01:00']").click()
    expect(page.locator("#stance table")).to_contain_text("159 / 318")


def test_markup_in_posts_and_names_stays_text_and_fits_a_phone(night, connect, visit):
    markup = """"'><img src=/x onerror=alert(1)></script>{{7*7}}{a|b}${1}:&amp;""" + "w" * 60
    task = describe_task(markup[:100], [markup[:100], "other"])
    night.teacher.create(task.name, task.label_names)
    night.store.upsert(
        [
            make_record(
                f"{markup}{n}",
                text=markup,
                topics=(markup,),
                conversation=markup,
                stance={markup: "favor"},
                taught=(markup,),
                labels={task: task.name},
                bullying="other" if n < 30 else "none",
                created_at=at(3, 50 + n // 6),
            )
            for n in range(40)
        ]
    )
    watched_topics(night.store.state).put(markup, Topic(name=markup, keywords=(markup,), target=markup))
    record_incidents(night.store, "live", [DEFAULT_RULES["bullying-spike"]])
    page = visit(connect(night).base_url, viewport=PHONE, bypass_csp=True)  # escaping must hold by itself
    showing_it = [
        *("/", "/topics", "/posts", "/incidents", f"/incidents/{list_incidents(night.store.state)[0].id}"),
        *(url(path, topic=markup) for path in ("/topic", "/review", "/api/v1/report")),
        url("/conversation", conversation=markup, search="img"),
        url("/teach/lesson", task="stance", target=markup),
        url("/", chart=task.name),
        "/teach",
    ]
    for address in dict.fromkeys(
        (
            *showing_it,
            "/rules",
            url("/teach/lesson", task=task.name),
            *(section.paths[0] for section in NAVIGATION),
        )
    ):
        page.goto(address)
        assert address not in showing_it or markup in page.locator("main").inner_text(), address
        assert page.locator("main img").count() == 0 and fits(page), address


def test_a_page_says_when_it_has_lost_the_server_and_recovers(night, connect, browser):
    page = browser.new_page()  # failed requests are console errors, and meant here
    page.goto(str(connect(night).base_url))
    page.context.set_offline(True)
    expect(page.locator("#offline")).to_be_visible()
    page.context.set_offline(False)
    expect(page.locator("#offline")).to_be_hidden()
    page.close()


def test_a_review_that_is_not_saved_says_so_and_its_post_returns(night, connect, browser):
    page = browser.new_page(base_url=str(connect(night).base_url))  # a failed request is meant here
    page.goto(url("/review", target=TOPIC))
    page.context.set_offline(True)
    for key in ("Enter", "A", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("form.review:visible .error")).to_be_visible()
    expect(page.locator("form.review:visible h2")).to_contain_text("Post 1 of")
    page.context.set_offline(False)
    page.keyboard.press("Enter")
    (review,) = eventually(lambda: list(reviews(night.store.state).all().values()))
    assert (review.stance, review.bullying) == ({TOPIC: "favor"}, None)
    page.close()
