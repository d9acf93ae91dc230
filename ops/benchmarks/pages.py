"""How long pages take while posts are scored at full speed, and what viewers cost that scoring.

    python ops/benchmarks/pages.py /tmp/benchmark --posts 1000000
    python ops/benchmarks/pages.py /tmp/benchmark --search http://127.0.0.1:9200 --prefix million

An empty store is filled with invented posts first, and can be used again. One process scores and serves,
as in `tingchao run`. Each address is asked for once, and timed until the last byte of its HTML.
"""

import argparse
import multiprocessing
import socket
import statistics
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import count
from pathlib import Path

import httpx
import stamina
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.corpus import SUBJECTS, TOPICS, fill, invented_records
from tingchao.app.installation import Installation
from tingchao.app.serving import dashboard_until
from tingchao.app.settings import Settings
from tingchao.app.supervisor import supervise
from tingchao.cli.terminal import print_table
from tingchao.core.clock import now
from tingchao.core.filter import Filter
from tingchao.dashboard.page import url
from tingchao.store.settings import ElasticsearchSettings
from tingchao.stream.batching import in_batches

PLATFORM = "benchmark"  # of the posts that arrive meanwhile, which are deleted afterwards


def score_and_serve(settings: Settings, port: int) -> None:
    def score(stop: threading.Event) -> None:
        stock = [record.post for record in invented_records(20_000, seed=1)]
        posts = (
            replace(stock[n % len(stock)], id=str(n), platform=PLATFORM, created_at=now()) for n in count()
        )
        for _ in installation.step.process_all(in_batches(posts, settings.batch)):
            if stop.is_set():
                return

    with Installation(settings) as installation:
        supervise(
            installation,
            score,
            partial(dashboard_until, installation, announce=print, port=port),
            serve_metrics=False,
        )


def addresses(conversations: list[str]) -> dict[str, list[str]]:
    periods, day = ("1h", "24h", "7d", "30d", "all"), timedelta(days=1)
    return {
        "overview": [url("/", period=period) for period in periods],
        "overview, narrowed": [
            url("/", since=now() - 9 * day, until=now() - 2 * day),
            url("/", bullying="any", period="all"),
            url("/", category="finance", period="30d"),
            *(
                url("/", search=word, period=period)
                for word, period in zip(SUBJECTS, periods[1::3], strict=False)
            ),
        ],
        "topic": [
            url("/topic", topic=topic, period=period, moment=now() - day / 30)
            for topic, period in zip(TOPICS[:5] + TOPICS[50:55], periods[::-1] * 2, strict=True)
        ],
        "conversation": [url("/conversation", conversation=each, period="all") for each in conversations],
        "posts": [
            *(url("/posts", search=word, period="all") for word in ("医保", "食堂 排队", "雨", "查无此词")),
            url("/posts", order="likes", period="all"),
            url("/posts", bullying="gender", offset=5000, period="all"),
            url("/posts", stance="against", period="7d"),
        ],
        "the rest": [
            *(url("/topics", period=period) for period in ("24h", "all")),
            *("/review", "/review?queue=uncertain", "/incidents", "/rules", "/claims", "/data"),
        ],
    }


def seconds_for(client: httpx.Client, address: str) -> float:
    began = time.perf_counter()
    client.get(address).raise_for_status()
    return time.perf_counter() - began


def processed(client: httpx.Client) -> float:
    families = text_string_to_metric_families(client.get("/metrics").text)
    return next(family.samples[0].value for family in families if family.name == "tingchao_posts_processed")


def posts_a_second(client: httpx.Client, seconds: float) -> float:
    before, began = processed(client), time.perf_counter()
    time.sleep(seconds)
    return (processed(client) - before) / (time.perf_counter() - began)


@contextmanager
def viewers(client: httpx.Client, number: int) -> Iterator[None]:
    """Each refreshes the overview once a second, as its script does."""
    leave = threading.Event()

    def view(delay: float) -> None:
        while not leave.wait(delay):
            began = time.perf_counter()
            client.get("/", headers={"X-Refresh": "none"}).raise_for_status()
            delay = max(1 - (time.perf_counter() - began), 0.2)

    threads = [threading.Thread(target=view, args=(n / number,)) for n in range(number)]
    for thread in threads:
        thread.start()
    yield
    leave.set()
    for thread in threads:
        thread.join()


def measure(client: httpx.Client, number: int, seconds: float) -> None:
    for attempt in stamina.retry_context(on=httpx.ConnectError, attempts=None, timeout=60, wait_max=0.5):
        with attempt:
            first = seconds_for(client, "/")
    while not processed(client):
        time.sleep(0.5)
    largest = client.get("/api/v1/conversations?limit=400").json()[::100]
    times = {
        kind: [seconds_for(client, address) for address in group]
        for kind, group in addresses([conversation["name"] for conversation in largest]).items()
    }
    times["all"] = [seconds for group in times.values() for seconds in group]
    print_table(
        ("pages", "addresses", "median s", "slowest s"),
        (
            (kind, len(each), f"{statistics.median(each):.2f}", f"{max(each):.2f}")
            for kind, each in times.items()
        ),
    )
    print(f"95th percentile: {statistics.quantiles(times['all'], n=20, method='inclusive')[-1]:.2f} s")
    print(f"First page after starting: {first:.2f} s")

    alone, watched = [], []
    for _ in range(3):
        alone.append(posts_a_second(client, seconds))
        with viewers(client, number):
            watched.append(posts_a_second(client, seconds))
    before, after = statistics.mean(alone), statistics.mean(watched)
    print(f"Posts a second: {before:,.0f} alone, {after:,.0f} with {number} viewers", end=" ")
    print(f"({after / before - 1:+.0%})")


def main() -> None:
    parser = argparse.ArgumentParser(description="Time the dashboard's pages while posts are scored.")
    parser.add_argument("home", type=Path, help="a folder for the benchmark's own store")
    parser.add_argument("--search", help="a search server's URL, to use in place of SQLite")
    parser.add_argument("--prefix", default="benchmark", help="of the indices on the search server")
    parser.add_argument("--posts", type=int, default=1_000_000, help="to fill an empty store with")
    parser.add_argument("--viewers", type=int, default=20)
    parser.add_argument("--seconds", type=float, default=8, help="of each of six turns")
    options = parser.parse_args()
    search = ElasticsearchSettings(url=options.search, prefix=options.prefix)
    settings = Settings(home=options.home).model_copy(update={"elasticsearch": search})
    stamina.instrumentation.set_on_retry_hooks(())
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]

    with Installation(settings) as installation, httpx.Client(base_url=f"http://127.0.0.1:{port}") as client:
        client.timeout = httpx.Timeout(120)
        if not installation.store.count(Filter()):
            fill(installation.store, options.posts)
        print(f"{installation.store.count(Filter()):,} posts stored")
        server = multiprocessing.get_context("spawn").Process(target=score_and_serve, args=(settings, port))
        server.start()
        try:
            measure(client, options.viewers, options.seconds)
        finally:
            server.terminate()
            server.join()
            installation.store.refresh()
            installation.store.delete(Filter(platform=PLATFORM))


if __name__ == "__main__":
    main()
