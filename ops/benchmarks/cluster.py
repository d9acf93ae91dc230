"""Posts through Kafka and real workers into the search server.

    eval "$(ops/services up)"
    python ops/benchmarks/cluster.py [plumbing] [scaling] [latency] [--posts N] [--texts FILE.jsonl]

plumbing   one worker whose analyzer does nothing, from the first append to the last commit
scaling    the shipped model: one worker, then two, each held to a core of its own (Linux)
latency    the shipped model: from append to visible in a search, at half of what one worker manages
"""

import argparse
import json
import multiprocessing
import os
import statistics
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path

from tingchao.cli.cluster import kafka_log, work_until
from tingchao.cli.roles import run_roles
from tingchao.cli.settings import Settings
from tingchao.cli.terminal import print_table
from tingchao.cli.wiring import Installation
from tingchao.core.analysis import LABELS, Analysis, Passage, Prediction, Task
from tingchao.core.clock import now
from tingchao.core.filter import Filter
from tingchao.core.post import Post
from tingchao.store.elastic import ElasticStore

PARTS = ("plumbing", "scaling", "latency")
TICK_SECONDS = 0.05
LATENCY_SECONDS = 20
MODEL_SHARE = 0.15  # of --posts, for the parts that run the model

Row = tuple[str, str]


class IdleAnalyzer:
    version = "idle"

    def analyze(self, passages: Sequence[Passage]) -> list[Analysis]:
        def undecided(task: Task) -> Prediction:
            return Prediction("none", dict.fromkeys(LABELS[task], 0.25))

        return [Analysis(self.version, undecided("bullying"), undecided("ethics")) for _ in passages]


def work(settings: Settings, idle: bool, core: int | None) -> None:
    if core is not None:
        os.sched_setaffinity(0, {core})
        settings.model.threads = 1
    with Installation(settings) as installation:
        if idle:
            installation.analyzer = IdleAnalyzer()
        run_roles(installation, partial(work_until, installation))


class Cluster:
    def __init__(self, installation: Installation, posts: Iterator[Post]) -> None:
        self._log = kafka_log(installation)
        self._store = installation.store
        self._posts = posts

    def rate(self, count: int) -> float:
        batch = list(islice(self._posts, count))
        started = time.monotonic()
        self._log.append(batch)
        while self._log.backlog():
            time.sleep(2 * TICK_SECONDS)
        return count / (time.monotonic() - started)

    def latencies(self, rate: float) -> list[float]:
        waiting: dict[str, Post] = {}

        def send() -> None:
            started, sent = time.monotonic(), 0
            while (elapsed := time.monotonic() - started) < LATENCY_SECONDS:
                due = [replace(p, created_at=now()) for p in islice(self._posts, int(elapsed * rate) - sent)]
                waiting.update({post.key: post for post in due})
                self._log.append(due)
                sent += len(due)
                time.sleep(TICK_SECONDS)

        sender = threading.Thread(target=send)
        sender.start()
        seconds: list[float] = []
        while sender.is_alive() or waiting:
            time.sleep(2 * TICK_SECONDS)
            oldest = min((post.created_at for post in list(waiting.values())), default=now())
            keys = [mark.key for mark in self._store.marks(Filter(since=oldest.replace(microsecond=0)))]
            seconds += [
                (now() - waiting.pop(key).created_at).total_seconds() for key in keys if key in waiting
            ]
        return seconds


@contextmanager
def cluster(posts: Iterator[Post], cores: Sequence[int | None], idle: bool = False) -> Iterator[Cluster]:
    """Fresh topics and indices, and a warm worker for each core."""
    settings = Settings()
    settings.kafka.prefix = settings.elasticsearch.prefix = f"benchmark-{uuid.uuid4().hex[:8]}"
    spawning = multiprocessing.get_context("spawn")
    workers = [spawning.Process(target=work, args=(settings, idle, core)) for core in cores]
    with Installation(settings) as installation:
        log, store = kafka_log(installation), installation.store
        if not isinstance(store, ElasticStore):
            raise SystemExit("Set TINGCHAO_ELASTICSEARCH__URL.")
        store.setup()
        log.topics.create_missing()
        for worker in workers:
            worker.start()
        try:
            while log.topics.workers("live") < len(workers):
                if not all(worker.is_alive() for worker in workers):
                    raise SystemExit("A worker did not start.")
                time.sleep(0.5)
            running = Cluster(installation, posts)
            running.rate(5000 if idle else 200)
            yield running
        finally:
            for worker in workers:
                worker.terminate()
                worker.join()
            log.drop()
            store.drop()


def plumbing(posts: Iterator[Post], count: int) -> Iterator[Row]:
    with cluster(posts, [None], idle=True) as running:
        yield f"one worker, no model, {count:,} posts", f"{running.rate(count):,.0f} posts/s"


def scaling(posts: Iterator[Post], count: int) -> Iterator[Row]:
    count = int(count * MODEL_SHARE)
    for workers in (1, 2):
        with cluster(posts, sorted(os.sched_getaffinity(0))[:workers]) as running:
            yield f"{workers} worker(s), a core each, {count:,} posts", f"{running.rate(count):,.0f} posts/s"


def latency(posts: Iterator[Post], count: int) -> Iterator[Row]:
    count = int(count * MODEL_SHARE)
    with cluster(posts, [None]) as running:
        most = running.rate(count)
        yield f"one worker, all cores, {count:,} posts", f"{most:,.0f} posts/s"
        percentiles = statistics.quantiles(running.latencies(most / 2), n=100)
    yield "append to searchable at half of that", f"p50 {percentiles[49]:.2f} s, p99 {percentiles[98]:.2f} s"


def endless_posts(source: Path) -> Iterator[Post]:
    """Each text is numbered, so that no cache of repeated texts can help."""
    rows = [json.loads(line) for line in source.read_text("utf-8").splitlines()]
    long_ago = now().replace(year=2020, month=1)
    for n, row in enumerate(cycle(rows)):
        yield Post(id=str(n), created_at=long_ago, text=f"{n} {row['text']}", topics=(f"话题{n % 50}",))


def main() -> None:
    demo = Path(__file__).parents[1] / "tingchao/cli/demo_posts.jsonl"
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--posts", type=int, default=20_000)
    parser.add_argument("--texts", type=Path, default=demo, help='JSON Lines with a "text"')
    options = parser.parse_args()
    parts = dict(zip(PARTS, (plumbing, scaling, latency), strict=True))
    if unknown := set(options.parts) - parts.keys():
        parser.error(f"there is no part called {min(unknown)}")
    posts = endless_posts(options.texts)
    print_table(
        ("", ""), [row for name in options.parts or PARTS for row in parts[name](posts, options.posts)]
    )


if __name__ == "__main__":
    main()
