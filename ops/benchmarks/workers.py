"""Posts through the log and real workers into the store: embedded, or on the servers that are set.

    eval "$(ops/services up)"    # for Kafka and a search server
    python ops/benchmarks/workers.py [PART ...] [--posts N] [--texts FILE.jsonl]

plumbing   one worker whose analyzer does nothing, from the first append to the last acknowledgement
scaling    one worker, then two, each held to a core of its own (Kafka and Linux only)
latency    from append to visible in a search, at half of what one worker manages
burst      a worker's peak memory before and after ten times that load (Linux only)
"""

import argparse
import json
import multiprocessing
import os
import re
import statistics
import threading
import time
import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from tingchao.app.installation import Installation
from tingchao.app.jobs import analysis_jobs
from tingchao.app.settings import Settings
from tingchao.app.supervisor import supervise
from tingchao.cli.terminal import print_table
from tingchao.core.analysis import Analysis, Passage, Prediction
from tingchao.core.clock import now
from tingchao.core.filter import Filter
from tingchao.core.post import Post
from tingchao.core.tasks import BUILT_IN
from tingchao.store.elastic import ElasticStore

TICK_SECONDS = 0.05
LATENCY_SECONDS = 20
BURST_SECONDS = 10

Row = tuple[str, str]


class IdleAnalyzer:
    version = "idle"

    def analyze(self, passages: Sequence[Passage]) -> list[Analysis]:
        undecided = {
            name: Prediction(task.label_names[-1], dict.fromkeys(task.label_names, 0.25))
            for name, task in BUILT_IN.items()
            if not task.takes_target
        }
        return [Analysis(self.version, dict(undecided)) for _ in passages]


def work(settings: Settings, idle: bool, core: int | None) -> None:
    if core is not None:
        os.sched_setaffinity(0, {core})
        settings.model.threads = 1
    with Installation(settings) as installation:
        if idle:
            installation.analyzer = IdleAnalyzer()
        supervise(installation, *analysis_jobs(installation))


class Deployment:
    def __init__(self, installation: Installation, posts: Iterator[Post], worker_id: int | None) -> None:
        self._worker_status = Path(f"/proc/{worker_id}/status")
        self._log = installation.log
        self._store = installation.store
        self._posts = posts

    def rate(self, count: int) -> float:
        batch = list(islice(self._posts, count))
        started = time.monotonic()
        self._log.append(batch)
        while self._log.backlog():
            time.sleep(2 * TICK_SECONDS)
        return count / (time.monotonic() - started)

    def peak_megabytes(self) -> int:
        return int(re.findall(r"VmHWM:\s*(\d+)", self._worker_status.read_text())[0]) // 1024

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
def fresh_installation() -> Iterator[Installation]:
    """A home, topics and indices of its own, which are removed afterwards."""
    settings = Settings()
    settings.kafka.prefix = settings.elasticsearch.prefix = f"benchmark-{uuid.uuid4().hex[:8]}"
    with ExitStack() as opened:
        settings.home = Path(opened.enter_context(TemporaryDirectory()))
        installation = opened.enter_context(Installation(settings))
        if isinstance(store := installation.store, ElasticStore):
            store.setup()
            opened.callback(store.drop)
        if installation.uses_kafka:
            installation.kafka_log.topics.create_missing()
            opened.callback(installation.kafka_log.drop)
        yield installation


@contextmanager
def deployment(
    posts: Iterator[Post], cores: Sequence[int | None] = (None,), idle: bool = False
) -> Iterator[Deployment]:
    """With a warm worker for each core."""
    with fresh_installation() as installation:
        spawning = multiprocessing.get_context("spawn")
        workers = [spawning.Process(target=work, args=(installation.settings, idle, core)) for core in cores]
        for worker in workers:
            worker.start()
        try:
            while installation.uses_kafka and installation.kafka_log.topics.workers("live") < len(workers):
                if not all(worker.is_alive() for worker in workers):
                    raise SystemExit("A worker did not start.")
                time.sleep(0.5)
            running = Deployment(installation, posts, workers[0].pid)
            running.rate(5000)
            yield running
        finally:
            for worker in workers:
                worker.terminate()
                worker.join()


def plumbing(posts: Iterator[Post], count: int) -> Iterator[Row]:
    with deployment(posts, idle=True) as running:
        yield f"one worker, no model, {count:,} posts", f"{running.rate(count):,.0f} posts/s"


def scaling(posts: Iterator[Post], count: int) -> Iterator[Row]:
    for workers in (1, 2) if Settings().kafka.servers else ():
        with deployment(posts, sorted(os.sched_getaffinity(0))[:workers]) as running:
            yield f"{workers} worker(s), a core each, {count:,} posts", f"{running.rate(count):,.0f} posts/s"


def latency(posts: Iterator[Post], count: int) -> Iterator[Row]:
    with deployment(posts) as running:
        most = running.rate(count)
        yield f"one worker, all cores, {count:,} posts", f"{most:,.0f} posts/s"
        percentiles = statistics.quantiles(running.latencies(most / 2), n=100)
    yield "append to searchable at half of that", f"p50 {percentiles[49]:.2f} s, p99 {percentiles[98]:.2f} s"


def burst(posts: Iterator[Post], count: int) -> Iterator[Row]:
    with deployment(posts) as running:
        size = int(10 * running.rate(count // 4) / 2 * BURST_SECONDS)
        before, seconds = running.peak_megabytes(), size / running.rate(size)
        memory = f"peak {before} MB before, {running.peak_megabytes()} MB after"
    yield f"a burst of {size:,} posts", f"drained in {seconds:.0f} s, {memory}"


PARTS = {part.__name__: part for part in (plumbing, scaling, latency, burst)}


def endless_posts(source: Path) -> Iterator[Post]:
    """Each text is numbered, so that no cache of repeated texts can help."""
    rows = [json.loads(line) for line in source.read_text("utf-8").splitlines()]
    long_ago = now().replace(year=2020, month=1)
    for n, row in enumerate(cycle(rows)):
        yield Post(id=str(n), created_at=long_ago, text=f"{n} {row['text']}", topics=(f"话题{n % 50}",))


def main() -> None:
    demo = Path(__file__).parents[1] / "tingchao/demo/posts.jsonl"
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--posts", type=int, default=20_000)
    parser.add_argument("--texts", type=Path, default=demo, help='JSON Lines with a "text"')
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part called {min(unknown)}")
    posts = endless_posts(options.texts)
    print_table(
        ("", ""), [row for name in options.parts or PARTS for row in PARTS[name](posts, options.posts)]
    )


if __name__ == "__main__":
    main()
