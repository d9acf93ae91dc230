"""The real commands, in processes of their own."""

import json
import signal
import threading
from contextlib import closing
from datetime import timedelta

import pytest

from tests.alerts.streams import RULES, at, minute_of, pile_on, talk
from tests.factories import eventually
from tingchao.alerts.outbox import Letter, Outbox
from tingchao.alerts.replayed import record_incidents
from tingchao.alerts.service import AlertService
from tingchao.alerts.settings import AlertSettings
from tingchao.core.clock import now
from tingchao.core.state import Shelf
from tingchao.store.sqlite import SqliteStore


@pytest.fixture
def stored(home):
    home.mkdir()
    with closing(SqliteStore(home / "store.db")) as store:
        yield store


def channel(vendor, kind="webhook"):
    return {"TINGCHAO_ALERTS__CHANNELS__TEAM__KIND": kind, "TINGCHAO_ALERTS__CHANNELS__TEAM__URL": vendor.url}


def test_kill_9_between_deciding_and_sending_loses_no_alert(tingchao, stored, vendor):
    minute = minute_of(now())
    stored.upsert(pile_on(minute - 10, minute))
    vendor.may_answer.clear()
    first = tingchao.start("alerts", "run", env=channel(vendor))
    eventually(lambda: vendor.requests)
    first.kill()
    first.wait()
    vendor.may_answer.set()
    (letter,) = Outbox(stored.state).letters()
    assert letter.outcome == "waiting"

    # Spares the test the 40 seconds after which the dead process's lease and claim run out.
    stored.state.remove_all("leases")
    Shelf(stored.state, "outbox", Letter).put(
        letter.name, letter.model_copy(update={"next_attempt_at": now()})
    )
    second = tingchao.start("alerts", "run", env=channel(vendor))
    eventually(lambda: Outbox(stored.state).letters()[0].outcome == "sent")
    second.send_signal(signal.SIGTERM)

    assert second.wait(60) == 0
    assert [request.body["id"] for request in vendor.requests] == [letter.message.id] * 2
    assert vendor.requests[1].body["incident"]["group"] == "夜市"


def test_the_digest_goes_out_at_its_time_in_beijing(sqlite_store, vendor):
    def arrives_in(seconds):
        channels = {"team": {"kind": "webhook", "url": vendor.url}}
        settings = AlertSettings(channels=channels, digest_at=(now() + timedelta(seconds=seconds)).time())
        stop = threading.Event()
        service = threading.Thread(
            target=AlertService(sqlite_store, settings, "http://dash").run, args=(stop,)
        )
        service.start()
        try:
            return eventually(lambda: vendor.requests, timeout=seconds + 10)
        finally:
            stop.set()
            service.join()

    # On a slow machine, the time can pass before the schedule starts.
    assert eventually(lambda: arrives_in(2), ignoring=AssertionError)[0].body["news"] == "digest"


def test_a_test_message_shows_the_vendors_real_answer(tingchao, vendor):
    vendor.answer = 200, '{"errcode":310000,"errmsg":"keywords not in content"}', {}
    done = tingchao("alerts", "test", env=channel(vendor, "dingtalk"), check=False)

    assert done.returncode == 1
    assert "keywords not in content" in done.stdout
    assert "0123456789abcdef" not in done.stdout + done.stderr


def test_the_day_that_a_rule_cries_wolf(tingchao, stored, home):
    stored.upsert(pile_on(0, 30, topic="真") + pile_on(1000, 1060, share=0.25, topic="假") + talk(2879, 2880))
    record_incidents(stored, "live", RULES)
    false, real = json.loads(tingchao("alerts", "list", "--json").stdout)["incidents"]
    tingchao("alerts", "mark", real["id"], "real")
    tingchao("alerts", "mark", false["id"], "false")

    table = tingchao("backtest", "--sweep", "min_share=0.25,0.6").stdout.splitlines()
    assert [line.split()[3:8] for line in table[1:]] == [
        ["2", "1", "of", "1", "0.50"],
        ["1", "1", "of", "1", "0.00"],
        ["0", "0", "of", "1", "0.00"],
    ]
    assert "fires  yes" in tingchao("alerts", "why", "bullying-spike", "假", "--at", at(1040)).stdout
    assert "bullying-spike on 真" in tingchao("alerts", "show", real["id"]).stdout

    (home / "tingchao.toml").write_text('[[alerts.rules]]\nname = "bullying-spike"\nmin_share = 0.25\n')
    assert "min_share = 0.25" in tingchao("alerts", "rules").stdout

    tingchao("alerts", "silence", "--topic", "假", "--until", now() + timedelta(days=3), "--reason", "a feud")
    (silence,) = json.loads(tingchao("alerts", "silences", "--json").stdout)["silences"]
    assert (silence["group"], silence["reason"]) == ("假", "a feud")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (["alerts", "ack", "nothing"], "There is no incident 'nothing'"),
        (["alerts", "silence", "--until", "2020-01-01", "--reason", "r"], "must end in the future"),
        (["backtest", "--sweep", "sigma=1,2"], "sigma: Extra inputs"),
        (["replay", "--run", "live"], "that is the live data"),
        (["runs", "delete", "live"], "Live data is not a replay"),
    ],
)
def test_a_mistake_is_named(tingchao, arguments, complaint):
    done = tingchao(*arguments, check=False)

    assert done.returncode != 0
    assert complaint in done.stderr
