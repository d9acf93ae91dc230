"""Every feature through each interface, at a small size, the usual one, and ten times that.

    python ops/benchmarks/breadth.py DATA [PART ...] [--usual N]

A command is timed as a whole process. Growth is the time at ten times the usual size over the time at
the usual size: above 10, the feature grows faster than its input. The `kafka` part needs servers to be set.
"""

import argparse
import json
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import cache, partial
from itertools import cycle, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import httpx
import stamina

from benchmarks import reading, workers
from benchmarks.alerts_flags import read_rows
from benchmarks.throughput import start, tingchao
from tingchao.alerts.evaluator import Evaluator
from tingchao.alerts.settings import AlertSettings
from tingchao.app.settings import Settings
from tingchao.cli.terminal import print_table, remark
from tingchao.core.filter import Filter
from tingchao.core.post import Post
from tingchao.models import classify
from tingchao.store.sqlite import SqliteStore

_WORD = "觉得"
_ROWS_A_REQUEST = 1000

rows_of = cache(read_rows)


class Timing(NamedTuple):
    feature: str
    size: int
    seconds: float


class Bench:
    """One size's scratch folder, and real texts that played no part in tuning for speed."""

    def __init__(self, data: Path, folder: Path, size: int) -> None:
        self.data, self.folder, self.size = data, folder, size

    def sample(self, name: str, count: int) -> list[dict[str, Any]]:
        return list(islice(cycle(rows_of(self.data / f"{name}.jsonl")), max(count, 1)))

    def texts(self, count: int, name: str = "sccd/train") -> list[str]:
        return [row["text"] for row in self.sample(name, count)]

    def posts(self, count: int, name: str = "sccd/train", layout: str = "native.jsonl") -> Path:
        reading.write(path := self.folder / layout, max(count, 1), self.texts(count, name))
        return path

    def json_lines(self, rows: Iterable[dict[str, Any]]) -> Path:
        (path := self.folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
        return path

    def watching(self, home: str, topics: Iterable[dict[str, Any]]) -> str:
        lines = (
            "[[topics]]\n" + "".join(f"{k} = {json.dumps(v, ensure_ascii=False)}\n" for k, v in topic.items())
            for topic in topics
        )
        (self.folder / home).mkdir()
        (self.folder / home / "tingchao.toml").write_text("".join(lines), "utf-8")
        return home

    def command(self, feature: str, size: int, *arguments: object, home: str = "home") -> Timing:
        return Timing(feature, max(size, 1), tingchao(self.folder / home, *arguments).seconds)


def timed(feature: str, size: int, job: Callable[[], object]) -> Timing:
    began = time.perf_counter()
    job()
    return Timing(feature, size, time.perf_counter() - began)


def posts(bench: Bench) -> Iterator[Timing]:
    size, command = bench.size, bench.command
    yield command("`import` comments", size, "import", bench.posts(size))
    for layout in ("native.jsonl.gz", "native.csv", "native.xlsx", "MediaCrawler.json"):
        yield command(f"`import` them again as {layout}", size, "import", bench.posts(size, layout=layout))
    for ending in ("jsonl", "csv", "xlsx"):
        yield command(f"`export` as {ending}", size, "export", "-o", f"export.{ending}")
    yield command("`export --search`", size, "export", "--search", _WORD)
    yield command("`status`", size, "status")
    yield command("`report`", size, "report", "-o", "report.html")
    yield command("`backtest`", size, "backtest")
    with closing(SqliteStore(bench.folder / "home/store.db")) as store:
        span = store.span(Filter())
        assert span
        evaluator = Evaluator(store, AlertSettings(), lambda *_: None, lambda: span.last)
        yield timed("Rules: a first evaluation", size, evaluator.evaluate)
    yield command("`replay` stored posts", size, "replay", "--run", "again")
    yield command("`topics add` over stored posts", size, "topics", "add", _WORD)


def routing(bench: Bench) -> Iterator[Timing]:
    count = bench.size // 20
    articles = bench.posts(count, "news_long/train")
    yield bench.command("`import` long articles", count, "import", articles, home="articles")
    words = dict.fromkeys(
        text[1:4] for text in bench.texts(20_000, "news_titles/train") if text[1:4].isalpha()
    )
    home = bench.watching("topics", ({"name": word} for word in islice(words, 2000)))
    yield bench.command(
        "`import`, 2,000 topics watched", bench.size, "import", bench.posts(bench.size), home=home
    )
    count = bench.size // 5
    targets = ("预制菜", "调休", "夜市搬迁")
    home = bench.watching(
        "targets", ({"name": t, "keywords": list("的了是我不，"), "target": t} for t in targets)
    )
    yield bench.command("`import`, 3 stance targets on most", count, "import", bench.posts(count), home=home)


def labelling(bench: Bench) -> Iterator[Timing]:
    texts = bench.texts(bench.size)
    yield bench.command("`classify`", bench.size, "classify", bench.json_lines({"text": t} for t in texts))
    classify(_WORD)
    yield timed("Python `classify`", bench.size, partial(classify, *texts))
    count = max(bench.size // 10, 40)
    labels = bench.json_lines(bench.sample("bullying_comments/dev", count))
    yield bench.command("`evaluate`", count, "evaluate", labels)
    yield bench.command("`train --quick`", count, "train", labels, "--quick", "-o", "quick")
    yield bench.command("`train`", count, "train", labels, "-o", "whole")


def claims(bench: Bench) -> Iterator[Timing]:
    count = bench.size // 2
    evidence = bench.json_lines(bench.sample("cfever/corpus", count))
    yield bench.command("`evidence add`", count, "evidence", "add", evidence, home="claims")
    count = bench.size // 100
    asked = bench.json_lines({"claim": row["claim"]} for row in bench.sample("cfever/train", count))
    yield bench.command("`check` against it", count, "check", asked, home="claims")


def http(bench: Bench) -> Iterator[Timing]:
    home, size = bench.folder / "served", bench.size
    token = tingchao(home, "users", "token", "analyst", "--role", "analyst").output.strip()
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    headers = {"Authorization": f"Bearer {token}"}
    with (
        start(home, "run", "--port", port) as server,
        httpx.Client(base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=300) as client,
    ):

        def ask(method: str, path: str, **options: Any) -> httpx.Response:
            return client.request(method, path, **options).raise_for_status()

        def push(rows: list[dict[str, Any]]) -> None:
            for first in range(0, size, _ROWS_A_REQUEST):
                ask("POST", "/api/v1/posts", json=rows[first : first + _ROWS_A_REQUEST])
            while ask("GET", "/api/v1/posts?limit=1").json()["total"] < size:
                time.sleep(0.1)

        try:
            stamina.retry(on=httpx.ConnectError, attempts=None, wait_max=0.2)(ask)("GET", "/")
            yield timed("HTTP: send posts, until stored", size, partial(push, read_rows(bench.posts(size))))
            table = bench.posts(size, layout="native.csv").read_bytes()
            upload = partial(ask, "POST", "/api/v1/uploads?name=posts.csv", content=table)
            yield timed("HTTP: upload them again", size, upload)
            for feature, path in (
                ("overview page", "/?period=all"),
                ("search page", f"/posts?period=all&search={_WORD}"),
                ("export as csv", "/api/v1/export?format=csv"),
                ("report", "/api/v1/report"),
            ):
                yield timed(f"HTTP: {feature}", size, partial(ask, "GET", path))
            backtest = partial(ask, "POST", "/api/v1/rules/bullying-spike/backtest", json={"sigmas": 4})
            yield timed("HTTP: backtest", size, backtest)
        finally:
            server.terminate()


def kafka(bench: Bench) -> Iterator[Timing]:
    if Settings().kafka.servers:
        stream: Iterator[Post] = workers.endless_posts(bench.data / "sccd/train.jsonl")
        with workers.deployment(stream) as running:
            yield timed("Kafka: append, until stored", bench.size, partial(running.rate, bench.size))


PARTS = {part.__name__: part for part in (posts, routing, labelling, claims, http, kafka)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--usual", type=int, default=2000, help="posts; other inputs are in proportion")
    options = parser.parse_args()
    if unknown := set(options.parts) - PARTS.keys():
        parser.error(f"there is no part called {min(unknown)}")
    stamina.instrumentation.set_on_retry_hooks(())

    def measured(name: str, size: int) -> list[Timing]:
        remark(f"{name}, {size:,}")
        with TemporaryDirectory() as folder:
            return list(PARTS[name](Bench(options.data.resolve(), Path(folder), size)))

    table = []
    for name in options.parts or PARTS:
        runs = [measured(name, size) for size in (options.usual // 20, options.usual, 10 * options.usual)]
        for small, usual, large in zip(*runs, strict=True):
            cells = (f"{timing.size:,} in {timing.seconds:.2f} s" for timing in (small, usual, large))
            table.append((usual.feature, *cells, f"{large.seconds / usual.seconds:.1f}"))
    print_table(("feature", "small", "usual", "ten times", "growth"), table)


if __name__ == "__main__":
    main()
