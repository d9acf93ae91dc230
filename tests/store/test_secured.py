"""Elasticsearch itself, with TLS and users, under the roles that the manual gives."""

import hashlib
import json
import os
import re
import ssl
import subprocess
import tempfile
from base64 import b64encode
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import httpx
import pytest

from tests.factories import NOON, free_port, make_record
from tests.store.format_1.restore import CLUSTER, restore_indices
from tingchao.core.errors import Outage, TingchaoError
from tingchao.core.filter import Filter
from tingchao.store.elastic import ElasticStore
from tingchao.store.settings import ElasticsearchSettings

pytestmark = pytest.mark.cluster

ROOT = Path(__file__).parents[2]
PASSWORD = "pässword:1"
SECURITY = """
xpack.security.enabled: true
xpack.security.http.ssl: {enabled: true, key: server.key, certificate: server.crt}
"""


def role_in(page):
    return json.loads(re.search(r"```json\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)[1])


def hashed(password):
    """As a line of Elasticsearch's `users` file holds it."""
    salt = os.urandom(32)
    key = hashlib.pbkdf2_hmac("sha512", password.encode(), salt, 1000, 32)
    return f"{{PBKDF2}}1000${b64encode(salt).decode()}${b64encode(key).decode()}"


@pytest.fixture(scope="module")
def secured():
    """The settings that reach the server, less the signing in."""
    # Not under pytest's own folder, which the server's user cannot enter when the tests run as root.
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "elasticsearch/config")
        config.mkdir(parents=True)
        Path(folder).chmod(0o755)
        certify = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
        openssl = ["openssl", *certify.split(), "-keyout", "server.key", "-out", "server.crt"]
        subprocess.run(openssl, cwd=config, check=True, capture_output=True)
        roles = {"tingchao": role_in("storage.md"), "analyst": role_in("kibana.md")}
        (config / "users").write_text("".join(f"{name}:{hashed(PASSWORD)}\n" for name in roles))
        (config / "users_roles").write_text("".join(f"{name}:{name}\n" for name in roles))
        (config / "roles.yml").write_text(
            "".join(f"{name}: {json.dumps(role)}\n" for name, role in roles.items())
        )
        port = free_port()
        env = os.environ | {
            "SERVICES_DIR": folder,
            "SERVICES_CONFIG": SECURITY,
            "ELASTICSEARCH_PORT": str(port),
        }
        try:
            subprocess.run([ROOT / "ops/services", "up", "elasticsearch"], env=env, check=True)
            yield {"url": f"https://127.0.0.1:{port}", "ca_certs": config / "server.crt"}
        finally:
            subprocess.run([ROOT / "ops/services", "down", "elasticsearch"], env=env, check=True)


def opened(secured, **settings):
    return closing(ElasticStore(ElasticsearchSettings(**secured | settings)))


def request(secured, user, method, path, **options):
    verify = ssl.create_default_context(cafile=secured["ca_certs"])
    return httpx.request(
        method, secured["url"] + path, auth=(user, PASSWORD), verify=verify, timeout=60, **options
    )


def test_the_manuals_role_allows_all_that_the_store_does(secured):
    with opened(secured, username="tingchao", password=PASSWORD) as store:
        store.setup()
        record = make_record(topics=("夜市",), voice="v", stance={"夜市": "favor"})
        assert store.upsert([record, make_record(2, bullying=None)]) == 2
        assert store.upsert([make_record(2, bullying=None, likes=1)]) == 0
        store.refresh()
        where = Filter(search="市真", stance=("favor",), since=NOON)
        assert store.page(where, order="likes") == list(store.scan(where)) == [record]
        assert [mark.voice for mark in store.marks(where)] == ["v"]
        assert store.span(where) == (NOON, NOON)
        for by in ("topic", "target"):
            (tally,) = store.tally(Filter(), by=by, every=timedelta(hours=1), top=1)
            assert (tally.group, tally.start, tally.posts) == ("夜市", NOON, 1)
        assert store.hours_written(NOON.replace(year=2020)) == [NOON]
        assert "2 live posts" in store.describe()
        assert store.delete(Filter()) == 2
        assert store.state.swap("notes", "x", "1", None)
        assert not store.state.swap("notes", "x", "2", None)
        assert store.state.read_all("notes") == {"x": "1"}
        assert store.state.remove_all("notes") == 1


def test_the_manuals_role_allows_the_migration_from_format_1(secured):
    verify = ssl.create_default_context(cafile=secured["ca_certs"])
    with httpx.Client(
        base_url=secured["url"], auth=("tingchao", PASSWORD), verify=verify, timeout=60
    ) as server:
        restore_indices(server, "tingchao-old")
    with opened(secured, username="tingchao", password=PASSWORD, prefix="tingchao-old") as store:
        assert {mark.key: mark.voice for mark in store.marks(Filter())} == CLUSTER["voices"]
        assert store.tally(Filter(stance="favor,against,none"), by="target")[0].posts == 9


def test_an_analyst_can_read_what_kibana_shows_and_no_key(secured):
    with opened(secured, username="tingchao", password=PASSWORD) as store:
        store.setup()
    expected = {"posts": 200, "incidents": 200, "verdicts": 200, "state": 403}
    found = {
        kind: request(secured, "analyst", "GET", f"/tingchao-{kind}/_search").status_code for kind in expected
    }
    assert found == expected


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "elasticsearch.username"),
        ({"username": "tingchao", "password": "hunter2"}, "HTTP 401"),
        ({"username": "analyst", "password": PASSWORD}, "HTTP 403"),
        ({"api_key": b64encode(b"unknown:hunter2").decode()}, "HTTP 401"),
        ({"ca_certs": None}, "elasticsearch.ca_certs"),
    ],
)
def test_a_refusal_names_the_setting_and_is_not_waited_out(secured, settings, cause):
    with opened(secured, **settings) as store, pytest.raises(TingchaoError, match=cause) as raised:
        store.upsert([make_record()])
    assert not isinstance(raised.value, Outage)
    assert "hunter2" not in str(raised.value)
