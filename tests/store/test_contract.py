"""What every `Store` promises. Each test runs on SQLite and on the search server."""

import itertools
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta
from functools import reduce

import pytest

from tests.factories import NOON, make_record
from tingchao.core.clock import BEIJING, now
from tingchao.core.errors import BadRecord
from tingchao.core.filter import Filter
from tingchao.core.record import merge_records
from tingchao.core.store import Mark, Span, Tally

MINUTE = timedelta(minutes=1)
HOUR = timedelta(hours=1)
DAY = timedelta(days=1)


def put(store, *records, run="live"):
    new = store.upsert(records, run)
    store.refresh()
    return new


def ids(records):
    return [record.post.id for record in records]


def test_an_empty_store_answers_every_query(store):
    where = Filter(search="夜市", topic="夜市", stance=("favor",))
    assert store.upsert([]) == store.count(where) == store.delete(where) == 0
    assert store.get([]) == store.get(["weibo:1"]) == {}
    assert store.span(where) is None
    assert store.tally(where) == store.tally(where, by="topic", every=HOUR, top=3) == []
    assert store.page(where) == list(store.scan(where)) == list(store.marks(where)) == []
    assert store.hours_written(NOON) == []


def test_a_record_comes_back_as_it_went_in(store):
    awkward = "引号\"' \\ \0 \n %_*? 😀 {{x}}"
    full = make_record(
        "长" * 200,
        text=awkward + "文" * 19_000,
        created_at=NOON + timedelta(microseconds=123_456),
        precision="rough",
        truncated=True,
        kind="comment",
        topics=(awkward, "夜市"),
        parent_id="7",
        conversation=awkward,
        voice="0f3a",
        source="search",
        crawled_at=NOON + HOUR,
        likes=2**40,
        reposts=0,
        comments=3,
        bullying="gender",
        category="sports",
        stance={awkward: "against"},
    )
    bare = make_record(f"a:b{awkward}", bullying=None, platform="rss")
    assert store.upsert([full, bare]) == 2
    assert store.get([full.post.key, bare.post.key, "weibo:absent"]) == {r.post.key: r for r in (full, bare)}
    store.refresh()
    assert list(store.scan(Filter())) == store.page(Filter(), order="oldest") == [bare, full]
    assert list(store.marks(Filter(topic=awkward))) == [
        Mark(
            key=full.post.key,
            at=full.post.created_at.timestamp(),
            topics=(awkward, "夜市"),
            conversation=awkward,
            voice="0f3a",
            source="search",
            labels={"bullying": "gender", "ethics": "none", "category": "sports"},
            scores={task: found.scores for task, found in full.analysis.predictions.items()},
            stance=full.analysis.stance,
        )
    ]
    assert [tally.group for tally in store.tally(Filter(), by="conversation")] == [awkward]


def test_a_repeated_write_counts_once(store):
    records = [make_record(n) for n in range(5)]
    assert put(store, *records[:3], records[0]) == 3
    assert put(store, *records) == 2
    assert store.count(Filter()) == 5


def test_copies_merge_to_the_same_record_in_any_order(store):
    copies = [
        make_record(text="夜市要搬", truncated=True, topics=("甲",), likes=9, voice="v", bullying="other"),
        make_record(text="夜市要搬走了", topics=("乙",), likes=2, stance={"乙": "favor"}),
        make_record(text="夜市要搬走了", created_at=NOON - DAY, precision="day", stance={"丙": "against"}),
    ]
    for number, order in enumerate(itertools.permutations(copies)):
        assert [store.upsert([copy], f"run{number}") for copy in order] == [1, 0, 0]
        assert store.get(["weibo:1"], f"run{number}") == {"weibo:1": reduce(merge_records, copies)}


def test_queries_follow_a_post_that_changes(store):
    put(store, make_record(text="夜市", truncated=True, created_at=NOON - DAY, precision="rough"))
    assert store.count(Filter(until=NOON, bullying=("none",))) == 1
    assert store.count(Filter(search="搬走")) == 0
    put(store, make_record(text="夜市搬走", bullying="other", topics=("甲",)))
    assert store.count(Filter(until=NOON)) == store.count(Filter(bullying=("none",))) == 0
    assert store.count(Filter(since=NOON, search="搬走", topic="甲", bullying=("other",))) == 1


def test_writers_that_race_lose_nothing(store):
    def write(writer):
        return store.upsert([make_record(n, topics=(f"话题{writer}",)) for n in range(30)])

    with ThreadPoolExecutor(6) as pool:
        assert sum(pool.map(write, range(6))) == 30
    store.refresh()
    assert [tally.posts for tally in store.tally(Filter(), by="topic")] == [30] * 6


def test_runs_and_platforms_are_kept_apart(store):
    put(store, make_record(), make_record(platform="rss"))
    assert put(store, make_record(bullying="other"), run="trial") == 1
    assert store.count(Filter()) == 2
    assert store.count(Filter(bullying=("other",))) == 0
    assert store.delete(Filter(run="trial")) == 1
    assert store.get(["weibo:1"], "trial") == {}
    assert store.count(Filter(ids=("1",))) == 2


@pytest.mark.parametrize(
    "spoil",
    [
        lambda record: record.analysis.bullying.scores.update(gender=float("nan")),
        lambda record: setattr(record.analysis.ethics, "label", "rude"),
        lambda record: setattr(record.post, "text", "half an emoji \ud83d"),
        lambda record: setattr(record.post, "likes", 2**63),
    ],
    ids=["score", "label", "text", "likes"],
)
def test_a_record_that_could_not_be_read_again_is_refused_by_name(store, spoil):
    bad = make_record("bad")
    spoil(bad)
    with pytest.raises(BadRecord, match="weibo:bad"):
        store.upsert([make_record("good"), bad])
    assert put(store, make_record("good")) == 1
    assert ids(store.scan(Filter())) == ["good"]


def test_search_finds_any_part_of_the_folded_text(store):
    texts = ["今天夜市真热闹", "夜里的市场", "夜 市", "熱鬧的ＷｉＦｉ", "do not go 😀", "100% a_b *真* (或)"]
    put(store, *(make_record(n, text=text) for n, text in enumerate(texts)))
    expected = {
        "夜": "012",
        "夜市": "0",
        "市夜": "",
        "市 夜": "012",
        "夜市\u3000场": "",
        "热闹": "03",
        "熱鬧": "03",
        "WIFI": "3",
        "if": "3",
        "not": "4",
        "donot": "",
        "😀": "4",
        "%": "5",
        "_": "5",
        "__": "",
        "*": "5",
        "(或": "5",
        'text:* OR "': "",
    }
    assert {word: "".join(ids(store.scan(Filter(search=word)))) for word in expected} == expected


def test_a_period_includes_its_start_and_not_its_end(store):
    tick = timedelta(microseconds=1)
    times = [NOON - tick, NOON, NOON + HOUR - tick, NOON + HOUR]
    put(store, *(make_record(n, created_at=at) for n, at in enumerate(times)))
    where = Filter(since=NOON, until=NOON + HOUR)
    assert ids(store.scan(where)) == ["1", "2"]
    assert store.span(where) == Span(times[1], times[2])
    assert store.span(where).first.utcoffset() == 8 * HOUR
    assert [tally.posts for tally in store.tally(Filter(), every=HOUR)] == [1, 2, 1]


def test_days_start_at_midnight_in_beijing_and_shorter_buckets_leave_out_undated_posts(store):
    midnight = datetime(2026, 3, 14, tzinfo=BEIJING)
    put(
        store,
        make_record(1, created_at=midnight - MINUTE),
        make_record(2, created_at=midnight, precision="day"),
        make_record(3, created_at=midnight + 9 * HOUR),
    )
    by_day, by_hour = store.tally(Filter(), every=DAY), store.tally(Filter(), every=HOUR)
    assert [(tally.start, tally.posts) for tally in by_day] == [(midnight - DAY, 1), (midnight, 2)]
    assert [tally.start for tally in by_hour] == [midnight - HOUR, midnight + 9 * HOUR]


def test_a_stance_belongs_to_its_own_target(store):
    put(store, make_record(stance={"甲": "favor", "乙": "against"}), make_record(2, stance={"甲": "none"}))
    assert store.count(Filter(target="甲", stance=("against",))) == 0
    assert store.count(Filter(stance=("against",))) == 1
    assert store.tally(Filter(), by="target") == [
        Tally("甲", posts=2, stance=Counter(favor=1, none=1)),
        Tally("乙", posts=1, stance=Counter(against=1)),
    ]


def test_pages_in_each_order(store):
    records = [
        make_record(n, created_at=NOON + n * MINUTE, likes=likes, bullying=None if n == 3 else "none")
        for n, likes in enumerate([5, None, 0, 9])
    ]
    for record, abusive in zip(records, [0.1, 0.45, 0.7], strict=False):
        record.analysis.bullying.scores = {"gender": 0.0, "other": abusive, "none": 1 - abusive}
    put(store, *records)
    expected = {"newest": "3210", "oldest": "0123", "likes": "3021", "uncertain": "120"}
    assert {order: "".join(ids(store.page(Filter(), order=order))) for order in expected} == expected
    assert sorted(ids(store.page(Filter(), order="random"))) == ["0", "1", "2"]


def test_the_random_order_is_unrelated_to_time_and_holds_as_posts_arrive(store):
    put(store, *(make_record(n, created_at=NOON + n * MINUTE) for n in range(400)))
    sample = ids(store.page(Filter(), order="random", limit=100))
    assert 35 <= sum(int(n) < 200 for n in sample) <= 65
    put(store, *(make_record(n) for n in range(400, 500)))
    assert [n for n in ids(store.page(Filter(), order="random", limit=200)) if int(n) < 400][:100] == sample


def test_nothing_is_cut_off_at_ten_thousand_but_pages(store):
    count = 10_500
    put(
        store,
        *(
            make_record(n, text="好", bullying=None, conversation=str(n), created_at=NOON + n // 5000 * DAY)
            for n in range(count)
        ),
    )
    in_order = [f"weibo:{n}" for n in sorted(range(count), key=lambda n: (n // 5000, str(n)))]
    assert store.count(Filter()) == len(store.tally(Filter(), by="conversation", every=MINUTE)) == count
    assert [mark.key for mark in store.marks(Filter())] == in_order
    assert [record.post.key for record in store.scan(Filter())] == in_order
    assert len(store.get(in_order)) == count
    assert len(store.page(Filter(), offset=9_990)) == 10
    assert store.page(Filter(), offset=10_000) == []
    assert store.delete(Filter()) == count


def test_hours_written_names_the_event_hours_of_recent_changes(store):
    old = [make_record(1), make_record(2, created_at=NOON + 5 * HOUR)]
    put(store, *old)
    time.sleep(0.01)
    since = now()
    assert put(store, *old) == 0
    assert store.hours_written(since) == []
    put(store, make_record(1, likes=3), make_record(3, created_at=NOON - DAY + 59 * MINUTE))
    put(store, make_record(4, created_at=NOON + HOUR), run="trial")
    assert store.hours_written(since) == [NOON - DAY, NOON]
    assert store.hours_written(since, "trial") == [NOON + HOUR]


def test_delete_takes_the_matches_alone_even_if_just_written(store):
    store.upsert([make_record(n, created_at=NOON + n * DAY, topics=(f"话题{n}",)) for n in range(4)])
    assert store.delete(Filter(until=NOON + DAY)) == 1
    assert store.delete(Filter(ids=("0", "2"))) == 1
    assert [tally.group for tally in store.tally(Filter(), by="topic")] == ["话题1", "话题3"]
    assert store.get(["weibo:0", "weibo:2"]) == {}
    assert put(store, make_record(2)) == 1
    assert store.count(Filter(topic="话题2")) == 0
