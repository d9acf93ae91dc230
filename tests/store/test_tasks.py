"""Tasks that users add, and analyses that are redone. Each test runs on both stores."""

from collections import Counter
from dataclasses import replace

import pytest

from tests.factories import make_analysis, make_record
from tests.store.oracle import WIDE
from tingchao.core.filter import Filter, spell_label
from tingchao.core.record import Record
from tingchao.core.tasks import add_task, describe_task, forget_task
from tingchao.store.sqlite import blocks


@pytest.fixture(autouse=True)
def _small_blocks(monkeypatch):
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 8)


def stored(store, id=1):
    return store.get([f"weibo:{id}"])[f"weibo:{id}"]


def redone(record, watched=(), **results):
    return Record(record.post.matching(watched), make_analysis(**results), record.scored_at + 1)


@pytest.mark.parametrize(
    "task", [WIDE, describe_task("百", [str(n) for n in range(100)], flagged=["17", "99"])]
)
def test_a_task_with_many_labels_passes_filter_tally_and_marks(store, task):
    add_task(store.state, task)
    store.upsert([make_record(f"before{n}") for n in range(10)])
    store.upsert([make_record(f"{n:03}", labels={task: label}) for n, label in enumerate(task.label_names)])
    store.refresh()
    assert store.tally(Filter())[0].of(task.name) == Counter(task.label_names)
    marks = list(store.marks(Filter(label=spell_label(task.name, "any"))))
    assert tuple(mark.labels[task.name] for mark in marks) == task.flagged
    assert marks[0].score(task.name, task.flagged[:1]) == 0.9
    assert marks[0].score("absent", task.flagged) == 0
    two = [spell_label(task.name, label) for label in task.label_names[15:17]]
    assert [record.post.id for record in store.scan(Filter(label=two))] == ["015", "016"]


def test_a_task_can_be_taught_again_with_other_labels_and_forgotten(store):
    first, second = describe_task("退款", ["是", "否"], ["是"]), describe_task("退款", ["急", "是"], ["急"])
    add_task(store.state, first)
    store.upsert([make_record(n, labels={first: "是"}) for n in range(20)])
    add_task(store.state, second)
    store.revise([redone(stored(store, n), labels={second: "急"}) for n in range(5)])
    store.refresh()
    assert store.tally(Filter())[0].of("退款") == {"急": 5, "是": 15}
    assert store.count(Filter(label="退款=any")) == 5
    forget_task(store.state, "退款")
    assert store.count(Filter(label="退款=any")) == 0
    store.revise([redone(record) for record in store.scan(Filter())])
    store.refresh()
    assert store.tally(Filter())[0].labels.keys() == {"bullying", "ethics"}
    assert store.count(Filter(label="退款=是,急")) == 0


def test_revising_drops_matched_topics_and_their_stances_and_keeps_the_rest(store):
    record = make_record(topics=("自带",), stance={"旧": "favor"}, likes=1)
    store.upsert([replace(record, post=record.post.matching(["旧", "自带"]))])
    read = stored(store)
    store.upsert([make_record(likes=7, stance={"别的": "none"}, scored_at=0.5)])
    assert store.revise([redone(read, ["新"], bullying="other")]) == []
    store.refresh()
    now = stored(store)
    assert (now.post.topics, now.post.likes, now.analysis) == (("新", "自带"), 7, make_analysis("other"))
    assert now.borrowed == ()
    assert store.count(Filter(topic="旧")) == store.count(Filter(target="旧")) == 0
    assert store.count(Filter(topic="新", bullying="other", search="夜市")) == 1


@pytest.mark.parametrize(
    "meanwhile",
    [{"text": "前半后半"}, {"topics": ("自带",)}, {"scored_at": 9}],
    ids=["text", "topic", "scoring"],
)
def test_a_post_that_changed_meanwhile_is_handed_back_untouched(store, meanwhile):
    store.upsert([make_record(text="前半")])
    read = stored(store)
    store.upsert([make_record(**{"text": "前半"} | meanwhile)])
    newer = stored(store)
    assert store.revise([redone(read, bullying="other")]) == [newer] == [stored(store)]
    assert store.revise([redone(newer, bullying="other")]) == []
    assert stored(store).analysis.bullying.label == "other"


def test_revising_does_not_bring_back_a_deleted_post(store):
    store.upsert([make_record()])
    read = stored(store)
    store.delete(Filter())
    assert store.revise([redone(read)]) == store.revise([]) == []
    assert store.get(["weibo:1"]) == {}
