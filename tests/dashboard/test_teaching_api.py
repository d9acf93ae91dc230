"""Teaching over HTTP, with the shipped model."""

from dataclasses import replace

import pytest

from tests.dashboard.conftest import teacher_of
from tests.dashboard.night import TOPIC
from tests.dashboard.pupils import REFUND, language_model, right_label, shop_records
from tests.dashboard.test_api import ask
from tests.dashboard.test_pages import read
from tests.dashboard.test_tasks_on_pages import store_all
from tingchao.core.reviews import reviews
from tingchao.core.topics import Topic, watched_topics
from tingchao.dashboard.accounts import Accounts

NEW_TASK = {"name": REFUND, "labels": ["yes", "no"], "definition": "Asks for money back."}


def answer(client, question, label=None, **subject):
    post = question["post"]
    given = {
        "id": post["id"],
        "label": label or right_label(post["text"]),
        "drawn_from": question["drawn_from"],
    }
    response = client.put("/api/v1/lessons/answer", json=given | (subject or {"task": REFUND}))
    assert response.status_code == 200, response.text
    return response.json()


def test_a_label_is_named_found_by_search_taught_and_forgotten(backend, connect):
    store_all(backend, shop_records())
    client = connect(backend)
    assert client.post("/api/v1/lessons", json=NEW_TASK).json()["in_use"] is False
    found = ask(client, "lessons/questions", task=REFUND, search="退款", limit=6)
    assert [right_label(question["post"]["text"]) for question in found] == ["yes"] * 6
    for question in (*found, *ask(client, "lessons/questions", task=REFUND, limit=18)):
        lesson = answer(client, question)
    assert lesson["in_use"] and lesson["history"][-1]["accuracy"] >= 0.8
    assert ask(client, "lessons") == [lesson]
    for code in ("en", "zh"):
        page = read(client, "/teach/lesson", params={"task": REFUND}, headers={"Accept-Language": code})
        assert page.css_first("#accuracy").text().endswith("%") and page.css("path.learned")

    assert client.delete("/api/v1/lessons", params={"task": REFUND}).status_code == 204
    assert ask(client, "lessons") == [] and reviews(backend.store.state).all() == {}
    assert client.get("/teach/lesson", params={"task": REFUND}).status_code == 400


def test_undo_takes_back_one_label_and_keeps_the_rest_of_the_review(backend, connect):
    store_all(backend, shop_records(stance={TOPIC: "none"}))
    watched_topics(backend.store.state).put(TOPIC, Topic(name=TOPIC, target=TOPIC))
    client, subject = connect(backend), {"task": "stance", "target": TOPIC}
    assert [lesson["subject"] for lesson in ask(client, "lessons")] == [["stance", TOPIC]]
    first, second = ask(client, "lessons/questions", limit=2, **subject)
    client.put("/api/v1/reviews", json={"id": first["post"]["id"], "bullying": "none"})
    answer(client, first, "favor", **subject)

    undo = {"url": "/api/v1/lessons/answer", "params": subject | {"id": first["post"]["id"]}}
    assert client.delete(**undo).json()["by_person"] == {}
    assert "no label" in client.delete(**undo).json()["error"]
    (kept,) = reviews(backend.store.state).all().values()
    assert (kept.bullying, kept.stance) == ("none", {})
    assert answer(client, second, "against", **subject)["by_person"] == {"against": 1}


def test_teaching_a_target_takes_no_post_out_of_the_reviewed_sample(empty, connect):
    store_all(empty, shop_records(stance={TOPIC: "none"}))
    client, subject = connect(empty), {"task": "stance", "target": TOPIC}
    (drawn,) = ask(client, "lessons/questions", limit=1, **subject)
    client.put("/api/v1/reviews", json={"id": drawn["post"]["id"], "bullying": "none", "drawn_from": {}})
    answer(client, drawn, "favor", **subject)
    assert ask(client, "reviews/accuracy")["reviewed"] == ask(client, "stance")[0]["reviewed"]["posts"] == 1


def test_the_language_model_gets_nothing_unasked_and_its_labels_are_marked(backend, connect):
    store_all(backend, shop_records())
    client = connect(backend)
    client.post("/api/v1/lessons", json=NEW_TASK)
    assert ask(client, "lessons/offer", task=REFUND) is None
    assert not read(client, "/teach/lesson", params={"task": REFUND}).css("#ask-model")

    with language_model() as (settings, received):
        client = connect(replace(backend, teacher=teacher_of(backend.store, **settings, max_posts=12)))
        page = read(client, "/teach/lesson", params={"task": REFUND})
        assert "The text of 12 posts will be sent to 127.0.0.1" in page.text() and received == []
        done = client.post("/api/v1/lessons/model-labels", params={"task": REFUND}, json={"posts": 99}).json()
    assert done["labelled"] == len(received) == 12 and done["lesson"]["by_person"] == {}

    page = read(client, "/teach/lesson", params={"task": REFUND, "queue": "model"})
    assert all("Model-labelled" in card.text() for card in page.css(".question")) and page.css(".question")
    assert "agreement with the language model" in page.css_first("#progress").text()
    (question,) = ask(client, "lessons/questions", task=REFUND, queue="model", limit=1)
    assert question["model_label"] == right_label(question["post"]["text"])
    assert sum(answer(client, question)["by_model"].values()) == 11
    assert len(ask(client, "lessons/questions", task=REFUND, queue="model", limit=99)) == 11


@pytest.mark.parametrize(
    ("method", "path", "body", "cause"),
    [
        ("POST", "lessons", NEW_TASK, "already"),
        ("POST", "lessons", NEW_TASK | {"name": "emotion"}, "built-in"),
        ("POST", "lessons", {"name": "x", "labels": ["yes"]}, "2 to 100 labels"),
        ("PUT", "lessons/answer", {"task": REFUND, "id": "1", "label": "maybe"}, "maybe"),
        ("PUT", "lessons/answer", {"task": REFUND, "id": "none", "label": "no"}, "not stored"),
        ("PUT", "lessons/answer", {"task": "stance", "id": "1", "label": "favor"}, "give a target"),
        ("PUT", "lessons/answer", {"task": "emotion", "id": "1", "label": "bored"}, "angry"),
        ("GET", "lessons/questions?task=other", None, "no task named"),
        ("GET", "lessons/questions?task=other&queue=model", None, "no task named"),
        ("GET", "lessons/questions?task=stance", None, "give a target"),
        ("DELETE", "lessons?task=bullying", None, "built-in"),
        ("POST", f"lessons/model-labels?task={REFUND}", {"posts": 1}, "language_model.url"),
    ],
)
def test_a_mistake_is_refused_and_named(empty, connect, method, path, body, cause):
    store_all(empty, shop_records())
    client = connect(empty)
    client.post("/api/v1/lessons", json=NEW_TASK)
    response = client.request(method, f"/api/v1/{path}", json=body)
    assert response.is_client_error and cause in response.json()["error"]


def test_a_viewer_sees_the_progress_and_teaches_nothing(empty, connect):
    empty.teacher.create(REFUND, ["yes", "no"])
    client = connect(empty)
    client.headers["Authorization"] = f"Bearer {Accounts(empty.store.state).issue_token('guest', 'viewer')}"
    page = read(client, "/teach/lesson", params={"task": REFUND})
    assert page.css("#progress") and not page.css("main button, main form")
    assert client.delete("/api/v1/lessons", params={"task": REFUND}).status_code == 403
