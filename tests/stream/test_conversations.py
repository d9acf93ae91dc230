"""A reply to a reply belongs to the top post's conversation."""

import threading
import uuid
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.factories import NOON, FakeAnalyzer, make_post
from tingchao.core.clock import now
from tingchao.core.errors import Outage
from tingchao.core.filter import Filter
from tingchao.core.record import LIVE, Record
from tingchao.core.rescoring import stored_progress
from tingchao.stream.rescoring import Reviser, Sweep
from tingchao.stream.step import BatchStep


def reply(id, parent, kind="comment", **fields):
    """As a row that names only its parent is admitted."""
    return make_post(id, kind=kind, parent_id=str(parent), **{"conversation": str(parent)} | fields)


def top(id):
    return make_post(id, conversation=str(id))


def deliver(store, *batches, run=LIVE):
    for batch in batches:
        BatchStep(FakeAnalyzer(), store).process(batch, run)


def filing(store, run=LIVE, **conditions):
    store.refresh()
    return {r.post.id: r.post.conversation for r in store.scan(Filter(run=run, **conditions))}


def tops_of(posts):
    """The slow and obvious way."""
    parents = {post.id: post.parent_id for post in posts}

    def climb(id):
        path = []
        while parents.get(id) and id not in path:
            path.append(id)
            id = parents[id]
        return min(path[path.index(id) :]) if id in path else id

    return {id: climb(id) for id in parents}


@st.composite
def forests(draw):
    """Any post may answer any other, or one that never comes: so there are rings and orphans too."""
    size = draw(st.integers(2, 12))
    posts = []
    for id in range(size):
        parent = draw(st.sampled_from([id, id - 1]) | st.integers(0, size))
        kind = draw(st.sampled_from(["comment", "comment", "repost"]))
        stated = {"conversation": None} if kind == "comment" and draw(st.booleans()) else {}
        posts.append(top(id) if parent == id else reply(id, parent, kind, **stated))
    return posts


def in_some_order(posts, chance):
    """Batches, with some posts delivered twice."""
    rows = [*posts, *chance.sample(posts, len(posts) // 3)]
    chance.shuffle(rows)
    size = chance.randint(1, 4)
    return [rows[start : start + size] for start in range(0, len(rows), size)]


@pytest.mark.parametrize(
    ("which", "examples"), [("sqlite_store", 60), pytest.param("search_store", 10, marks=pytest.mark.cluster)]
)
def test_any_forest_is_filed_alike_in_any_order_and_by_any_number_of_workers(request, which, examples):
    store = request.getfixturevalue(which)

    @settings(max_examples=examples, suppress_health_check=list(HealthCheck))
    @given(forests(), st.integers(0, 999).map(Random), st.sampled_from([1, 3]))
    def check(posts, chance, workers):
        run = uuid.uuid4().hex
        with ThreadPoolExecutor(workers) as pool:
            list(pool.map(lambda batch: deliver(store, batch, run=run), in_some_order(posts, chance)))
        assert filing(store, run) == tops_of(posts)

    check()


@pytest.mark.parametrize("direction", [1, -1])
def test_a_chain_deeper_than_the_call_stack(sqlite_store, direction):
    posts = [top(0), *(reply(n, n - 1) for n in range(1, 3000))][::direction]
    deliver(sqlite_store, posts[:1200], posts[1200:2400], posts[2400:])
    assert set(filing(sqlite_store).values()) == {"0"}


def test_a_parent_and_its_reply_that_are_scored_at_once_still_meet(store):
    both_have_looked = threading.Barrier(2, timeout=60)

    class Meeting(FakeAnalyzer):
        def analyze(self, passages):
            both_have_looked.wait()
            return super().analyze(passages)

    with ThreadPoolExecutor(2) as pool:
        list(pool.map(BatchStep(Meeting(), store).process, [[reply("b", "a")], [reply("c", "b")]]))
    assert filing(store) == {"b": "a", "c": "a"}


def test_a_late_parent_moves_its_replies_whole_and_the_rules_hear_of_it(store):
    deliver(store, [reply("c", "b", text="滚 other", likes=3, voice="v")])
    (before,), since = store.get(["weibo:c"]).values(), now()
    deliver(store, [reply("b", "a", created_at=NOON - timedelta(hours=5))])
    before.post.conversation = "a"
    assert store.get(["weibo:c"]) == {"weibo:c": before}
    store.refresh()
    assert NOON in store.hours_written(since)
    [tally] = store.tally(Filter(), by="conversation")
    assert (tally.group, tally.posts, tally.abusive) == ("a", 2, 1)


def test_an_outage_before_the_replies_move_is_made_good_by_the_redelivery(store, monkeypatch):
    def fail(*_, **__):
        raise Outage("away")

    deliver(store, [reply("c", "b")])
    with monkeypatch.context() as patch, pytest.raises(Outage):
        patch.setattr(store, "refile", fail)
        deliver(store, [reply("b", "a")])
    deliver(store, [reply("b", "a")])
    assert filing(store) == {"b": "a", "c": "a"}


def test_a_redelivery_does_not_move_a_reply_back_under_a_deleted_parent(store):
    deliver(store, [reply("b", "a"), reply("c", "b")])
    store.delete(Filter(ids=("b",)))
    deliver(store, [reply("c", "b")])
    store.refile([reply("b", "z")])
    assert filing(store) == {"c": "a"}


@pytest.mark.parametrize("direction", [1, -1])
def test_a_copy_that_names_the_top_outranks_one_that_names_a_missing_parent(store, direction):
    deliver(store, *[[reply("c", "b")], [reply("d", "c")], [reply("c", "b", conversation="a")]][::direction])
    assert filing(store)["c"] == "a"


def test_threads_cross_neither_platforms_nor_runs(store):
    deliver(store, [reply("c", "b", platform="douyin")])
    deliver(store, [reply("c", "b")], run="other")
    deliver(store, [reply("b", "a")], [reply("d", "b", platform="douyin")])
    assert filing(store, platform="douyin") == {"c": "b", "d": "b"}
    assert filing(store, "other") == {"c": "b"}


@pytest.mark.parametrize("direction", [1, -1])
def test_comments_on_a_repost_stay_on_its_page(store, direction):
    posts = [top("a"), reply("r", "a", "repost"), make_post("c", kind="comment", conversation="r")]
    posts += [reply("d", "c"), reply("e", "c", conversation="r"), reply("s", "r", "repost")]
    deliver(store, *[[post] for post in posts[::direction]])
    assert filing(store) == {"a": "a", "r": "a", "s": "a", "c": "r", "d": "r", "e": "r"}


def test_rescoring_mends_what_an_earlier_release_misfiled_and_that_is_no_news(store):
    posts = [top(0), *(reply(n, n - 1) for n in range(1, 6)), reply(8, 9), reply(9, 8)]
    analyzer = FakeAnalyzer()
    store.upsert([Record(post) for post in posts])
    since = now()
    sweep = Sweep(store, Reviser(store, lambda: analyzer), lambda: None)
    assert [sweep.cover(Filter(), lambda *_: None).changed for _ in range(2)] == [5, 0]
    assert filing(store) == tops_of(posts)
    assert store.hours_written(since) == []
    assert stored_progress(store.state).rewrote_at
