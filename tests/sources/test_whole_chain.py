"""Weibo, `crawl`, Kafka, a worker on torch, the search server, an incident, a webhook."""

import json
from contextlib import closing
from pathlib import Path

import pytest
from kafka import KafkaConsumer, TopicPartition

from tests.factories import eventually
from tests.ingest.reading import EXPECTED, EXPORTS
from tests.ingest.test_import_command import PERSONAL
from tests.sources.servers import COOKIE, MENTIONED, PRIVATE, Server, WeiboSite
from tingchao.core.filter import Filter
from tingchao.core.health import source_health

ROOT = Path(__file__).parents[2]
PATIENCE = 300
SETTINGS = """
[[sources]]
name = "weibo"
kind = "weibo"
url = "{weibo}"
cookie = {{ env = "WEIBO_COOKIE" }}
keywords = ["停车"]
interval_seconds = 2
requests_per_minute = 1200

[[sources]]
name = "exports"
kind = "folder"
path = '{exports}'

[alerts.channels.team]
kind = "webhook"
url = "{webhook}"
"""


def demo_texts(kind):
    rows = map(json.loads, (ROOT / "ops/tingchao/demo/posts.jsonl").read_text("utf-8").splitlines())
    return [row["text"] for row in rows if row["kind"] == kind]


def messages_in_kafka(servers, prefix):
    with closing(KafkaConsumer(bootstrap_servers=servers, auto_offset_reset="earliest")) as consumer:
        topics = [topic for topic in consumer.topics() if topic.startswith(prefix)]
        partitions = [
            TopicPartition(t, number) for t in topics for number in consumer.partitions_for_topic(t)
        ]
        consumer.assign(partitions)
        total, messages = sum(consumer.end_offsets(partitions).values()), []

        def has_all():
            messages.extend(message for batch in consumer.poll(1000).values() for message in batch)
            return len(messages) >= total

        eventually(has_all)
    return [message.key + message.value for message in messages]


@pytest.mark.cluster
def test_a_pile_on_under_a_post_pages_someone_and_names_no_one(
    tingchao, home, tmp_path, cluster_env, search_store, prefix
):
    pytest.importorskip("torch")
    services = pytest.importorskip("yaml").safe_load((ROOT / "docker-compose.yml").read_bytes())["services"]
    backend = services["worker-gpu"]["environment"]["TINGCHAO_MODEL__BACKEND"]
    env = cluster_env | {"TINGCHAO_KAFKA__PARTITIONS": "2", "TINGCHAO_MODEL__BACKEND": backend}
    output = tmp_path / "output.log"

    def stored(**where):
        assert [role.poll() for role in roles.values()] == [None] * 3, output.read_text("utf-8")
        search_store.refresh()
        return list(search_store.scan(Filter(**where)))

    def pages():
        return [json.loads(request.body) for request in webhook.requests if b'"incident"' in request.body]

    with WeiboSite() as weibo, Server() as webhook, output.open("ab") as log:
        settings = SETTINGS.format(weibo=weibo.url, webhook=webhook.url, exports=EXPORTS)
        Path("tingchao.toml").write_text(settings, "utf-8")
        post = weibo.add(f"第一次侧方停车，@{MENTIONED} 拍的", ago=600)
        log.write(tingchao("-v", *services["setup"]["command"], env=env).stderr.encode())
        roles = {
            name: tingchao.start(
                "-v",
                *services[name]["command"],
                env=env | ({"WEIBO_COOKIE": COOKIE} if name == "crawl" else {}),
                stdout=log,
                stderr=log,
            )
            for name in ("worker-gpu", "crawl", "alerts")
        }
        eventually(lambda: stored(conversation=post.id), PATIENCE)
        assert "libtorch" in Path(f"/proc/{roles['worker-gpu'].pid}/maps").read_text()
        assert pages() == []

        for number, text in enumerate([*demo_texts("abuse"), *demo_texts("objection")]):
            weibo.add(f"{text}//@{MENTIONED}:转发", under=post.id, ago=240 - 4 * number)
        page = eventually(lambda: stored() and pages(), PATIENCE)[0]
        eventually(lambda: sorted(r.post.id for r in stored(conversation=post.id)) == weibo.ids(), PATIENCE)

        # Only the sample whose dates are relative needs more than a watched folder knows.
        sampled = {
            row["id"] for name, rows in EXPECTED.items() if "周三_comments" not in name for row in rows
        }
        eventually(lambda: sampled <= {record.post.id for record in stored()}, PATIENCE)

        weibo.cookie = "SUB=signed-out"
        eventually(lambda: source_health(search_store.state).get("weibo").condition == "blind")
        records = stored()
        for role in roles.values():
            role.terminate()
        assert [role.wait(PATIENCE) for role in roles.values()] == [0] * 3

    assert (page["news"], page["incident"]["group"] in (post.id, "停车")) == ("opened", True)
    assert "bullying-spike" in page["incident"]["rule"]
    assert not [text for text in demo_texts("abuse") if text in json.dumps(page, ensure_ascii=False)]
    messages = messages_in_kafka(env["TINGCHAO_KAFKA__BOOTSTRAP_SERVERS"], prefix)
    traces = b"".join(
        [*messages, *(path.read_bytes() for path in (*home.rglob("*"), output) if path.is_file())]
    )
    traces += repr([records, pages(), search_store.state.read_all("source-cursors")]).encode()
    assert post.id.encode() in b"".join(messages)
    assert [word for word in (*PRIVATE, *PERSONAL) if word.encode() in traces] == []
