import json

import pytest

from tests.factories import free_port


def examine(tingchao, **env):
    done = tingchao("doctor", "--json", env=env, check=False)
    report = json.loads(done.stdout)
    assert done.returncode == (0 if report["ok"] else 1)
    return [(check["status"], check["check"], check["detail"]) for check in report["checks"]]


def failures(findings):
    return {check: detail for status, check, detail in findings if status == "fail"}


def test_a_fresh_embedded_installation_is_well(tingchao):
    findings = examine(tingchao)
    assert [check for _, check, _ in findings] == ["settings", "home", "model", "store", "log"]
    assert not failures(findings)


def test_each_broken_part_is_named(tingchao, tmp_path):
    findings = examine(
        tingchao,
        TINGCHAO_MODEL__BUNDLE=str(tmp_path / "absent"),
        TINGCHAO_ELASTICSEARCH__URL=f"http://127.0.0.1:{free_port()}",
        TINGCHAO_KAFKA__BOOTSTRAP_SERVERS=f"127.0.0.1:{free_port()}",
        TINGCHAO_KAFKA__TIMEOUT_SECONDS="2",
    )
    assert failures(findings).keys() == {"model", "store", "log"}
    assert "bootstrap_servers" in failures(findings)["log"]


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [("USERNAME", "me", "go together"), ("BOOTSTRAP_SERVERS", "http://kafka:9092", "host:port")],
)
def test_a_wrong_setting_is_named(tingchao, name, value, cause):
    assert cause in failures(examine(tingchao, **{f"TINGCHAO_KAFKA__{name}": value}))["settings"]


def test_dead_letters_need_no_kafka(tingchao):
    assert "no dead letters" in tingchao("dead-letters", "list").stderr


@pytest.mark.cluster
def test_a_cluster_needs_setup_and_then_workers(tingchao, cluster_env):
    assert "tingchao setup" in failures(examine(tingchao, **cluster_env))["log"]
    tingchao("setup", env=cluster_env)
    findings = examine(tingchao, **cluster_env)
    assert not failures(findings)
    assert sum("Start `tingchao worker`" in detail for _, _, detail in findings) == 3
