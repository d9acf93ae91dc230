"""A store's answers worked out the slow and obvious way, and the inputs to compare them on."""

from collections import Counter
from datetime import timedelta

from hypothesis import strategies as st

from tests.factories import NOON, make_record
from tingchao.core.clock import floor_time
from tingchao.core.filter import Filter, spell_label
from tingchao.core.store import Tally
from tingchao.core.tasks import BUILT_IN, describe_task
from tingchao.core.text import fold

WIDE = describe_task('a.b="类",\\', [f"第{n}=类," for n in range(20)], flagged=["第17=类,", "第19=类,"])
RARE = describe_task("退款", ["是", "any"], flagged=["是"])
LABELS = {name: task.label_names for name, task in BUILT_IN.items()}
TASKS = BUILT_IN | {WIDE.name: WIDE, RARE.name: RARE}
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
        emotion=maybe(LABELS["emotion"]),
        danger=maybe(LABELS["danger"]),
        labels={WIDE: maybe(WIDE.label_names), RARE: maybe(RARE.label_names) if id % 40 == 39 else None},
        taught=chance.sample(NAMES, 2),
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
    "taught": st.just(True),
    "label": st.sampled_from([WIDE, WIDE, RARE, BUILT_IN["emotion"], BUILT_IN["stance"]]).flatmap(
        lambda task: _some([spell_label(task.name, label) for label in task.label_names[::-1]])
    ),
    **{task: _some(labels) for task, labels in LABELS.items()},
}
filters = st.lists(st.sampled_from(sorted(_CONDITIONS)), max_size=3).flatmap(
    lambda names: st.builds(Filter, **{name: _CONDITIONS[name] for name in names})
)


def matches(record, where):
    post = record.post
    stances = [s for s in _stances(record, where.taught) if where.target in (None, s.target)]
    wanted = where.wanted_labels(TASKS)
    sides = wanted.pop("stance", None)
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
            not (where.target or where.taught) or stances,
            sides is None or any(stance.label in sides for stance in stances),
            *(_labels(record).get(task) in labels for task, labels in wanted.items()),
        )
    )


def tallies(records, by, every, only_taught):
    found, sizes = {}, Counter()
    for record in records:
        post = record.post
        if every and every < timedelta(days=1) and post.precision == "day":
            continue
        one = Tally(posts=1, labels={task: Counter([label]) for task, label in _labels(record).items()})
        groups = {
            None: {None: one},
            "topic": dict.fromkeys(post.topics, one),
            "conversation": {post.conversation: one} if post.conversation else {},
            "platform": {post.platform: one},
            "target": {
                s.target: Tally(
                    posts=1, stance=Counter([s.label]), taught_stance=Counter([s.label] * s.taught)
                )
                for s in _stances(record, only_taught)
            },
        }
        start = floor_time(post.created_at, every) if every else None
        for group, tally in groups[by].items():
            found.setdefault((group, start), Tally(group, start)).add(tally)
            sizes[group] += 1
    return sorted(found.values(), key=lambda tally: (-sizes[tally.group], tally.group, tally.start))


def _stances(record, only_taught):
    return [s for s in (record.analysis.stance if record.analysis else ()) if s.taught or not only_taught]


def _labels(record):
    return (
        {task: found.label for task, found in record.analysis.predictions.items()} if record.analysis else {}
    )
