"""Any filter, grouping and order gives the obvious answer, on a store that has been through changes."""

import random
from collections import Counter

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.store import oracle
from tingchao.core.filter import Filter
from tingchao.core.record import merge_records
from tingchao.store.elastic import tallies
from tingchao.store.facts import fingerprint
from tingchao.store.sqlite import blocks

reading_only = settings(max_examples=80, suppress_health_check=list(HealthCheck))


@pytest.fixture
def records(store, monkeypatch):
    """What the store holds after new posts, copies, deletions and queries in turn."""
    monkeypatch.setattr(blocks, "BLOCK_SIZE", 16)  # so that SQLite has full, changed and emptied blocks
    monkeypatch.setattr(tallies, "_CELLS_A_PAGE", 100)
    chance = random.Random(0)
    held = {}
    for turn in range(1, 9):
        batch = [oracle.some_record(chance, chance.randrange(turn * 40)) for _ in range(50)]
        store.upsert(batch)
        for record in batch:
            held[record.post.key] = merge_records(held.get(record.post.key, record), record)
        if where := {1: Filter(), 4: Filter(search="夜市"), 6: Filter(topic="丙")}.get(turn):
            store.delete(where)
            held = {key: record for key, record in held.items() if not oracle.matches(record, where)}
        store.tally(Filter(search="夜"), by="topic")
    store.refresh()
    return sorted(held.values(), key=lambda record: (record.post.created_at, record.post.key))


@reading_only
@given(where=oracle.filters)
def test_filters(store, records, where):
    expected = [record for record in records if oracle.matches(record, where)]
    assert list(store.scan(where)) == expected
    assert store.count(where) == len(expected)
    assert [(m.key, m.voice) for m in store.marks(where)] == [(r.post.key, r.post.voice) for r in expected]
    assert store.span(where) == (
        (expected[0].post.created_at, expected[-1].post.created_at) if expected else None
    )


@reading_only
@given(
    where=oracle.filters,
    by=st.sampled_from([None, "topic", "conversation", "platform", "target"]),
    every=st.sampled_from(oracle.STEPS),
    top=st.sampled_from([None, 1, 2, 50]),
)
def test_tallies(store, records, where, by, every, top):
    expected = oracle.tallies([r for r in records if oracle.matches(r, where)], by, every, where.taught)
    found = store.tally(where, by=by, every=every, top=top)
    sizes = Counter()
    for tally in expected:
        sizes[tally.group] += tally.posts
    kept = dict.fromkeys(tally.group for tally in found)  # of groups of one size, any may make the cut
    assert [sizes[group] for group in kept] == [size for _, size in sizes.most_common(top)]
    assert found == [tally for tally in expected if tally.group in kept]


@reading_only
@given(
    where=oracle.filters,
    order=st.sampled_from(["newest", "oldest", "likes", "random"]),
    limit=st.integers(0, 20),
    offset=st.integers(0, 30),
)
def test_pages(store, records, where, order, limit, offset):
    def place(record):
        post, at = record.post, record.post.created_at.timestamp()
        likes = -1 if post.likes is None else post.likes
        return {"newest": -at, "oldest": at, "likes": (-likes, -at), "random": 0}[order], fingerprint(post.id)

    expected = [r for r in records if oracle.matches(r, where) and (r.analysis or order != "random")]
    found = store.page(where, order=order, limit=limit, offset=offset)
    assert list(map(place, found)) == sorted(map(place, expected))[offset : offset + limit]
    assert all(record in expected for record in found)
