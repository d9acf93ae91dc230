"""Rules on tasks other than bullying."""

import pytest

from tests.alerts.streams import Live, incidents_in, pile_on, talk
from tingchao.alerts.backtest import StoreBacktester
from tingchao.alerts.messages import Writer
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter
from tingchao.core.incident import judge
from tingchao.core.rules import Rule, idle_rules, save_rule
from tingchao.core.tasks import add_task, describe_task, forget_task
from tingchao.core.teaching import Subject, set_head_revision

CAUSE = describe_task("原因@all", [f"c{n}" for n in range(20)], flagged=["c18", "c19"])


def rise_of(usual, unusual):
    return talk(-120, 20, share=0, **usual) + talk(0, 20, rate=4, share=0, **unusual)


@pytest.mark.parametrize(
    ("label", "task", "labels"),
    [
        ("any", "bullying", ("any",)),
        ("illegal", "ethics", ("illegal",)),
        ("angry", "emotion", ("angry",)),
        ("danger=any", "danger", ("any",)),
        (r"a\=b=是,否", "a=b", ("是", "否")),
    ],
)
def test_a_label_names_its_task(label, task, labels):
    rule = Rule.model_validate_json(Rule(name="r", label=label).model_dump_json())
    assert (rule.label, rule.task, rule.labels) == (label, task, labels)


@pytest.mark.parametrize("fields", [{"label": "angry"}, {"label": "emotion=any", "min_score": 0.8}])
def test_anger_fires_and_posts_without_the_task_do_not_dilute_it(fields):
    records = rise_of({"emotion": "neutral"}, {"emotion": "angry"}) + talk(0, 20, rate=100, share=0)
    (incident,) = incidents_in(records, [Rule(name="r", **fields)])

    assert "flagged (Emotion: Angry" in incident.peak.describe()
    assert "被标记（情绪：愤怒" in incident.peak.describe("zh")


@pytest.mark.parametrize("value", ["c19", "any"])
def test_the_last_of_twenty_labels_pages_apart_from_abuse_and_backtests(store, value):
    add_task(store.state, CAUSE)
    rule = Rule(name="cause", label=f"{CAUSE.name}={value}")
    save_rule(store.state, rule)
    live = Live(store)
    live.run([10, 20], rise_of({"labels": {CAUSE: "c3"}}, {"labels": {CAUSE: "c19"}}) + pile_on(0, 20))

    by_rule = {incident.rule: incident for incident in live.incidents}
    assert (by_rule.keys(), live.news) == ({"cause", "bullying-spike"}, ["opened", "opened"])
    assert f"(原因＠all: {value})" in Writer("en", "").news("1", "opened", by_rule["cause"]).body

    for incident in by_rule.values():
        judge(store.state, incident.id, "real")
    (trial,) = StoreBacktester(store).backtest([[rule]], Filter())
    assert (trial.real, trial.caught, trial.false_pages) == (1, 1, 0)


def test_a_rule_on_a_forgotten_task_says_so_and_stops_no_other(sqlite_store, caplog):
    state, rule = sqlite_store.state, Rule(name="cause", label=f"{CAUSE.name}=c19")
    add_task(state, CAUSE)
    with pytest.raises(TingchaoError, match="'c20' is not one of"):
        save_rule(state, rule.but(label=f"{CAUSE.name}=c20"))
    save_rule(state, rule)
    assert idle_rules(state) == {}

    forget_task(state, CAUSE.name)
    live = Live(sqlite_store)
    live.run([5, 10], pile_on(0, 10))
    assert live.news == ["opened"]
    assert caplog.text.count("The rule cause cannot fire. There is no task named '原因@all'") == 1
    with pytest.raises(TingchaoError, match="cannot fire"):
        StoreBacktester(sqlite_store).backtest([[rule]], Filter())

    save_rule(state, rule.but(enabled=False))
    assert idle_rules(state) == {}


def test_a_stance_shift_says_that_it_waits_for_teaching(sqlite_store):
    save_rule(sqlite_store.state, Rule(name="turn", kind="stance-shift", where={"target": "搬迁"}))
    assert "'搬迁' is not taught" in idle_rules(sqlite_store.state)["turn"]
    set_head_revision(sqlite_store.state, Subject("stance", "搬迁"), "r1")
    assert idle_rules(sqlite_store.state) == {}
