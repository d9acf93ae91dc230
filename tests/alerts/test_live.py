from dataclasses import replace

import pytest

from tests.alerts.streams import RULES, Live, at, minute_of, pile_on, talk
from tingchao.alerts.replayed import record_incidents
from tingchao.core.claims import Evidence, Library, Verdict, verdicts
from tingchao.core.clock import now
from tingchao.core.health import SourceHealth, source_health
from tingchao.core.incident import acknowledge, judge
from tingchao.core.rules import DEFAULT_RULES, Rule, Silence, add_silence, save_rule

BOTH = ("boss", "team")


@pytest.fixture
def live(sqlite_store):
    return Live(sqlite_store)


@pytest.mark.parametrize(
    ("kind", "late"),
    [("sqlite_store", 0), ("sqlite_store", 12), pytest.param("search_store", 5, marks=pytest.mark.cluster)],
)
def test_live_evaluation_and_replay_give_the_same_incidents(request, kind, late):
    store = request.getfixturevalue(kind)
    records = (
        talk(-120, 220, rate=1)
        + pile_on(5, 35, label="gender", conversation="42")
        + pile_on(20, 50, topic="球赛")
        + pile_on(130, 150, topic="球赛", share=0.9)
    )
    live = Live(store)
    live.run(range(0, 100, 9), records, late)
    live.restart()
    live.run(range(100, 240, 9), records, late)
    store.upsert(records, "again")

    replayed = record_incidents(store, "again", RULES)
    assert [one.summary() for one in reversed(live.incidents)] == [one.summary() for one in replayed]
    assert sorted(live.news) == ["opened"] * 3 + ["resolved"] * 3


def test_the_night_of_a_pile_on_a_dead_cookie_and_a_backlog(live):
    def report(condition, minute):
        def change(health):
            health = health or SourceHealth(name="comments", interval_seconds=3600, checked_at=at(minute))
            return health.reporting(condition, "the cookie expired", at(minute))

        source_health(live.store.state).update("comments", change)

    thread = {"topic": None, "conversation": "42", "source": "comments"}
    records = pile_on(0, 60, **thread) + talk(0, 60, rate=5, share=1, text="同一句骂人的话", **thread)
    save_rule(live.store.state, DEFAULT_RULES["source-silent"].but(enabled=False))
    report("ok", 0)
    live.run(range(0, 41, 2), records)
    assert live.told == [(2, "opened", BOTH)]
    assert "the same sentence" in live.incidents[0].peak.describe()
    assert live.incidents[0].peak.copied == pytest.approx(0.6, abs=0.05)

    report("blind", 40)
    live.run(range(45, 120, 15))
    assert (live.incidents[0].status, live.incidents[0].blind) == ("open", True)

    report("ok", 120)
    live.run(range(120, 150, 5), records)
    assert live.news == ["opened", "resolved"]
    assert len(live.incidents) == 1


@pytest.mark.parametrize("ended_minutes_ago", [20, 60, 150, 600, 20_000])
def test_a_backlog_or_an_import_is_recorded_and_pages_no_one(live, ended_minutes_ago):
    live.run([0])
    live.store.upsert(pile_on(-ended_minutes_ago - 40, -ended_minutes_ago) + talk(-60, 0, rate=1))
    live.run(range(1, 30, 4), talk(0, 30, share=0.1))

    assert [incident.status for incident in live.incidents] == ["resolved"]
    assert minute_of(live.incidents[0].opened_at) < -ended_minutes_ago - 30
    assert live.told == []


def test_a_backlog_pages_if_the_spike_is_still_going_on(live):
    live.run([0])
    live.run([61], pile_on(0, 60))

    assert live.told == [(61, "opened", BOTH)]


def test_late_posts_move_an_incident_without_losing_its_id_or_its_marks(live):
    live.run([20], pile_on(10, 30))
    (before,) = live.incidents
    judge(live.store.state, before.id, "real")
    live.run([21], pile_on(0, 10))

    (after,) = live.incidents
    assert (after.id, after.judgement) == (before.id, "real")
    assert after.opened_at < before.opened_at
    assert live.news == ["opened"]


def test_an_incident_that_fuller_data_refutes_is_closed_and_kept(live):
    live.run([10], pile_on(0, 10))
    live.run(range(11, 40, 4), talk(0, 10, rate=60, share=0))

    assert live.news == ["opened", "resolved"]
    assert [incident.status for incident in live.incidents] == ["resolved"]


def test_reminders_stop_on_acknowledgement_and_worse_news_still_comes(live):
    save_rule(live.store.state, DEFAULT_RULES["bullying-spike"].but(repeat_minutes=20))
    records = pile_on(0, 120) + pile_on(80, 120, rate=15)
    live.run(range(5, 35, 5), records)
    assert live.news == ["opened", "reminder"]

    acknowledge(live.store.state, live.incidents[0].id, clock=live.clock)
    live.run(range(35, 80, 5), records)
    assert live.incidents[0].status == "acknowledged"

    live.run(range(80, 100, 5), records)
    assert live.news == ["opened", "reminder", "worse"]
    assert live.incidents[0].status == "worse"


def test_a_silenced_topic_is_recorded_and_pages_when_the_silence_ends(live):
    add_silence(live.store.state, Silence(group="夜市", since=at(0), until=at(30), reason="known"))
    records = talk(0, 60, rate=60, share=0) + pile_on(0, 60, conversation="42") + pile_on(0, 60, topic="球赛")
    live.run(range(5, 40, 5), records)

    assert {incident.group.name for incident in live.incidents} == {"42", "球赛"}
    assert live.told == [(5, "opened", BOTH), (30, "opened", BOTH)]


def test_a_rule_that_joins_later_reaches_its_own_channels(live):
    save_rule(live.store.state, DEFAULT_RULES["bullying-spike"].but(channels="team"))
    save_rule(live.store.state, DEFAULT_RULES["gender-bullying-spike"].but(channels="boss"))
    live.run(range(5, 100, 5), pile_on(0, 20) + pile_on(20, 40, label="gender"))

    assert [told[1:] for told in live.told] == [
        ("opened", ("team",)),
        ("opened", ("boss",)),
        ("resolved", BOTH),
    ]


def test_a_saved_rule_applies_at_once_with_its_filter_and_a_shadow_pages_no_one(live):
    save_rule(live.store.state, DEFAULT_RULES["bullying-spike"].but(enabled=False))
    live.run([10], pile_on(0, 10) + pile_on(0, 10, topic="球赛"))
    save_rule(live.store.state, Rule(name="trial", shadow=True, where={"topic": "球赛"}))
    live.run([11])

    assert [(incident.rule, incident.group.name) for incident in live.incidents] == [("trial", "球赛")]
    assert live.told == []


def test_a_notice_that_was_decided_and_not_queued_is_queued_by_the_next_evaluator(live):
    class Crashing(dict):
        def setdefault(self, *_):
            raise SystemExit

    live.queued = Crashing()
    with pytest.raises(SystemExit):
        live.run([10], pile_on(0, 10))
    live.queued, live.clock.minute = {}, 120
    live.restart()

    assert live.told == [(10, "opened", BOTH)]


def test_a_refuted_claim_that_spreads_pages_and_debunking_does_not(live):
    evidence = Evidence(id="e1", title="夜市并未关闭", text="夜市照常营业。")
    Library(live.store.state).add([evidence])

    def check(records, role):
        for post in (record.post for record in records):
            verdict = Verdict(
                run="live",
                post=post.key,
                created_at=post.created_at,
                claim=post.text,
                role=role,
                verdict="refuted",
                confidence=0.9,
                evidence=(evidence,),
                subject=evidence.id,
                subject_title=evidence.title,
                model="fake",
                checked_at=now(),
            )
            verdicts(live.store.state).put(verdict.name, verdict)

    debunking, spreading = talk(0, 10, share=0), talk(0, 10, share=0)
    check(debunking, "debunks")
    live.run([10], debunking + spreading)
    assert live.incidents == []

    check(spreading, "spreads")
    live.run([11])
    assert [(one.rule, one.group.name) for one in live.incidents] == [
        ("refuted-claim-spreading", evidence.title)
    ]
    assert live.news == ["opened"]


def test_posts_of_which_only_the_day_is_known_make_no_spike(live):
    dated = [
        replace(one, post=replace(one.post, created_at=at(0), precision="day")) for one in pile_on(0, 30)
    ]
    live.run([1], dated)

    assert live.incidents == []
