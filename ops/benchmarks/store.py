"""How fast a store writes, and how long the queries of a dashboard page take while it does.

    python ops/benchmarks/store.py --posts 1000000
    python ops/benchmarks/store.py --posts 1000000 --place http://127.0.0.1:9200

An empty store is filled first. One that holds posts is queried as it is.
"""

import argparse
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from datetime import timedelta
from multiprocessing.synchronize import Event
from pathlib import Path
from typing import get_args

from benchmarks.corpus import TOPICS, invented_records, open_store
from tingchao.core.filter import Filter
from tingchao.core.store import Order, Store
from tingchao.store.elastic import ElasticStore
from tingchao.store.facts import in_chunks

BATCH = 500
INGESTED_BY = "benchmark"  # the platform of the posts that arrive during the queries


def write(store: Store, count: int) -> None:
    """As the batch step does: read a batch's keys, then write it."""
    wall = cpu = 0.0
    for batch in in_chunks(invented_records(count), BATCH):
        started, used = time.perf_counter(), time.process_time()
        store.get([record.post.key for record in batch])
        store.upsert(batch)
        wall, cpu = wall + time.perf_counter() - started, cpu + time.process_time() - used
    store.refresh()
    print(
        f"get + upsert: {count / wall:,.0f} posts/s, {cpu / count * 1e6:.0f} µs of this process's CPU a post"
    )


def ingest(place: str, prefix: str, rate: int, started: Event, stop: Event) -> None:
    with closing(open_store(place, prefix)) as store:
        due = time.monotonic()
        for batch in in_chunks(invented_records(10**7, days=0.01, seed=1), max(1, rate // 5)):
            for record in batch:
                record.post.platform = INGESTED_BY
            store.upsert(batch)
            started.set()
            due += len(batch) / rate
            if stop.wait(max(0.0, due - time.monotonic())):
                return


def overview(store: Store, where: Filter) -> None:
    """What a page needs, one query after another."""
    store.count(where)
    span = store.span(where)
    every = timedelta(minutes=max(1, (span.last - span.first) // timedelta(minutes=120) if span else 1))
    store.tally(where)
    store.tally(where, every=every)
    store.tally(where, by="topic", top=20)
    store.tally(where, by="conversation", top=20)
    store.tally(where, by="target", top=10)
    store.page(where)


def seconds(action: Callable[..., object], *arguments: object, **options: object) -> float:
    started = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - started


def read(store: Store, rounds: int) -> None:
    first_page = seconds(overview, store, Filter())
    span = store.span(Filter())
    assert span
    filters = {
        "everything": Filter(),
        "the last day": Filter(since=span.last - timedelta(days=1)),
        "largest topic": Filter(topic=TOPICS[0]),
        "largest conversation": Filter(conversation=store.tally(Filter(), by="conversation", top=1)[0].group),
        "abusive": Filter().but(bullying="any"),
        "against a target": Filter(target=TOPICS[0], stance=("against",)),
        "a common character": Filter(search="了"),
        "a two-character word": Filter(search="夜市"),
        "two words": Filter(search="官方消息 ok"),
        "an absent word": Filter(search="火星"),
    }
    print(f"the first page after opening: {first_page:.2f} s\n{'a page of 8 queries, ms':<28} first median")
    for name, where in filters.items():
        times = [seconds(overview, store, where) for _ in range(rounds)]
        print(f"{name:<28}{times[0] * 1000:6.0f}{statistics.median(times) * 1000:7.0f}")
    for order in get_args(Order):
        times = [seconds(store.page, Filter(), order=order, offset=500) for _ in range(rounds)]
        print(f"{'50 posts, ' + order:<28}{times[0] * 1000:6.0f}{statistics.median(times) * 1000:7.0f}")


def scan(store: Store) -> None:
    span = store.span(Filter())
    assert span
    where = Filter(since=span.first, until=span.first + (span.last - span.first) / 5)
    for reader in (store.marks, store.scan):
        started = time.perf_counter()
        count = sum(1 for _ in reader(where))
        print(f"{reader.__name__}: {count / (time.perf_counter() - started):,.0f} posts/s")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time a store's writes and queries.")
    parser.add_argument("--posts", type=int, default=200_000)
    parser.add_argument("--place", help="a search server's URL, or a SQLite file (default: a temporary one)")
    parser.add_argument("--prefix", default="store-benchmark", help="of the indices on a search server")
    parser.add_argument("--keep", action="store_true", help="keep the indices, to query them again")
    parser.add_argument("--rate", type=int, default=1000, help="posts/s written during the queries")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    with ExitStack() as stack:
        place = options.place or f"{stack.enter_context(tempfile.TemporaryDirectory())}/store.db"
        with closing(open_store(place, options.prefix)) as store:
            if is_new := not store.count(Filter()):
                write(store, options.posts)
        if is_new and Path(place).is_file():
            print(f"on disk: {Path(place).stat().st_size / options.posts:,.0f} bytes a post")
        store = stack.enter_context(closing(open_store(place, options.prefix)))
        if is_new and not options.keep and isinstance(store, ElasticStore):
            stack.callback(store.drop)
        processes = multiprocessing.get_context("spawn")
        started, stop = processes.Event(), processes.Event()
        writer = processes.Process(target=ingest, args=(place, options.prefix, options.rate, started, stop))
        writer.start()
        try:
            assert started.wait(60), "the writer did not start"
            read(store, options.rounds)
        finally:
            stop.set()
            writer.join()
            store.delete(Filter(platform=INGESTED_BY))
        scan(store)


if __name__ == "__main__":
    main()
