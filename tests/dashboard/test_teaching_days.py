"""A brand's bad week, in Chromium: a new topic over stored posts, its stance, and a label of one's own."""

import json
import subprocess
from dataclasses import replace

import pytest
from playwright.sync_api import expect

from tests.dashboard.browsing import PHONE, fits, press
from tests.dashboard.conftest import teacher_of
from tests.dashboard.pupils import REFUND, language_model, right_label, shop_records
from tingchao.core.reviews import reviews
from tingchao.core.topics import Topic, watched_topics
from tingchao.dashboard.page import url

pytestmark = pytest.mark.browser


def label_by_keyboard(page, posts):
    """The first value for a complaint, and the second for the rest."""
    page.wait_for_load_state()
    for _ in range(posts):
        card = page.locator(".question:visible")
        text = card.locator(".specimen p").text_content()
        if card.locator(".veil:not(.lifted)").count():
            page.keyboard.press("Enter")
        page.keyboard.press("1" if right_label(text) == "yes" else "2")


def test_a_brands_bad_week_with_the_shipped_model(tingchao, visit, tmp_path):
    rows = [
        {"id": r.post.id, "created_at": f"2026-03-14 09:{n:02}", "text": f"小店：{r.post.text}"}
        for n, r in enumerate(shop_records())
    ]
    (tmp_path / "posts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    tingchao("import", "posts.jsonl")
    server = tingchao.start("dashboard", "--port", 0, stderr=subprocess.PIPE, text=True)
    page = visit(server.stderr.readline().split()[-1], asks=True)

    page.goto("/topics")
    page.get_by_text("Watch a topic").click()
    page.get_by_label("Name", exact=True).fill("小店")
    page.get_by_label("Stance target").fill("投诉小店")
    press(page, "Save")
    page.goto(url("/topic", topic="小店"))
    expect(page.locator("#total")).to_have_text("60")
    expect(page.locator("#rescoring")).to_be_hidden()

    page.get_by_role("link", name="Label posts").click()
    label_by_keyboard(page, 29)
    expect(page.locator("#progress")).to_contain_text("29 of the 30 labels")
    label_by_keyboard(page, 1)
    page.get_by_role("link", name="See who is for and against").click()
    expect(page.locator(".intervals")).to_contain_text("reviewed at random, 95% intervals")

    page.get_by_role("link", name="Teach", exact=True).click()
    page.get_by_label("Name", exact=True).fill(REFUND)
    press(page, "Start labelling")
    page.get_by_label("Find examples by their words").fill("退款")
    with page.expect_event("load"):
        page.keyboard.press("Enter")
    label_by_keyboard(page, 5)
    expect(page.get_by_role("row", name="yes").locator(".number")).to_have_text("5")
    with page.expect_event("load"):
        page.get_by_title("Remove this filter").click()
    label_by_keyboard(page, 24)
    expect(page.locator("#accuracy")).to_be_visible()
    page.get_by_role("link", name="See its chart").click()
    expect(page.locator("#labels")).to_contain_text(f"{REFUND} over time")
    page.locator("#labels .mix a").first.click()
    expect(page.locator(".feed article").first).to_contain_text(f"{REFUND} · yes")

    page.goto("/rules")
    page.get_by_text("Add a rule").click()
    page.get_by_label("Letters, digits").fill("退款-spike")
    page.get_by_label("Counts").select_option(label="no")
    press(page, "Save")
    page.goto("/rules/退款-spike")
    page.get_by_label("Counts").select_option(label="yes")
    press(page, "Backtest")
    press(page, "Save")
    expect(page.locator("main")).to_contain_text(f"{REFUND} · yes")

    page.goto(url("/teach/lesson", task=REFUND))
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Forget")
    expect(page.get_by_text("You have no label of your own yet.")).to_be_visible()
    page.goto("/rules")
    expect(page.get_by_text("Cannot fire until taught")).to_be_visible()
    server.stderr.close()


def test_undo_and_skip_on_a_phone_and_a_blurred_post_is_not_labelled_unread(backend, connect, visit):
    backend.store.upsert(shop_records(danger="threat")[:3])
    backend.store.refresh()
    backend.teacher.create(REFUND, ["yes", "no"])
    page = visit(connect(backend).base_url, viewport=PHONE, has_touch=True)
    page.goto(url("/teach/lesson", task=REFUND))
    card, counts = page.locator(".question:visible"), page.locator("#examples td.number")
    first = card.get_attribute("data-key")

    card.get_by_role("button", name="no").tap()
    expect(card).to_have_attribute("data-key", first)
    card.get_by_role("button", name="no").tap()
    expect(counts).to_have_text(["0", "1"])
    page.get_by_role("button", name="Undo").tap()
    expect(counts).to_have_text(["0", "0"])
    expect(card).to_have_attribute("data-key", first)

    for key in ("2", "Backspace", "1", "ArrowRight", "ArrowRight"):  # faster than the server answers
        page.keyboard.press(key)
    expect(page.get_by_text("No post is left to ask about")).to_be_visible()
    expect(counts).to_have_text(["1", "0"])
    assert {key: r.labels for key, r in reviews(backend.store.state).all().items()} == {
        first: {REFUND: "yes"}
    }
    assert fits(page)


def test_an_answer_that_is_not_saved_says_so_and_its_post_returns(empty, connect, browser):
    empty.store.upsert(shop_records())
    empty.teacher.create(REFUND, ["yes", "no"])
    page = browser.new_page(base_url=str(connect(empty).base_url))  # a failed request is meant here
    page.goto(url("/teach/lesson", task=REFUND))
    first = page.locator(".question:visible").get_attribute("data-key")
    page.context.set_offline(True)
    page.keyboard.press("1")
    expect(page.locator("#trouble")).to_be_visible()
    expect(page.locator(".question:visible")).to_have_attribute("data-key", first)
    page.close()


def test_the_language_model_gets_as_many_posts_as_the_page_said(empty, connect, visit):
    empty.store.upsert(shop_records())
    empty.teacher.create(REFUND, ["yes", "no"])
    with language_model() as (settings, received):
        backend = replace(empty, teacher=teacher_of(empty.store, **settings, max_posts=25))
        page = visit(connect(backend).base_url)
        page.goto(url("/teach/lesson", task=REFUND))
        page.get_by_label("Definition").fill("Asks for money back.")
        press(page, "Save")
        page.get_by_role("button", name="Send 25 posts").click()
        expect(page.locator("output")).to_have_text("Sent: 25. Labelled: 25.")
        assert len(received) == 25
        expect(page.locator("#examples")).to_contain_text("Model-labelled")
        page.get_by_role("link", name="Check its labels").click()
        expect(page.locator(".question:visible")).to_contain_text("Model-labelled")


def test_a_new_topic_says_that_posts_are_being_matched_and_a_taken_name_asks_first(backend, connect, visit):
    backend.store.upsert(shop_records())
    backend.store.refresh()
    topics = watched_topics(backend.store.state)
    topics.put("售后", Topic(name="售后", keywords=("退款",)))
    client = connect(backend)
    assert client.get("/api/v1/rescoring").json()["finished"] is False
    page = visit(client.base_url, asks=True)
    page.goto(url("/topic", topic="售后"))
    expect(page.get_by_text("Stored posts are being matched")).to_be_visible()
    expect(page.locator("#rescoring")).to_contain_text("Waiting to start")

    page.goto("/topics")
    page.get_by_text("Watch a topic").click()
    form = page.locator("form:visible", has_text="Keywords")
    form.get_by_label("Name", exact=True).fill(" 售后")
    form.get_by_label("Keywords").fill("假货")
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog"):
        form.get_by_role("button", name="Save").click()
    expect(form).not_to_have_attribute("aria-busy", "true")
    assert topics.get("售后").keywords == ("退款",)
    page.once("dialog", lambda dialog: dialog.accept())
    press(page, "Save")
    assert topics.get("售后").keywords == ("假货",)
