"""Invented, already scored posts by the million, for benchmarks of whatever reads a store.

    python ops/benchmarks/corpus.py --posts 1000000 HOME/store.db
    python ops/benchmarks/corpus.py --posts 1000000 http://127.0.0.1:9200 --prefix million

The labels are drawn at random and say nothing of the texts, which are shuffled clauses.
"""

import argparse
import math
import random
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, timedelta
from pathlib import Path

from tingchao.core.analysis import Analysis, Prediction, Stance
from tingchao.core.clock import BEIJING, now
from tingchao.core.post import Post
from tingchao.core.record import Record
from tingchao.core.store import Store
from tingchao.core.tasks import BUILT_IN, CATEGORY, STANCE, Task
from tingchao.store.facts import in_chunks


def _words(line: str) -> list[str]:
    return line.split()


SUBJECTS = _words("夜市 地铁 学区 房价 球队 电影 新车 手机 医保 高考") + _words(
    "暴雨 外卖 景区 股市 游戏 食堂 航班 物业 直播 养老"
)
EVENTS = _words("搬迁 涨价 改革 争议 发布 停运 调整 回应 调查 新规")
TOPICS = [f"{subject}{event}{n or ''}" for n in range(10) for event in EVENTS for subject in SUBJECTS]
TARGETS = frozenset(TOPICS[:5])  # the watched topics: their posts carry a stance

_OPENINGS = _words("说实话 我觉得 听说 没想到 今天才知道 楼下都在说 看了通报 等了三天 别急 笑死")
_REMARKS = _words(
    "这次真的太突然了 还是再等等官方消息吧 对普通人影响不小 比去年好多了 细节还没有公布 大家冷静一点"
    " 根本没人问过我们 支持这个决定 希望能给个说法 OK啦没什么大事 排队排了2个小时 评论区比新闻还热闹"
)
_SHARES: dict[str, tuple[float, ...]] = {
    "bullying": (1.5, 3.5, 95),
    "danger": (0.2, 0.1, 99.7),
    "emotion": (20, 8, 4, 25, 5, 38),
    "ethics": (6, 8, 3, 83),
    "category": (3, 2, 2, 3, 1, 1, 3, 2, 5),
    "stance": (3, 4, 3),
}
_FIRST_ID = 5_900_000_000_000_000


def invented_records(
    count: int, *, until: datetime | None = None, days: float = 30, seed: int = 0
) -> Iterator[Record]:
    """Oldest first, busier by day than by night, with a few huge topics and conversations and many small."""
    chance = random.Random(seed)
    end = (until or now()).timestamp()
    predictions = {name: _predictions(task, chance) for name, task in BUILT_IN.items()}
    threads: list[tuple[str, tuple[str, ...]]] = []
    for number in range(count):
        even = end - days * 86_400 * (1 - number / count)
        at = min(end, even + 7_000 * math.sin(even * math.tau / 86_400) * min(1, days / 30))
        post_id = str(_FIRST_ID + seed * 10**10 + number)
        starts_thread = not threads or chance.random() < 0.12
        if starts_thread:
            topics = {TOPICS[_skewed(chance, len(TOPICS))] for _ in range(chance.choice((0, 1, 1, 1, 2)))}
            threads.append((post_id, tuple(sorted(topics))))
            conversation, thread_topics = threads[-1]
        else:  # under a recent post, or under the one that everybody is talking about
            hot = len(threads) // 2000 * 2000 - 1
            index = max(hot, 0) if chance.random() < 0.15 else -1 - _skewed(chance, min(len(threads), 500))
            conversation, thread_topics = threads[index]
        is_bare = not starts_thread and chance.random() < 0.04
        post = Post(
            id=post_id,
            created_at=datetime.fromtimestamp(int(at), BEIJING),
            text="转发微博" if is_bare else _text(chance),
            kind="post" if starts_thread else "repost" if is_bare else "comment",
            topics=thread_topics,
            parent_id=None if starts_thread else conversation,
            conversation=conversation,
            voice=f"{chance.randrange(count // 3 + 1):016x}",
            source="invented",
            likes=_skewed(chance, 5000) if chance.random() < 0.3 else 0,
        )
        if is_bare:
            yield Record(post)
            continue
        drawn = {task: chance.choice(options) for task, options in predictions.items()}
        stance = drawn.pop(STANCE.name)
        if chance.random() >= 0.4:  # too short to have one
            del drawn[CATEGORY.name]
        analysis = Analysis(
            "invented",
            drawn,
            tuple(
                Stance(topic, stance.label, stance.scores, taught=True)
                for topic in thread_topics
                if topic in TARGETS
            ),
        )
        yield Record(post, analysis, at)


def open_store(place: str, prefix: str = "benchmark") -> Store:
    """A search server's URL, or the path of a SQLite file."""
    if place.startswith(("http://", "https://")):
        from tingchao.store.elastic import ElasticStore
        from tingchao.store.settings import ElasticsearchSettings

        return ElasticStore(ElasticsearchSettings(url=place, prefix=prefix))
    from tingchao.store.sqlite import SqliteStore

    return SqliteStore(Path(place))


def fill(store: Store, count: int, days: float = 30) -> None:
    for batch in in_chunks(invented_records(count, until=now() - timedelta(minutes=1), days=days), 2000):
        store.upsert(batch)
    store.refresh()


def _skewed(chance: random.Random, size: int) -> int:
    """Below `size`, and about as often under 10 as from 10 to 100."""
    return int((size + 1) ** chance.random()) - 1


def _text(chance: random.Random) -> str:
    clauses = (
        chance.choice(_OPENINGS) + chance.choice(SUBJECTS) + chance.choice(_REMARKS)
        for _ in range(chance.choice((1, 2, 2, 3, 4, 6)))
    )
    return "，".join(clauses) + "。"


def _predictions(task: Task, chance: random.Random) -> list[Prediction]:
    found = []
    for label in chance.choices(task.label_names, _SHARES[task.name], k=5000):
        weights = {name: chance.random() ** 3 + (name == label) for name in task.label_names}
        total = sum(weights.values())
        found.append(Prediction(label, {name: round(weight / total, 4) for name, weight in weights.items()}))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description="Fill a store with invented posts.")
    parser.add_argument("place", help="a SQLite file, or a search server's URL")
    parser.add_argument("--prefix", default="benchmark", help="of the indices on a search server")
    parser.add_argument("--posts", type=int, default=1_000_000)
    parser.add_argument("--days", type=float, default=30)
    options = parser.parse_args()
    with closing(open_store(options.place, options.prefix)) as store:
        fill(store, options.posts, options.days)


if __name__ == "__main__":
    main()
