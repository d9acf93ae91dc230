"""Retrieval time in a large library, and what a saturated claims lane costs the live stream."""

import argparse
import json
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from statistics import fmean, quantiles
from tempfile import TemporaryDirectory

from tingchao.app.installation import Installation
from tingchao.app.settings import Settings
from tingchao.cli.terminal import print_table
from tingchao.core.claims import Evidence, Library, verdicts
from tingchao.core.clock import now
from tingchao.core.post import Post
from tingchao.models.factcheck.checker import Judge
from tingchao.models.factcheck.index import Index
from tingchao.models.factcheck.settings import ClaimSettings
from tingchao.models.factcheck.wording import sentences, simplify, statements
from tingchao.stream.batching import CLAIM_LIMITS, in_batches
from tingchao.stream.embedded import drain


def rows(path: Path) -> Iterator[dict[str, str]]:
    return map(json.loads, path.read_text("utf-8").splitlines())


def large_library(data: Path, size: int) -> Iterator[Evidence]:
    """Real sentences: an encyclopedia's, and then those of news articles."""
    articles = (
        {"id": f"news-{number}", "text": row["text"]}
        for number, row in enumerate(rows(data / "news_long" / "train.jsonl"))
    )
    titles = (
        {"id": f"title-{n}", "text": r["text"]}
        for n, r in enumerate(rows(data / "news_titles" / "train.jsonl"))
    )
    for source in (rows(data / "cfever" / "corpus.jsonl"), articles, titles):
        for document in map(Evidence.model_validate, source):
            if size > 0:
                size -= len(sentences(document.text))
                yield document


def retrieval(data: Path, size: int) -> Iterator[tuple[str, str]]:
    documents = list(large_library(data, size))
    started = time.perf_counter()
    index = Index(documents)
    yield f"indexing {len(index.sentences):,} sentences", f"{time.perf_counter() - started:.1f} s"

    selector = Judge(ClaimSettings()).networks.selector
    times = []
    for row in rows(data / "cfever" / "dev.jsonl"):
        started = time.perf_counter()
        if candidates := index.candidates(claim := simplify(row["claim"])):
            selector.rank(claim, index, candidates)
        times.append(1000 * (time.perf_counter() - started))
    yield (
        "documents and sentences, a claim",
        f"{fmean(times):.1f} ms, p99 {quantiles(times, n=100)[-1]:.1f} ms",
    )

    texts = [row["text"] for row in rows(data / "everyday" / "train.jsonl")]
    started = time.perf_counter()
    passed = fmean(any(index.resemblance(found.claim) for found in statements(text)) for text in texts)
    yield (
        "the gate, a post",
        f"{1e6 * (time.perf_counter() - started) / len(texts):.0f} µs, passes {passed:.1%}",
    )


@contextmanager
def saturated(installation: Installation, data: Path) -> Iterator[None]:
    """Keeps the lane at work on distinct claims, which no remembered finding answers."""
    Library(installation.store.state).add(
        map(Evidence.model_validate, rows(data / "cfever" / "corpus.jsonl"))
    )
    claims = islice(rows(data / "cfever" / "train.jsonl"), 1500)
    installation.step.process(
        [Post(id=f"claim-{n}", created_at=now(), text=r["claim"]) for n, r in enumerate(claims)]
    )
    stop = threading.Event()
    lane = (installation.embedded_log, "claims", installation.claim_step, CLAIM_LIMITS, stop)
    (worker := threading.Thread(target=drain, args=lane)).start()
    try:
        while worker.is_alive() and not verdicts(installation.store.state).all():
            time.sleep(0.2)
        yield
        if not (worker.is_alive() and installation.log.backlog("claims")):
            raise SystemExit("The lane did not stay saturated.")
    finally:
        stop.set()
        worker.join()


def live_rate(installation: Installation, texts: list[str], name: str) -> float:
    posts = [Post(id=f"{name}-{number}", created_at=now(), text=text) for number, text in enumerate(texts)]
    started = time.perf_counter()
    done = sum(
        outcome.posts
        for outcome in installation.step.process_all(in_batches(posts, installation.settings.batch))
    )
    return done / (time.perf_counter() - started)


def throughput(data: Path, size: int) -> Iterator[tuple[str, str]]:
    texts = [row["text"] for path in sorted((data / "traffic").glob("*.jsonl")) for row in rows(path)][:size]
    with (
        TemporaryDirectory() as home,
        Installation(Settings.model_construct(home=Path(home))) as installation,
    ):
        live_rate(installation, [text[::-1] for text in texts[:500]], "warm")
        alone = live_rate(installation, texts, "alone")
    with (
        TemporaryDirectory() as home,
        Installation(Settings.model_construct(home=Path(home))) as installation,
        saturated(installation, data),
    ):
        beside = live_rate(installation, texts, "beside")
    yield "live posts, empty library", f"{alone:,.0f} a second"
    yield "live posts, saturated lane", f"{beside:,.0f} a second ({beside / alone:.0%})"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="holds cfever, news_long, news_titles, everyday and traffic")
    parser.add_argument("--sentences", type=int, default=100_000, help="0 leaves retrieval out")
    parser.add_argument("--posts", type=int, default=10_000, help="0 leaves throughput out")
    options = parser.parse_args()
    table = list(retrieval(options.data, options.sentences)) if options.sentences else []
    print_table(("", ""), table + (list(throughput(options.data, options.posts)) if options.posts else []))
