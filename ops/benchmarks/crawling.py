"""How fast posts get from a watched folder, or a sender, into the embedded log. No model is loaded.

    python ops/benchmarks/crawling.py [--rows 100000] [--files 1000]

Sources on the network are bound by their rate limits, and are not timed.
"""

import argparse
import math
import os
import tempfile
import threading
import time
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import orjson

from tingchao.app.importing import accept_posts
from tingchao.app.installation import Installation
from tingchao.app.settings import Settings
from tingchao.ingest.sources.crawler import Crawler
from tingchao.ingest.sources.settings import FolderSettings

_REQUEST_ROWS = 1000


def rows(count: int, start: int = 0) -> list[dict[str, object]]:
    text = "#夜市搬迁# 别拿性别说事//@某人:摊主说先试三个月，明晚去新址转转"
    return [
        {"id": number, "created_at": "2026-03-14 02:05:09", "author": number % 5000, "text": text}
        for number in range(start + 1, start + count + 1)
    ]


def save(path: Path, count: int, start: int = 0) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as file:
        file.writelines(orjson.dumps(row) + b"\n" for row in rows(count, start))
    os.utime(path, (0, start))  # long ago, so that it counts as finished


def measure(installation: Installation, size: int, files: int) -> None:
    def timed(case: str, work: Callable[[], object]) -> None:
        before, started = installation.log.backlog(), time.perf_counter()
        work()
        seconds, posts = time.perf_counter() - started, installation.log.backlog() - before
        print(f"{case:34}{posts:10,}{seconds:9.2f}{posts / seconds:10,.0f}", flush=True)

    def poller(name: str) -> Callable[[], object]:
        settings = FolderSettings(kind="folder", name=name, path=installation.home / name)
        state, log, key = installation.store.state, installation.log, installation.voice_key
        return lambda: Crawler(settings, state, log, key, threading.Event()).poll(early_seconds=math.inf)

    print(f"{'case':34}{'posts':>10}{'seconds':>9}{'posts/s':>10}")
    save(installation.home / "large" / "posts.jsonl", size)
    timed("one large file", poller("large"))
    for number in range(files):
        save(installation.home / "many" / f"{number}.jsonl", 20, 20 * number)
    timed(f"{files:,} small files", poller("many"))
    timed("the same files, unchanged", poller("many"))
    save(installation.home / "many" / "0.jsonl", 20, 20 * files)
    timed("the same, 20 rows appended to one", poller("many"))
    unsent = iter(rows(size))
    requests = list(iter(lambda: list(islice(unsent, _REQUEST_ROWS)), []))
    timed(f"pushed, {_REQUEST_ROWS:,} at a time", lambda: [accept_posts(installation, r) for r in requests])
    timed("pushed, one at a time", lambda: [accept_posts(installation, [row]) for row in requests[0]])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--files", type=int, default=1000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        # Built without the environment, whose variables could name a real cluster.
        settings = Settings.model_construct(home=Path(home))
        with Installation(settings) as installation:
            measure(installation, arguments.rows, arguments.files)


if __name__ == "__main__":
    main()
