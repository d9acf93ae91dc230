"""A store's answers worked out the slow and obvious way, and the inputs to compare them on."""

from collections import Counter
from datetime import timedelta

from hypothesis import strategies as st

from tests.factories import NOON, make_record
from tingchao.core.analysis import LABELS
from tingchao.core.clock import floor_time
from tingchao.core.filter import Filter
from tingchao.core.store import Tally
from tingchao.core.text import fold

NAMES = ("甲", "乙", "丙", "Ding")
STEPS = [None, *(timedelta(minutes=minutes) for minutes in (1, 7, 60, 300, 1440, 10_080))]


def some_record(chance, id):
    def maybe(options):
        return chance.choice([None, *options])

    return make_record(
        id,
        platform=chance.choice(("weibo", "weibo", "rss")),
        text="".join(chance.choices("夜市熱热 aB", k=chance.randint(1, 8))),
        created_at=NOON + timedelta(minutes=chance.randint(-40, 40) ** 3 // 10),
        precision=chance.choice(("second", "second", "rough", "day")),
        topics=tuple(sorted(chance.sample(NAMES, chance.randint(0, 2)))),
        conversation=maybe(NAMES),
        likes=maybe(range(4)),
        voice=maybe("uvw"),
        bullying=maybe(LABELS["bullying"]),
        ethics=chance.choice(LABELS["ethics"]),
        category=maybe(LABELS["category"]),
        stance={name: chance.choice(LABELS["stance"]) for name in chance.sample(NAMES, chance.randint(0, 2))},
    )


def _some(values):
    return st.lists(st.sampled_from(values), min_size=1, max_size=3).map(tuple)


_CONDITIONS = {
    "since": st.integers(-3000, 0).map(lambda minutes: NOON + timedelta(minutes=minutes)),
    "until": st.integers(0, 3000).map(lambda minutes: NOON + timedelta(minutes=minutes)),
    **dict.fromkeys(("topic", "conversation", "target"), st.sampled_from([*NAMES, "ding"])),
    "platform": st.sampled_from(("weibo", "rss")),
    "ids": _some([str(n) for n in range(30)]),
    "search": st.text("夜市熱热 Ab", min_size=1, max_size=3),
    "timed": st.just(True),
    **{task: _some(labels) for task, labels in LABELS.items()},
}
filters = st.lists(st.sampled_from(sorted(_CONDITIONS)), max_size=3).flatmap(
    lambda names: st.builds(Filter, **{name: _CONDITIONS[name] for name in names})
)


def matches(record, where):
    post, analysis = record.post, record.analysis
    stances = [s for s in (analysis.stance if analysis else ()) if where.target in (None, s.target)]
    return all(
        (
            not where.since or post.created_at >= where.since,
            not where.until or post.created_at < where.until,
            where.topic in (None, *post.topics),
            where.conversation in (None, post.conversation),
            where.platform in (None, post.platform),
            not where.ids or post.id in where.ids,
            all(word in fold(post.text) for word in fold(where.search or "").split()),
            not where.timed or post.precision != "day",
            not where.target or stances,
            not where.stance or any(stance.label in where.stance for stance in stances),
            *(label in (getattr(where, task) or [label]) for task, label in _labels(record).items()),
        )
    )


def tallies(records, by, every):
    found, sizes = {}, Counter()
    for record in records:
        post, stances = record.post, record.analysis.stance if record.analysis else ()
        if every and every < timedelta(days=1) and post.precision == "day":
            continue
        groups = {
            None: {None: _labels(record)},
            "topic": dict.fromkeys(post.topics, _labels(record)),
            "conversation": {post.conversation: _labels(record)} if post.conversation else {},
            "target": {stance.target: {"stance": stance.label} for stance in stances},
        }
        start = floor_time(post.created_at, every) if every else None
        for group, labels in groups[by].items():
            tally = found.setdefault((group, start), Tally(group, start))
            tally.posts += 1
            sizes[group] += 1
            for task, label in labels.items():
                getattr(tally, task).update([label] if label else [])
    return sorted(found.values(), key=lambda tally: (-sizes[tally.group], tally.group, tally.start))


def _labels(record):
    results = {task: getattr(record.analysis, task, None) for task in ("bullying", "ethics", "category")}
    return {task: result.label if result else None for task, result in results.items()}
