import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from tests.factories import make_analysis
from tingchao.core import tasks
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter, read_labels, spell_label
from tingchao.core.record import result_fields
from tingchao.core.reviews import Answer, Review, add_review, reviews
from tingchao.core.tasks import BUILT_IN, add_task, describe_task, forget_task, tasks_in_force

REFUND = describe_task("退款", ["是", "否", "也许"], flagged=["是", "也许"])
TASKS = BUILT_IN | {"退款": REFUND}

names = st.text('甲 .="\\,', min_size=1, max_size=5).map(str.strip).filter(bool)


@given(st.sets(st.tuples(names, names), min_size=1, max_size=4))
def test_any_names_survive_a_filter_a_query_string_and_storing(pairs):
    where = Filter(label=",".join(spell_label(*pair) for pair in pairs))
    assert set(read_labels(",".join(where.label))) == pairs
    assert Filter.model_validate_json(where.model_dump_json()) == where.but() == where


@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        ({"label": "退款=是, 否"}, {"退款": {"是", "否"}}),
        ({"label": ["退款=any", "danger=any"]}, {"退款": {"是", "也许"}, "danger": {"threat", "doxxing"}}),
        ({"label": "forgotten=a=b"}, {"forgotten": {"a=b"}}),
        ({"label": "emotion=sad,happy", "emotion": "any"}, {"emotion": {"sad"}}),
        (
            {"bullying": "any", "label": "stance=favor"},
            {"bullying": {"gender", "other"}, "stance": {"favor"}},
        ),
    ],
)
def test_values_of_one_task_are_alternatives_and_any_means_the_flagged(given, wanted):
    assert Filter(**given).wanted_labels(TASKS) == wanted


def test_a_label_named_any_means_itself():
    task = describe_task("t", ["any", "all"], flagged=["all"])
    assert Filter(label="t=any").wanted_labels({"t": task}) == {"t": {"any"}}


@pytest.mark.parametrize(
    "label", ["退款", "=是", "退款=", "emotion=bored", "category=any", "t=" + "长" * 201]
)
def test_a_malformed_label_is_refused(label):
    with pytest.raises(ValidationError):
        Filter(label=label)


@pytest.mark.parametrize(
    ("label", "told"), [("退货=是", "There are: .*退款"), ("退款=对", "是, 否, 也许, any")]
)
def test_a_mistyped_label_is_told_what_there_is(label, told):
    with pytest.raises(TingchaoError, match=told):
        Filter(label=label).check_labels(TASKS)


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("t", "a"),
        ("t", "aab"),
        ("t", map(str, range(101))),
        ("", "ab"),
        ("a\nb", "ab"),
        ("t", ["a ", "b"]),
        ("\ud83d", "ab"),
    ],
    ids=["one", "repeated", "many", "unnamed", "lines", "space", "half an emoji"],
)
def test_a_task_beyond_the_limits_is_refused(name, labels):
    with pytest.raises(TingchaoError, match="cannot be a task"):
        describe_task(name, list(labels))


def test_tasks_are_added_up_to_a_limit_and_forgotten(sqlite_store, monkeypatch):
    monkeypatch.setattr(tasks, "MAX_ADDED_TASKS", 1)
    state = sqlite_store.state
    add_task(state, describe_task("退款", "ab"))
    add_task(state, REFUND)
    assert tasks_in_force(state) == TASKS
    for name, cause in (("emotion", "built-in"), ("另一个", "Forget one")):
        with pytest.raises(TingchaoError, match=cause):
            add_task(state, describe_task(name, "ab"))
    assert (forget_task(state, "退款"), forget_task(state, "emotion")) == (True, False)
    assert tasks_in_force(state) == BUILT_IN


def test_results_name_every_built_in_task_and_keep_taught_ones_apart():
    analysis = make_analysis(emotion="sad", labels={REFUND: "是"}, stance={"甲": "favor"}, taught=["甲"])
    fields = result_fields(analysis)
    assert (fields["emotion"]["label"], fields["danger"], fields["stance"][0]["taught"]) == (
        "sad",
        None,
        True,
    )
    assert fields["labels"] == {"退款": {"label": "是", "scores": analysis.labels["退款"].scores}}
    assert result_fields(None) == dict.fromkeys(fields) | {"stance": [], "labels": {}}


def test_reviews_add_up_and_a_model_never_replaces_a_person(sqlite_store):
    state = sqlite_store.state
    with pytest.raises(TingchaoError, match="Teach it first"):
        add_review(state, Review(id="1", labels={"退款": "是"}))
    add_task(state, REFUND)
    add_review(state, Review(id="1", labels={"退款": "是"}))
    add_review(state, Review(id="1", emotion="sad"))
    add_review(state, Review(id="1", labels={"退款": "否"}, stance={"甲": "favor"}, reviewer="model"))
    assert set(reviews(state).get("weibo:1").answers) == {
        Answer("退款", None, "是", "person"),
        Answer("emotion", None, "sad", "person"),
    }
    assert reviews(state, "model").get("weibo:1").label_for("stance", "甲") == "favor"
