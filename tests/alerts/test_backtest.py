from datetime import timedelta

import pytest

from tests.alerts.streams import RULES, at, pile_on, talk
from tingchao.alerts.backtest import StoreBacktester
from tingchao.alerts.replayed import record_incidents
from tingchao.core.filter import Filter
from tingchao.core.incident import judge, list_incidents
from tingchao.core.measurement import Group
from tingchao.core.rules import DEFAULT_RULES

SPIKE = DEFAULT_RULES["bullying-spike"]


def test_a_sweep_is_scored_against_the_analysts_marks(store):
    days = pile_on(0, 30, topic="真") + pile_on(1000, 1060, share=0.25, topic="假") + talk(2879, 2880, rate=6)
    store.upsert(days)
    real, false = record_incidents(store, "live", RULES)
    judge(store.state, real.id, "real")
    judge(store.state, false.id, "false")
    before = list_incidents(store.state)

    candidates = [[SPIKE], [SPIKE.but(min_share=0.25, shadow=True)], [SPIKE.but(min_share=0.6)]]
    loose, right, strict = StoreBacktester(store).backtest(candidates, Filter())
    assert (loose.real, loose.caught, loose.false_pages_a_day, loose.unmarked) == (1, 1, 0.5, 0)
    assert (right.caught, right.false_pages) == (1, 0)
    assert 1 < loose.minutes_to_detect < right.minutes_to_detect
    assert (strict.caught, strict.minutes_to_detect) == (0, None)
    assert list_incidents(store.state) == before


def test_a_backtest_keeps_to_its_filter_and_to_the_rules_own(sqlite_store):
    sqlite_store.upsert(pile_on(0, 30, topic="甲") + pile_on(500_000, 500_030, topic="乙"))

    def groups(rule, **where):
        (trial,) = StoreBacktester(sqlite_store).backtest([[rule]], Filter(**where))
        return [incident.group.name for incident in trial.incidents]

    assert groups(SPIKE) == ["甲", "乙"]
    assert groups(SPIKE, since=at(100)) == groups(SPIKE, topic="乙") == ["乙"]
    assert groups(SPIKE.but(where={"topic": "甲"}), topic="乙") == groups(SPIKE, topic="丙") == []


def test_it_explains_what_fired_and_what_fell_short(sqlite_store):
    sqlite_store.upsert(talk(-200, 100) + pile_on(0, 30))
    (incident,) = record_incidents(sqlite_store, "live", RULES)
    explain, minute = StoreBacktester(sqlite_store).explain, incident.opened_at.replace(second=0)

    assert explain(SPIKE, incident.group, minute) == incident.why.model_copy(update={"copied": None})
    assert explain(SPIKE, incident.group, at(29)).usual == pytest.approx(0.04, abs=0.005)
    assert "sigmas" in explain(SPIKE, incident.group, at(-10)).unmet
    assert "min_posts" in explain(SPIKE, Group("topic", "无"), at(10)).unmet


def test_the_band_follows_the_hours_before_each_bucket(sqlite_store):
    sqlite_store.upsert(talk(-600, 0, rate=1, share=0.2) + pile_on(0, 30, share=0.9))

    band = StoreBacktester(sqlite_store).band(Filter(since=at(0), until=at(30)), timedelta(minutes=10))
    assert [point.start for point in band] == [at(0), at(10), at(20)]
    assert [point.usual for point in band] == pytest.approx([(120 + 4) / (600 + 100)] * 3)
    assert all(point.tolerated > point.usual for point in band)
