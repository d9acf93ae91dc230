import json

import pytest

from tests.alerts.streams import RULES, at, pile_on
from tests.factories import make_post, make_record
from tingchao.alerts.outbox import Outbox
from tingchao.alerts.replayed import record_incidents
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter
from tingchao.core.incident import judge, list_incidents
from tingchao.core.reviews import Review, reviews
from tingchao.core.runs import begin_run, delete_run, list_runs
from tingchao.core.topics import Topic, Watchlist
from tingchao.stream.batching import BatchLimits
from tingchao.stream.embedded import SqliteLog
from tingchao.stream.replay import matching, paced, wait_until_empty

INSULTS = ["你这个傻逼，赶紧去死吧", "脑残玩意，滚出去", "真是个不要脸的畜生", "你就是个废物，恶心死了"]
PLEASANTRIES = ["今天的晚霞真好看", "周末打算去爬山", "这家店的烤串不错"]


@pytest.fixture
def evening(tmp_path):
    """Two hours on one topic, newest first, with a pile-on from 12:30 to 12:50."""
    lines = [(minute, PLEASANTRIES[minute % 3]) for minute in range(120)]
    lines += [(30 + n / 4, INSULTS[n % 4]) for n in range(80)]
    rows = (
        {
            "id": f"p{n}",
            "created_at": at(minute).isoformat(),
            "text": text,
            "topic": "夜市",
            "author": f"a{n}",
        }
        for n, (minute, text) in enumerate(sorted(lines, reverse=True))
    )
    path = tmp_path / "evening.jsonl"
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def check_evening(output):
    result = json.loads(output.stdout)
    assert list(result) == ["posts", "incidents"]
    assert result["posts"] == 200
    (incident,) = result["incidents"]
    assert list(incident) == ["rule", "group", "opened_at", "resolved_at"]
    assert (incident["rule"], incident["group"]) == ("bullying-spike", "夜市")
    assert at(30).isoformat() < incident["opened_at"] < at(38).isoformat() < incident["resolved_at"]
    return result


def test_files_and_stored_posts_replay_alike_at_any_speed_and_apart_from_live_data(tingchao, evening):
    first = check_evening(tingchao("replay", evening, "--run", "files", "--json"))
    assert tingchao("export").stdout == ""

    tingchao("import", evening)
    assert (
        check_evening(tingchao("replay", "--topic", "夜市", "--run", "stored", "--speed", 7200, "--json"))
        == first
    )
    comparison = json.loads(tingchao("runs", "compare", "files", "stored", "--json").stdout)
    assert (comparison["shared_posts"], comparison["relabelled"]) == (200, 0)
    assert [(run["incidents"], run["only_here"]) for run in comparison["runs"]] == [(1, [])] * 2


def test_a_replay_that_got_half_way_is_resumed(tingchao, evening):
    half = json.loads(tingchao("replay", evening, "--run", "r", "--until", at(40), "--json").stdout)
    assert (half["posts"], half["incidents"][0]["resolved_at"]) == (80, None)

    check_evening(tingchao("replay", evening, "--run", "r", "--json"))
    (run,) = json.loads(tingchao("runs", "--json").stdout)["runs"]
    assert (run["name"], run["posts"], run["incidents"]) == ("r", 200, 1)


@pytest.mark.cluster
def test_on_a_cluster_it_goes_through_kafka(tingchao, evening, cluster_env, search_store):
    tingchao("setup", env=cluster_env)
    tingchao.start("worker", env=cluster_env)

    check_evening(tingchao("replay", evening, "--run", "r", "--json", env=cluster_env))
    assert search_store.count(Filter()) == 0


def test_working_the_incidents_out_again_keeps_the_analysts_marks_and_pages_no_one(sqlite_store):
    sqlite_store.upsert(pile_on(0, 30), "r")
    (first,) = record_incidents(sqlite_store, "r", RULES)
    judge(sqlite_store.state, first.id, "real", "r")

    (again,) = record_incidents(sqlite_store, "r", RULES)
    assert again == first.model_copy(update={"judgement": "real"})
    assert (again.notices, Outbox(sqlite_store.state).letters()) == ((), [])


def test_deleting_a_run_leaves_live_data_and_other_runs_alone(store):
    for run in ("live", "r", "r2"):
        store.upsert([*pile_on(0, 10), make_record("shared")], run)
        record_incidents(store, run, RULES)
    store.upsert([make_record("own")], "r")
    begin_run(store.state, "r")
    for id in ("shared", "own"):
        reviews(store.state).put(f"weibo:{id}", Review(id=id, run="r", bullying="none"))

    assert delete_run(store, "r") == 72
    store.refresh()
    left = [
        (store.count(Filter(run=run)), len(list_incidents(store.state, run))) for run in ("live", "r", "r2")
    ]
    assert left == [(71, 1), (0, 0), (71, 1)]
    assert (list(reviews(store.state).all()), list_runs(store.state)) == (["weibo:shared"], [])


def test_pacing_sends_each_post_when_it_is_due():
    elapsed = [100.0]
    posts = [make_post(n, created_at=at(minute)) for n, minute in enumerate([0, 0.1, 10, 60])]

    batches = paced(posts, 60, BatchLimits(), lambda: sum(elapsed), elapsed.append)
    assert [(len(batch), round(sum(elapsed))) for batch in batches] == [(2, 100), (1, 110), (1, 160)]


def test_files_are_filtered_by_watched_topics_too_and_not_by_labels():
    posts, watchlist = (
        [make_post(1, "夜市要搬走了"), make_post(2, "球赛")],
        Watchlist([Topic(name="搬迁", keywords=["搬走"])]),
    )

    assert [post.id for post in matching(posts, Filter(topic="搬迁"), watchlist)] == ["1"]
    with pytest.raises(TingchaoError, match="no labels for --bullying"):
        matching(posts, Filter(bullying="any"), watchlist)


def test_a_lane_that_no_worker_reads_is_an_error_and_not_a_hang(tmp_path):
    log = SqliteLog(tmp_path / "log.db")
    log.append([make_post()], "r")

    with pytest.raises(TingchaoError, match="Start `tingchao worker`"):
        wait_until_empty(log, "replay", stall_seconds=0)
