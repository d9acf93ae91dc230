"""Who gets in, and what each may do. Every server here listens on loopback."""

import threading
from datetime import timedelta

import pytest

from tests.dashboard.conftest import backend_of
from tests.dashboard.night import MORNING
from tingchao.core.errors import TingchaoError
from tingchao.core.state import Shelf
from tingchao.dashboard.accounts import SESSION_LENGTH, Account, Accounts, Throttle
from tingchao.dashboard.server import create_app, serve
from tingchao.dashboard.settings import DashboardSettings

PASSWORD = "a long enough password"
TOPIC = {"name": "夜市搬迁"}
ROW = {"id": "1", "created_at": "2026-03-14 02:00", "text": "你好"}


@pytest.fixture
def accounts(empty):
    return Accounts(empty.store.state, empty.clock)


def sign_in(client, name="mei", password=PASSWORD):
    return client.post("/api/v1/session", json={"name": name, "password": password})


def bearing(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.mark.parametrize("settings", [{"host": "0.0.0.0"}, {"host": "::"}, {"allowed_hosts": ["tide.test"]}])
def test_it_refuses_to_start_within_reach_of_others_without_users(empty, accounts, settings, monkeypatch):
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it began to listen"))
    accounts.issue_token("script")
    with pytest.raises(TingchaoError, match="tingchao users add"):
        serve(empty, DashboardSettings(**settings), threading.Event(), print)


def test_a_password_in_the_settings_makes_the_first_analyst(empty, connect):
    client = connect(empty, allowed_hosts=["tide.test"], password=PASSWORD)
    assert sign_in(client, "admin").status_code == 204
    assert client.put("/api/v1/watched-topics", json=TOPIC).status_code == 200


def test_removing_the_last_user_does_not_open_an_exposed_dashboard(empty, accounts, connect):
    client = connect(empty, allowed_hosts=["tide.test"], password=PASSWORD)
    sign_in(client, "admin")
    accounts.remove("admin")
    assert client.get("/api/v1/summary").status_code == 401


def test_with_a_user_every_route_needs_a_login(empty, accounts, connect):
    client = connect(empty)
    assert client.get("/").status_code == 200
    accounts.set_password("mei", PASSWORD)
    routes = create_app(empty, DashboardSettings()).openapi()["paths"]
    closed = [(method, path) for path in routes for method in routes[path] if path != "/api/v1/session"]
    assert len(closed) > 30
    for method, path in (*closed, ("get", "/metrics"), ("get", "/api/v1/openapi.json")):
        assert client.request(method, path).status_code == 401, path
    assert client.get("/incidents?run=a").headers["location"] == "/login?next=%2Fincidents%3Frun%3Da"
    assert client.get("/", headers={"X-Refresh": "none"}).status_code == 303
    assert [client.get(url).status_code for url in ("/healthz", "/login", "/static/page.js")] == [200] * 3


@pytest.mark.parametrize(
    ("role", "reads", "changes", "sends"),
    [("viewer", 200, 403, 403), ("analyst", 200, 200, 200), ("crawler", 403, 403, 200)],
)
def test_a_token_does_what_its_role_allows(empty, accounts, connect, role, reads, changes, sends):
    client = connect(empty)
    client.headers.update(bearing(accounts.issue_token("script", role)))
    assert client.get("/api/v1/summary").status_code == reads
    assert client.put("/api/v1/watched-topics", json=TOPIC).status_code == changes
    assert client.post("/api/v1/posts", json=[ROW]).status_code == sends


def test_sending_posts_needs_a_token_even_on_loopback(empty, accounts, connect):
    client = connect(empty)
    replaced = accounts.issue_token("script", "crawler")
    accounts.issue_token("script")
    for headers in ({}, bearing("guess"), bearing(replaced)):
        assert client.post("/api/v1/posts", json=[ROW], headers=headers).status_code == 401
    assert empty.intake.rows == []
    assert client.get("/").status_code == 200  # a token alone does not turn the login on


def test_a_viewer_is_offered_no_changes(night, accounts, connect):
    accounts.set_password("mei", PASSWORD, "viewer")
    client = connect(night)
    sign_in(client)
    (incident,) = client.get("/api/v1/incidents").json()
    for url in ("/topics", "/rules", "/rules/bullying-spike", f"/incidents/{incident['id']}", "/data"):
        assert client.get(url).text.count("data-api") == 1, url  # signing out


def test_a_session_ends_on_signing_out_on_a_new_password_and_with_time(sqlite_store, connect):
    time = [MORNING]
    accounts, client = Accounts(sqlite_store.state), connect(backend_of(sqlite_store, lambda: time[0]))
    accounts.set_password("mei", PASSWORD)
    for end in (
        lambda: client.delete("/api/v1/session"),
        lambda: accounts.set_password("mei", PASSWORD),
        lambda: time.insert(0, MORNING + SESSION_LENGTH),
    ):
        assert "httponly" in sign_in(client).headers["set-cookie"].lower()
        cookie = {"Cookie": f"tingchao_session={client.cookies['tingchao_session']}"}
        assert client.get("/api/v1/summary", headers=cookie).status_code == 200
        end()
        assert client.get("/api/v1/summary", headers=cookie).status_code == 401


def test_the_store_holds_no_secret_in_the_clear(empty, accounts):
    accounts.set_password("mei", PASSWORD)
    secrets = (PASSWORD, accounts.issue_token("mei"), accounts.open_session("mei"))
    assert not any(secret in str(empty.store.state.read_all("users")) for secret in secrets)


def test_guessing_is_throttled_and_tells_nothing_of_names(empty, accounts, connect):
    accounts.set_password("mei", PASSWORD)
    client = connect(empty)
    assert sign_in(client, "nobody").json() == sign_in(client, password="wrong").json()
    assert [sign_in(client, password="wrong").status_code for _ in range(5)] == [401] * 4 + [429]
    assert sign_in(client).status_code == 429


def test_the_throttle_spares_other_addresses_and_lifts_with_time():
    time = [MORNING]
    throttle = Throttle(lambda: time[0])
    assert [throttle.admit("one", f"name-{n}") for n in range(21)] == [True] * 20 + [False]
    assert throttle.admit("other", "name-0")
    time[0] += timedelta(minutes=5)
    assert throttle.admit("one", "name-0")


def test_other_sites_cannot_use_a_browser_to_reach_it(empty, connect):
    client = connect(empty)
    own = str(client.base_url)
    assert client.get("/api/v1/summary", headers={"Host": "rebound.test"}).status_code == 400
    assert client.get("/api/v1/summary", headers={"Host": "localhost:1234"}).status_code == 200
    for origin, status in (
        ("http://other.test", 403),
        ("null", 403),
        ("http://127.0.0.1:1", 403),
        (own, 200),
    ):
        assert (
            client.put("/api/v1/watched-topics", json=TOPIC, headers={"Origin": origin}).status_code == status
        )
    assert "frame-ancestors 'none'" in client.get("/").headers["content-security-policy"]


@pytest.mark.parametrize(
    "elsewhere", ["https://other.test", "//other.test", "/\\other.test", "/\t/other.test"]
)
def test_signing_in_never_leads_to_another_site(empty, connect, elsewhere):
    assert 'data-then="/"' in connect(empty).get("/login", params={"next": elsewhere}).text


def test_a_hash_of_release_0_1_0_verifies_and_is_renewed(empty, accounts):
    salt, key = "0f" * 16, "9c205a1d64dcb5ac0b12a7ff060413b1e6c8f070f09378628b9f18f0c3e2d01c"
    old = Account(name="mei", role="viewer", password=f"scrypt${salt}${key}")
    Shelf(empty.store.state, "users", Account).put("mei", old)
    assert not accounts.has_password("mei", "another password")
    assert not accounts.has_password("nobody", PASSWORD)
    assert accounts.all() == [old]

    accounts.open_session("mei")
    assert accounts.has_password("mei", PASSWORD)
    [renewed] = accounts.all()
    assert renewed.password.startswith("$argon2id$")
    assert (renewed.role, len(renewed.sessions)) == ("viewer", 1)
    assert accounts.has_password("mei", PASSWORD)
    assert not accounts.has_password("mei", "another password")
