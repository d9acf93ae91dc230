"""The compose file, as Compose reads it. Its commands run as plain processes: no engine is needed."""

import json
import os
import shutil
import subprocess

import httpx
import pytest

from tests.cluster.rig import PATIENCE, ROOT
from tests.factories import eventually, free_port

PASSWORDS = {f"{name}_PASSWORD": f"{name}-in-a-test" for name in ("ELASTIC", "KIBANA", "DASHBOARD")}
ONE_SHOT = {"setup", "setup-kibana", "kibana-account"}
COUNT = 20_000 if os.environ.get("FULL_FAULTS") else 300


def read_compose_file(passwords):
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(compose[0]) or subprocess.run([*compose, "version"], capture_output=True).returncode:
        pytest.skip("needs the Docker Compose client")
    return subprocess.run(
        [*compose, "--env-file", os.devnull, "--profile", "gpu", "config", "--format", "json"],
        cwd=ROOT,
        env={name: value for name, value in os.environ.items() if name not in PASSWORDS} | passwords,
        capture_output=True,
        text=True,
    )


@pytest.fixture(scope="module")
def services():
    done = read_compose_file(PASSWORDS)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)["services"]


@pytest.mark.parametrize("missing", PASSWORDS)
def test_no_password_has_a_default(missing):
    done = read_compose_file({name: value for name, value in PASSWORDS.items() if name != missing})
    assert done.returncode != 0
    assert missing in done.stderr


def test_services_are_pinned_checked_restarted_and_on_loopback(services):
    for name, service in services.items():
        assert "build" in service or service["image"].rpartition(":")[2].count(".") == 2
        assert {port["host_ip"] for port in service.get("ports", ())} <= {"127.0.0.1"}
        if name not in ONE_SHOT:
            assert service["restart"] == "unless-stopped"
            assert service["healthcheck"]["test"]


def write_posts(path):
    demo = (ROOT / "ops/tingchao/demo/posts.jsonl").read_text("utf-8").splitlines()
    with path.open("w") as file:
        for n in range(COUNT):
            text = json.loads(demo[n % len(demo)])["text"] + "！" * (n // len(demo))
            row = {"id": str(n), "created_at": f"2026-03-14T02:{n % 60:02}:00", "text": text}
            print(json.dumps(row | ({"topic": "夜市"} if n % 10 == 0 else {})), file=file)


@pytest.mark.cluster
def test_its_roles_run_and_give_what_one_process_gives(services, cluster_env, tingchao, tmp_path):
    (tmp_path / "tingchao.toml").write_text('[[topics]]\nname = "夜市"\ntarget = "夜市搬迁"\n', "utf-8")
    write_posts(tmp_path / "posts.jsonl")
    ports = {name: free_port() for name in ("worker", "crawl", "alerts", "dashboard")}

    def env_of(name):
        """The service's own settings, moved to this test's servers, to loopback and to an empty home."""
        port = "TINGCHAO_DASHBOARD__PORT" if name == "dashboard" else "TINGCHAO_METRICS__PORT"
        return (
            services[name]["environment"]
            | cluster_env
            | {"TINGCHAO_HOME": str(tmp_path / name), port: str(ports.get(name, ""))}
            | {"TINGCHAO_METRICS__HOST": "127.0.0.1", "TINGCHAO_DASHBOARD__HOST": "127.0.0.1"}
        )

    def wait_until_healthy(name):
        url = f"http://127.0.0.1:{ports[name]}/healthz"
        eventually(lambda: httpx.get(url).is_success, PATIENCE, ignoring=httpx.TransportError)

    tingchao(*services["setup"]["command"], env=env_of("setup"))
    roles = [tingchao.start(*services[name]["command"], env=env_of(name)) for name in ports]
    for name in ports:
        wait_until_healthy(name)
    tingchao("import", "posts.jsonl", env=cluster_env)
    eventually(
        lambda: json.loads(tingchao("status", "--json", env=cluster_env).stdout)["lag"]["live"] == 0,
        PATIENCE + COUNT / 20,
    )
    for role in roles:
        role.terminate()
    assert [role.wait(PATIENCE) for role in roles] == [0] * len(roles)

    tingchao("import", "posts.jsonl")
    embedded, clustered = (tingchao("export", env=env).stdout.splitlines() for env in ({}, cluster_env))
    assert len(embedded) == COUNT
    assert any(json.loads(row)["stance"] for row in embedded)
    assert clustered == embedded
