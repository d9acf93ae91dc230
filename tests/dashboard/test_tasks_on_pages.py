"""Pages, API and report know a task by its description alone."""

import pytest

from tests.dashboard.night import TOPIC, at
from tests.dashboard.test_api import ask
from tests.dashboard.test_pages import read
from tests.factories import make_record
from tingchao.alerts.replayed import record_incidents
from tingchao.core.filter import Filter
from tingchao.core.incident import list_incidents
from tingchao.core.rescoring import Period, update_progress
from tingchao.core.reviews import Review, add_review
from tingchao.core.rules import find_rule
from tingchao.core.tasks import BUILT_IN, add_task, describe_task, forget_task
from tingchao.core.teaching import Subject, set_head_revision
from tingchao.dashboard.legends import legend_of

# Its names hold everything that means something in a filter, a tooltip or a template.
FAULT = describe_task("items", [f"故障{n},a=b|\\" for n in range(20)])
DOXXING = "他家住在梧桐巷七号二楼"


def store_all(backend, records):
    backend.store.upsert(list(records))
    backend.store.refresh()


def test_a_task_of_twenty_labels_is_a_filter_a_chart_and_a_badge(backend, connect):
    add_task(backend.store.state, FAULT)
    given = [label for n, label in enumerate(FAULT.label_names) for _ in range(n + 1)]
    store_all(backend, (make_record(n, created_at=at(0, n), labels={FAULT: x}) for n, x in enumerate(given)))
    store_all(backend, [make_record("without", created_at=at(1))])
    client = connect(backend)

    counts = {label: n + 1 for n, label in enumerate(FAULT.label_names)}
    assert ask(client, "summary")["labels"][FAULT.name] == counts
    course = ask(client, "labels/timeline", task=FAULT.name)
    assert course["total"] == sum(sum(bucket["labels"].values()) for bucket in course["buckets"]) == 210
    assert [task["name"] for task in ask(client, "tasks")] == [*BUILT_IN, FAULT.name]

    chart = read(client, "/", params={"chart": FAULT.name}).css_first("#labels")
    assert "The rest" in chart.css_first(".legend").text()
    last = chart.css(".mix a")[19]
    assert last.css_first("b").text() == "9.5%"  # 20 of the 210 that have this task
    found = read(client, last.attributes["href"])
    assert [tag.text() for tag in found.css(".tag")] == [f"{FAULT.name} · {FAULT.label_names[19]}"] * 20
    (chosen,) = found.css("select[name=label] [selected]")
    assert ask(client, "summary", label=chosen.attributes["value"])["total"] == 20
    assert all(label in read(client, "/api/v1/report").text() for label in FAULT.label_names)

    forget_task(backend.store.state, FAULT.name)
    assert "故障" not in read(client, "/").text()
    for url in (
        last.attributes["href"],
        "/api/v1/summary?label=items=x",
        "/api/v1/labels/timeline?task=items",
    ):
        refused = client.get(url)
        assert refused.status_code == 400 and "There is no task named" in refused.text


def test_no_two_labels_of_a_task_share_a_colour():
    for task in (*BUILT_IN.values(), FAULT):
        assert len({swatch.colour for swatch in legend_of(task, "en").swatches.values()}) == len(task.labels)


def test_each_share_is_of_the_posts_that_have_its_task(backend, connect):
    store_all(
        backend,
        [
            make_record(1, danger="threat", emotion="angry", ethics="illegal"),
            make_record(2, danger="none", ethics="none"),
            make_record(3, ethics="none"),
            make_record(4, ethics=None),
        ],
    )
    client = connect(backend)
    summary = ask(client, "summary")
    assert [summary[share]["total"] for share in ("abusive", "unethical", "dangerous")] == [4, 3, 2]
    page = read(client, "/")
    assert page.css_first("#labels .mix b").text() == "100%"
    assert {tag.text() for tag in page.css(".tag")} == {"Threat", "Angry", "Reports an offence"}
    assert len(read(client, "/review").css("fieldset")) == 4 + 3 + 2 + 1


def test_choosing_a_label_keeps_the_conditions_on_other_tasks(empty, connect):
    store_all(empty, [make_record(n, bullying="other", emotion=x) for n, x in enumerate(("sad", "angry"))])
    store_all(empty, [make_record(2, emotion="angry")])
    client = connect(empty)
    narrowed = read(client, read(client, "/?bullying=any").css_first("#labels .mix a").attributes["href"])
    assert len(narrowed.css("article")) == 1


@pytest.mark.parametrize("danger", ["threat", "doxxing"])
def test_danger_is_blurred_like_abuse_and_is_not_in_the_report(backend, connect, danger):
    fields = {"text": DOXXING, "danger": danger, "topics": (TOPIC,)}
    store_all(backend, (make_record(n, voice=f"v{n}", **fields) for n in range(8)))
    client = connect(backend)
    assert "梧桐" not in read(client, "/api/v1/report").text()
    for url in ("/", "/posts", f"/topic?topic={TOPIC}", "/review"):
        page = read(client, url)
        assert DOXXING in page.text()
        for veil in page.css(".veil"):
            veil.decompose()
        assert "梧桐" not in page.text(), url


def test_an_untaught_target_has_no_figure_and_the_api_marks_its_guess(backend, connect):
    store_all(backend, (make_record(n, topics=(TOPIC,), stance={TOPIC: "against"}) for n in range(7)))
    client = connect(backend)
    for url in ("/", f"/topic?topic={TOPIC}&moment=2026-03-14T12:00", "/api/v1/report"):
        text = read(client, url).css_first("main").text()
        assert "Against" not in text and "% against" not in text
    for url in ("/", f"/topic?topic={TOPIC}"):
        assert read(client, url).css_first(".untaught a").attributes["href"].startswith("/teach/lesson?")
    assert not read(client, "/posts?stance=against").css("article")
    assert read(client, "/api/v1/report?stance=against").css_first("#total").text() == "0"

    (guess,) = ask(client, "stance")
    assert (guess["taught"], guess["labels"]["against"]) == (False, 7)
    assert ask(client, "stance/timeline")["overall"] == guess
    assert ask(client, "posts", stance="against")["total"] == 7

    set_head_revision(backend.store.state, Subject("stance", TOPIC), "first")
    assert "have not been scored since" in read(client, "/").css_first(".untaught").text()


def test_a_taught_target_counts_no_guess_and_takes_its_interval_from_random_reviews(backend, connect):
    store_all(backend, (make_record(n, stance={TOPIC: "favor"}, taught=(TOPIC,)) for n in range(40)))
    store_all(backend, (make_record(n, stance={TOPIC: "against"}) for n in range(40, 45)))
    client = connect(backend)
    assert "No interval" in read(client, "/").css_first(".intervals").text()

    for n in range(30):  # 15 of the 20 drawn at random are in favour
        drawn_from = Filter(target=TOPIC) if n < 20 else None
        review = Review(id=str(n), stance={TOPIC: "favor" if n < 15 else "against"}, drawn_from=drawn_from)
        add_review(backend.store.state, review)
    (found,) = ask(client, "stance")
    assert (found["taught"], found["total"], found["uncounted"]) == (True, 40, 5)
    assert (found["reviewed"]["posts"], found["reviewed"]["shares"]["favor"]["value"]) == (20, 0.75)
    for url in ("/", "/api/v1/report"):
        told = read(client, url).css_first(".intervals").text()
        assert "53.1% – 88.8% for" in told and "Left out: 5 posts" in told
    compared = read(client, "/api/v1/report?moment=2026-03-14T12:00")
    assert "53.1% – 88.8%" in compared.css_first("table").text()
    assert len(ask(client, "reviews/queue", target=TOPIC, limit=99)) == 25


def test_a_rule_on_any_label_shows_its_posts_and_outlives_its_task(backend, connect):
    state, fault = backend.store.state, FAULT.label_names[19]
    add_task(state, FAULT)
    labels = [fault] * 20 + [FAULT.label_names[0]] * 3
    store_all(backend, (make_record(n, topics=(TOPIC,), labels={FAULT: x}) for n, x in enumerate(labels)))
    client = connect(backend)
    counted = read(client, "/rules").css(f"optgroup[label={FAULT.name}] option")[19].attributes["value"]
    assert client.patch("/api/v1/rules/faults", json={"kind": "threshold", "label": counted}).is_success
    record_incidents(backend.store, "live", [find_rule(state, "faults")])
    (incident,) = list_incidents(state)

    page = read(client, f"/incidents/{incident.id}")
    assert f"{FAULT.name} over time" in page.text()
    behind = read(client, page.css_first("a.link[href^='/posts']").attributes["href"])
    assert len(behind.css("article")) == 20
    forget_task(state, FAULT.name)
    assert "Cannot fire until taught" in read(client, "/rules").text()
    assert read(client, "/rules/faults").css_first("[name=counts] option").attributes["value"] == counted
    assert read(client, f"/incidents/{incident.id}").css("article")


def test_a_page_shows_how_far_rescoring_has_come_until_it_is_done(backend, connect):
    state, client = backend.store.state, connect(backend)
    store_all(backend, [make_record()])
    update_progress(state, remaining=(Period(),), done=250, total=1000)
    assert "250 of 1,000" in read(client, "/posts").css_first("#rescoring:not([hidden])").text()
    assert ask(client, "rescoring") == {"finished": False, "done": 250, "total": 1000, "share": 0.25}
    update_progress(state, remaining=())
    assert read(client, "/posts").css("#rescoring[hidden]")
