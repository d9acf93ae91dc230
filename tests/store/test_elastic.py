"""What the search server's store promises beyond the contract."""

import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import orjson
import pytest
from pydantic import ValidationError

from tests.conftest import SEARCH
from tests.factories import free_port, make_record
from tests.store.oracle import WIDE
from tingchao.core.errors import BadRecord, Outage, TingchaoError
from tingchao.core.filter import Filter, spell_label
from tingchao.store.elastic import ElasticStore, documents
from tingchao.store.encoding import decode
from tingchao.store.settings import ElasticsearchSettings

cluster = pytest.mark.cluster


def opened(url=SEARCH, **settings):
    return closing(ElasticStore(ElasticsearchSettings(url=url, **settings)))


@pytest.fixture
def server(search_store, prefix):
    """Plain requests to the posts index."""
    with httpx.Client(base_url=f"{SEARCH}/{prefix}-posts", timeout=60, trust_env=False) as client:
        yield client


def test_a_server_that_is_down_is_an_outage():
    with opened(f"http://127.0.0.1:{free_port()}") as store, pytest.raises(Outage, match="does not answer"):
        store.upsert([make_record()])


def test_a_server_that_hangs_is_an_outage():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"http://127.0.0.1:{silent.getsockname()[1]}"
        with opened(url, timeout_seconds=0.2) as store, pytest.raises(Outage, match="timed out"):
            store.state.read("notes", "x")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"url": "http://elastic:hunter2@127.0.0.1:9200"}, "must not hold a password"),
        ({"url": "127.0.0.1:9200"}, "must look like"),
        ({"username": "elastic"}, "go together"),
        ({"username": "elastic", "password": "hunter2", "api_key": "key"}, "either"),
        ({"api_key": "hunter2\nmore"}, "on one line"),
        ({"prefix": "all*"}, "prefix"),
        ({"ca_certs": "absent.pem"}, "ca_certs"),
    ],
)
def test_wrong_settings_are_refused(settings, cause):
    with pytest.raises(ValidationError, match=cause):
        ElasticsearchSettings(**settings)


@cluster
def test_processes_that_start_together_set_up_once_and_count_exactly_across_shards(prefix):
    def start(number):
        with opened(prefix=prefix, shards=3) as store:
            store.setup()
            return store.upsert([make_record(n, voice="v", topics=(f"话题{n % 4 % 3}",)) for n in range(40)])

    with opened(prefix=prefix) as store:
        try:
            with pytest.raises(TingchaoError, match="tingchao setup"):
                store.describe()
            with ThreadPoolExecutor(3) as pool:
                assert sum(pool.map(start, range(3))) == 40
            store.refresh()
            assert [(t.group, t.posts) for t in store.tally(Filter(), by="topic", top=1)] == [("话题0", 20)]
            assert {mark.voice for mark in store.marks(Filter())} == {"v"}
            assert "40 live posts" in store.describe()
        finally:
            store.drop()


@cluster
def test_a_write_between_reading_and_writing_is_merged(search_store, prefix, monkeypatch):
    bulk = search_store._client.bulk
    search_store.upsert([make_record("old")])
    rivals = [[make_record(id, topics=("对手",)) for id in ("old", "new")]]

    def interrupted(index, actions):
        with opened(prefix=prefix) as other:
            other.upsert(rivals.pop() if rivals else [])
        return bulk(index, actions)

    monkeypatch.setattr(search_store._client, "bulk", interrupted)
    assert search_store.upsert([make_record(id, topics=("自己",)) for id in ("old", "new", "own")]) == 1
    found = search_store.get(["weibo:old", "weibo:new"])
    assert [record.post.topics for record in found.values()] == [("对手", "自己")] * 2


@cluster
def test_the_block_that_a_full_disk_sets_is_an_outage(search_store, server):
    server.put("/_settings", json={"index.blocks.write": True}).raise_for_status()
    with pytest.raises(Outage, match="blocks an index"):
        search_store.upsert([make_record()])
    server.put("/_settings", json={"index.blocks.write": False}).raise_for_status()
    assert search_store.upsert([make_record()]) == 1


@cluster
def test_a_post_that_the_server_rejects_is_a_bad_record_and_the_rest_are_stored(search_store):
    with pytest.raises(BadRecord, match="conversation"):
        search_store.upsert([make_record(1), make_record(2, conversation="长" * 20_000), make_record(3)])
    assert list(search_store.get(["weibo:1", "weibo:2", "weibo:3"])) == ["weibo:1", "weibo:3"]


@cluster
def test_a_field_that_the_mapping_lacks_is_no_fault_of_the_post(search_store, monkeypatch):
    source = documents.Documents.source

    def with_unmapped_field(self, record, *rest):
        return source(self, record, *rest) | ({"author": "x"} if record.post.id == "2" else {})

    monkeypatch.setattr(documents.Documents, "source", with_unmapped_field)
    with pytest.raises(TingchaoError, match="strict") as raised:
        search_store.upsert([make_record(n) for n in range(4)])
    assert not isinstance(raised.value, Outage | BadRecord)


@cluster
def test_an_index_that_cannot_be_read_is_never_taken_for_an_empty_one(search_store, server):
    search_store.upsert([make_record()])
    server.post("/_close").raise_for_status()
    with pytest.raises(Outage):
        search_store.get(["weibo:1"])
    with pytest.raises(TingchaoError, match="closed"):
        search_store.count(Filter())


@cluster
@pytest.mark.parametrize(("meta", "cause"), [({"tingchao": 3}, "newer tingchao"), ({}, "not tingchao's")])
def test_a_newer_or_foreign_index_is_refused(server, prefix, meta, cause):
    server.put("/_mapping", json={"_meta": meta}).raise_for_status()
    with opened(prefix=prefix) as store:
        for action in (store.setup, store.describe, lambda: store.upsert([make_record()])):
            with pytest.raises(TingchaoError, match=cause):
                action()


@cluster
def test_the_posts_index_does_not_show_which_posts_share_a_voice(search_store, server):
    voice = "0123456789abcdef"
    search_store.upsert([make_record(n, voice=voice) for n in range(2)])
    search_store.refresh()
    answer = server.get("/_search")
    stored = [decode(*orjson.loads(hit["_source"]["record"])) for hit in answer.json()["hits"]["hits"]]
    assert voice not in answer.text
    assert len({record.post.voice for record in stored}) == 2
    assert [mark.voice for mark in search_store.marks(Filter())] == [voice, voice]


@cluster
def test_under_a_lost_key_each_post_is_a_voice_of_its_own(search_store, prefix):
    search_store.upsert([make_record(voice="v")])
    search_store.state.remove_all("secrets")
    with opened(prefix=prefix) as store:
        assert store.get(["weibo:1"])["weibo:1"].post.voice is None


@cluster
def test_a_users_task_adds_no_field_and_can_be_aggregated(search_store, server):
    mapping = server.get("/_mapping").json()
    search_store.upsert([make_record(n, labels={WIDE: label}) for n, label in enumerate(WIDE.label_names)])
    search_store.refresh()
    answer = server.post("/_search", json={"aggs": {"all": {"terms": {"field": "labels", "size": 100}}}})
    found = {bucket["key"] for bucket in answer.json()["aggregations"]["all"]["buckets"]}
    assert found == {spell_label(WIDE.name, label) for label in WIDE.label_names}
    assert server.get("/_mapping").json() == mapping


@cluster
def test_a_post_deleted_between_reading_and_revising_stays_deleted(search_store, prefix, monkeypatch):
    bulk = search_store._client.bulk
    search_store.upsert([make_record()])

    def interrupted(index, actions):
        with opened(prefix=prefix) as other:
            other.delete(Filter())
        return bulk(index, actions)

    monkeypatch.setattr(search_store._client, "bulk", interrupted)
    assert search_store.revise([make_record(bullying="other", scored_at=2)]) == []
    assert search_store.get(["weibo:1"]) == {}
