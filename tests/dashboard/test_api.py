import pytest

from tests.dashboard.conftest import backend_of
from tests.dashboard.night import INSULT, THREAD, TOPIC, at, fill_night
from tests.factories import make_record
from tingchao.core.filter import Filter
from tingchao.core.incident import list_incidents
from tingchao.core.reviews import training_rows
from tingchao.core.rules import DEFAULT_RULES, find_rule
from tingchao.dashboard.accounts import Accounts
from tingchao.dashboard.sharing import SharedAnswers


def ask(client, path, **parameters):
    response = client.get(f"/api/v1/{path}", params=parameters)
    assert response.status_code == 200, response.text
    return response.json()


def test_the_figures_of_the_night(backend, connect):
    fill_night(backend.store)
    client = connect(backend)

    summary = ask(client, "summary")
    assert (summary["total"], summary["scored"], summary["previous"]) == (558, 538, None)
    assert summary["abusive"] == {"count": 80, "total": 538, "value": 80 / 538}
    hour = ask(client, "summary", since="2026-03-14T02:00", until="2026-03-14T03:00")
    assert (hour["total"], hour["previous"]["total"]) == (200, 120)
    assert ask(client, "summary", bullying="gender,other")["total"] == 80
    assert ask(client, "summary", search="蠢貨")["total"] == 120

    timeline = ask(client, "timeline")
    assert sum(bucket["posts"] for bucket in timeline["buckets"]) == 558
    assert {stretch["kind"]: stretch["since"][11:16] for stretch in timeline["stretches"]} == {
        "incident": "02:00",
        "blind": "02:40",
    }

    shift = ask(client, "stance/timeline", topic=TOPIC, moment="2026-03-14T01:00")["shift"]
    assert shift["before"]["labels"] == {"favor": 60, "against": 0, "none": 60}
    assert shift["after"]["labels"] == {"favor": 0, "against": 159, "none": 159}
    assert shift["beyond_chance"] == ["favor", "against"]

    assert [(topic["name"], topic["posts"]) for topic in ask(client, "topics")] == [(TOPIC, 438)]
    wave = ask(client, "waves", conversation=THREAD)[0]
    assert (wave["text"], wave["posts"], wave["voices"], wave["abusive"]) == (INSULT, 80, 80, True)
    phrase = ask(client, "phrases", kind="distinctive", conversation=THREAD)[0]
    assert phrase["text"] in INSULT and phrase["abusive"]


def test_no_answer_holds_a_voice_and_no_parameter_names_one(night, connect):
    client = connect(night)
    routes = ask(client, "openapi.json")["paths"]
    readable = {path: route["get"] for path, route in routes.items() if "get" in route and "{" not in path}
    assert len(readable) > 20
    for path, route in readable.items():
        response = client.get(path, params={"task": "bullying"} if "/lessons/" in path else {})
        assert response.status_code == 200, path
        assert "voice-" not in response.text
        assert not {"voice", "author"} & {parameter["name"] for parameter in route.get("parameters", ())}


def test_a_script_reads_what_was_just_stored(sqlite_store, connect):
    client = connect(backend_of(sqlite_store, answers=SharedAnswers(timer=lambda: 0)))
    assert ask(client, "summary")["total"] == 0
    sqlite_store.upsert([make_record()])
    assert ask(client, "summary")["total"] == 1


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("summary?topik=x", "topik"),
        ("summary?since=2026-03-15&until=2026-03-14", "later than"),
        ("posts?limit=100000", "limit"),
        ("export?format=pdf", "format"),
    ],
)
def test_a_mistake_is_refused_and_named(empty, connect, url, cause):
    response = connect(empty).get(f"/api/v1/{url}")
    assert response.status_code == 422
    assert cause in response.json()["error"]


def test_a_mistyped_run_is_not_taken_for_an_empty_one(empty, connect):
    assert connect(empty).get("/api/v1/summary?run=april").status_code == 404


def test_posts_are_handed_on_and_bad_bodies_are_refused(empty, connect):
    client = connect(empty)
    client.headers["Authorization"] = f"Bearer {Accounts(empty.store.state).issue_token('spider', 'crawler')}"
    for body in ([{"id": 1}], {"posts": [{"id": 2}]}, {"id": 3}):
        assert client.post("/api/v1/posts", json=body).json()["accepted"] == 1
    for body, status in (
        (b"{", 400),
        (b"7", 400),
        (b"[" * 100_000, 400),
        (b"[" + b"{}," * 10_000 + b"{}]", 413),
        (b" " * (9 << 20), 413),
    ):
        response = client.post("/api/v1/posts", content=body)
        assert (response.status_code, bool(response.json()["error"])) == (status, True)
    assert empty.intake.rows == [{"id": 1}, {"id": 2}, {"id": 3}]


def test_an_upload_is_imported_with_its_options_and_within_its_limit(empty, connect):
    client = connect(empty, max_upload_mb=1)
    given = {"name": "../../评论.csv", "topic": TOPIC, "map": ["text=a=b,c", "id="]}
    client.post("/api/v1/uploads", params=given, content=b"id,text")
    ((path, content, choices),) = empty.intake.files
    assert (path.suffix, content, choices.topic) == (".csv", b"id,text", TOPIC)
    assert choices.columns == {"text": "a=b,c", "id": ""}
    assert client.post("/api/v1/uploads?name=a.csv&map=text", content=b"").status_code == 422

    unannounced = (b"x" * 700_000 for _ in range(2))
    assert client.post("/api/v1/uploads?name=a.csv", content=unannounced).status_code == 413
    assert len(empty.intake.files) == 1


def test_an_export_is_the_filtered_posts(night, connect):
    exported = connect(night).get("/api/v1/export?format=csv&bullying=gender")
    assert exported.content.startswith(b"\xef\xbb\xbfid,")
    assert len(exported.text.splitlines()) == 81


def test_a_backtest_saves_nothing_and_a_wrong_rule_is_refused(night, connect):
    client, route = connect(night), "/api/v1/rules/bullying-spike"
    (incident,) = list_incidents(night.store.state)
    client.put(f"/api/v1/incidents/{incident.id}/judgement", json={"judgement": "real"})
    tried = client.post(f"{route}/backtest", json={"min_voices": 500}).json()
    assert (tried["current"]["caught"], tried["candidate"]["caught"]) == (1, 0)
    assert client.patch(route, json={"min_share": 7}).status_code == 422
    assert find_rule(night.store.state, "bullying-spike") == DEFAULT_RULES["bullying-spike"]


def test_a_review_outlives_scoring_again_and_not_its_post(empty, connect):
    client, store = connect(empty), empty.store
    store.upsert([make_record(1, text="你说得对//@用户:别的话", created_at=at(1))])
    assert client.put("/api/v1/reviews", json={"id": "2", "bullying": "none"}).status_code == 400
    client.put("/api/v1/reviews", json={"id": "1", "bullying": "none", "stance": {TOPIC: "favor"}})
    client.put("/api/v1/reviews", json={"id": "1", "bullying": "other"})
    store.upsert(
        [make_record(1, text="你说得对//@用户:别的话", created_at=at(1), model="newer", scored_at=2)]
    )
    assert list(training_rows(store)) == [
        {"text": "你说得对", "task": "bullying", "label": "other"},
        {"text": "你说得对", "task": "stance", "target": TOPIC, "label": "favor"},
    ]
    store.delete(Filter())
    assert client.get("/api/v1/reviews/export").text == ""
