"""The commands that need no server, on the shipped model."""

import json
import signal
import socket
from contextlib import closing

import httpx
import pytest

from tests.factories import eventually, free_port, make_post
from tingchao.core.claims import Evidence, Library
from tingchao.core.filter import Filter
from tingchao.store.sqlite import SqliteStore
from tingchao.stream.embedded import SqliteDeadLetters, SqliteLog


def total(port):
    return httpx.get(f"http://127.0.0.1:{port}/api/v1/summary").json()["total"]


def test_an_import_killed_midway_and_run_again_stores_the_same_rows(tingchao, home, tmp_path):
    rows = [{"id": n, "created_at": "2026-03-14 02:00", "text": f"第{n}条：夜市该搬"} for n in range(1, 4001)]
    (tmp_path / "posts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (tmp_path / "tingchao.toml").write_text('[[topics]]\nname = "夜市"\ntarget = "夜市搬迁"')
    home.mkdir()
    with closing(SqliteStore(home / "store.db")) as store:
        importer = tingchao.start("import", "posts.jsonl", env={"TINGCHAO_BATCH__TOKENS": "64"})
        eventually(lambda: store.count(Filter()))
        importer.kill()
        importer.wait()
        survivors = store.count(Filter())
    assert survivors < len(rows)

    receipt = json.loads(tingchao("import", "posts.jsonl", "--json").stdout)
    assert (receipt["duplicates"], receipt["accepted"]) == (survivors, len(rows) - survivors)
    undisturbed = {"TINGCHAO_HOME": str(tmp_path / "undisturbed")}
    tingchao("import", "posts.jsonl", env=undisturbed)
    exported = tingchao("export").stdout.splitlines()
    assert exported == tingchao("export", env=undisturbed).stdout.splitlines()
    assert json.loads(exported[0])["stance"][0]["target"] == "夜市搬迁"


def test_run_stores_what_waits_in_the_log_and_stops_on_sigterm(tingchao, home):
    home.mkdir()
    port = free_port()
    with closing(SqliteLog(home / "log.db")) as log:
        log.append([make_post(n) for n in range(50)])
        process = tingchao.start("run", "--port", port)
        eventually(lambda: total(port) == 50 and not log.backlog(), ignoring=httpx.TransportError)
    assert httpx.get(f"http://127.0.0.1:{port}/healthz").is_success
    assert "tingchao_posts_processed_total 50" in httpx.get(f"http://127.0.0.1:{port}/metrics").text
    process.send_signal(signal.SIGTERM)
    assert process.wait(60) == 0


def test_run_outlives_a_wrong_claims_encoder_and_a_refused_post(tingchao, home, tmp_path):
    home.mkdir()
    with (
        closing(SqliteLog(home / "log.db")) as log,
        closing(SqliteStore(home / "store.db")) as store,
        (tmp_path / "stderr").open("w") as stderr,
    ):
        Library(store.state).add([Evidence(id="dam", text="西岭水库大坝昨晚完成加固，今天正常蓄水。")])
        log.append([make_post(1, "西岭水库大坝昨晚完成加固")])
        wrong = {"TINGCHAO_CLAIMS__ENCODER": str(tmp_path)}
        process = tingchao.start("run", "--port", free_port(), env=wrong, stderr=stderr)
        eventually(lambda: "Copy it from" in (tmp_path / "stderr").read_text())
        log.append([make_post(2), make_post(3, likes=2**70)])
        eventually(lambda: not log.backlog())
        assert (store.count(Filter()), log.backlog("claims")) == (2, 1)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0

        [letter] = json.loads(tingchao("dead-letters", "list", "--json").stdout)["letters"]
        assert (letter["post"], letter["reason"]) == ("weibo:3", "the store refuses this post")
        tingchao("delete", "3")
        assert SqliteDeadLetters(log).count() == 0


def test_run_stops_whole_when_one_job_cannot_start(tingchao):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        failed = tingchao("run", "--port", port, check=False)
    assert failed.returncode == 1
    assert str(port) in failed.stderr


def test_the_demo_streams_and_touches_nothing_of_the_users(tingchao, home, tmp_path):
    scratch, port = tmp_path / "scratch", free_port()
    scratch.mkdir()
    env = {"TMPDIR": str(scratch), "TINGCHAO_ELASTICSEARCH__URL": f"http://127.0.0.1:{free_port()}"}
    process = tingchao.start("demo", "--port", port, env=env)
    eventually(lambda: total(port) > 2500, ignoring=httpx.TransportError)
    before = total(port)
    eventually(lambda: total(port) > before)
    assert httpx.get(f"http://127.0.0.1:{port}/api/v1/summary?taught=true").json()["total"] > 500
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0
    assert not home.exists()
    assert not list(scratch.glob("tingchao*"))


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("retention_days = ", "not valid TOML"),
        ("retension_days = 3", "retension_days"),
        ('voice_key = "hush-hush"', "voice_key"),
        ('[[topics]]\nname = "a"\n[[topics]]\nname = "a"', "two topics are named 'a'"),
    ],
)
def test_a_wrong_setting_is_named_and_its_value_is_not(tingchao, tmp_path, settings, cause):
    (tmp_path / "tingchao.toml").write_text(settings)
    failed = tingchao("status", check=False)
    assert failed.returncode == 1
    assert cause in failed.stderr
    assert "hush" not in failed.stderr
