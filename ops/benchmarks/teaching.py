"""How well and how fast `teach` learns, and what taught heads cost."""

import argparse
import json
import random
import statistics
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.throughput import tingchao
from tingchao.app.installation import Installation
from tingchao.app.settings import Settings
from tingchao.app.teaching.files import teach_label_from, teach_stance_from
from tingchao.core.analysis import Analyzer, Passage
from tingchao.core.clock import now
from tingchao.core.tasks import STANCE
from tingchao.core.text import own_words
from tingchao.ingest.cleaning import clean_text
from tingchao.models.training.metrics import macro_f1

Row = dict[str, Any]

_FEWEST_SCORED = 10  # comments left to score, for a target to count
_BATCH = 512
_FAVOR, _AGAINST, _NONE = range(3)


def read_rows(path: Path) -> list[Row]:
    """Cleaned, and without bare reposts."""
    rows = map(json.loads, path.read_bytes().splitlines())
    return [row | {"text": text} for row in rows if (text := own_words(clean_text(row["text"])))]


def write_rows(path: Path, rows: Iterable[Row]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


@contextmanager
def empty_installation() -> Iterator[Installation]:
    with (
        tempfile.TemporaryDirectory() as home,
        Installation(Settings.model_construct(home=Path(home))) as installation,
    ):
        yield installation


def stance(comments: Sequence[Row], examples: int, most_targets: int | None, seed: int) -> None:
    by_target = defaultdict(list)
    for row in comments:
        for target, label in row["stance"].items():
            by_target[row["thread"], target].append({"text": row["text"], "target": target, "label": label})
    groups = [rows for rows in by_target.values() if len(rows) >= examples + _FEWEST_SCORED][:most_targets]
    outcomes: dict[str, list[tuple[list[int], list[int]]]] = {"untaught": [], "taught": []}
    with empty_installation() as installation:
        for rows in groups:
            random.Random(seed).shuffle(rows)
            file = write_rows(installation.home / "rows.jsonl", rows[:examples])
            (lesson,) = teach_stance_from(installation.teacher, file, None)
            passages = [Passage(row["text"], (row["target"],)) for row in rows[examples:]]
            truth = [STANCE.label_names.index(row["label"]) for row in rows[examples:]]
            for name, analyzer in (("untaught", installation.model), ("taught", installation.analyzer)):
                found = [STANCE.label_names.index(one.stance[0].label) for one in analyzer.analyze(passages)]
                outcomes[name].append((truth, found))
            installation.teacher.forget(lesson.subject)  # two threads may have a target of the same name
    print(f"Stance: {len(groups)} targets, each taught from {examples} comments")
    for name, pairs in outcomes.items():
        right, given = (np.concatenate(side) for side in zip(*pairs, strict=True))
        sides_right = (right == given)[given != _NONE].mean()
        net_error = statistics.mean(abs(_net_share(one) - _net_share(other)) for one, other in pairs)
        print(
            f"  {name}: macro-F1 {macro_f1(right, given, 3):.3f} on {len(right):,} comments, "
            f"{sides_right:.0%} of stated sides right, net share off by {100 * net_error:.1f} points"
        )


def _net_share(labels: Sequence[int]) -> float:
    return (labels.count(_FAVOR) - labels.count(_AGAINST)) / len(labels)


def own_label(rows: Sequence[Row]) -> None:
    taught, scored = rows[:200], rows[200:1200]
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        usage = tingchao(home, "teach", "topic", write_rows(Path(scratch, "taught.jsonl"), taught))
        results = tingchao(home, "classify", write_rows(Path(scratch, "scored.jsonl"), scored)).output
    names = sorted({row["label"] for row in rows})
    found = [names.index(json.loads(line)["labels"]["topic"]["label"]) for line in results.splitlines()]
    score = macro_f1([names.index(row["label"]) for row in scored], found, len(names))
    print(
        f"Own label: macro-F1 {score:.3f} on {len(scored):,} rows, taught from 200 in {usage.seconds:.1f} s"
    )


def cost(rows: Sequence[Row], texts: Sequence[str]) -> None:
    with empty_installation() as installation:
        for number in range(10):
            file = write_rows(installation.home / "rows.jsonl", rows[200 * number : 200 * (number + 1)])
            teach_label_from(installation.teacher, f"topic {number}", file, ())
        passages = [Passage(text) for text in texts]
        batches = [passages[start : start + _BATCH] for start in range(0, len(passages), _BATCH)]
        # By turns, and the best of three, so that other work on the machine falls on both alike.
        times = [
            [[_seconds(one, batch) for one in (installation.model, installation.analyzer)] for _ in range(3)]
            for batch in batches
        ]
    plain, taught = len(texts) / np.min(times, axis=1).sum(0)
    print(f"Ten labels: {taught:,.0f} posts/s against {plain:,.0f}, a cost of {1 - taught / plain:.1%}")


def _seconds(analyzer: Analyzer, passages: Sequence[Passage]) -> float:
    started = time.perf_counter()
    analyzer.analyze(passages)
    return time.perf_counter() - started


def applying(rows: Sequence[Row], texts: Sequence[str], count: int) -> None:
    start = now() - timedelta(seconds=count)
    posts = (
        {"id": n, "created_at": str(start + timedelta(seconds=n)), "text": f"{texts[n % len(texts)]} {n}"}
        for n in range(count)
    )
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch, "home")
        imported = tingchao(home, "import", write_rows(Path(scratch, "posts.jsonl"), posts))
        taught = tingchao(home, "teach", "topic", write_rows(Path(scratch, "taught.jsonl"), rows[:200]))
    print(f"{count:,} stored posts: import took {imported.seconds:.1f} s, and teach {taught.seconds:.1f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds threads/ and cold/")
    parser.add_argument(
        "--split", choices=["test", "dev", "train"], default="test", help="never tune on test"
    )
    parser.add_argument("--parts", nargs="+", choices=["stance", "label", "cost", "apply"])
    parser.add_argument("--examples", type=int, default=60, help="for each stance target")
    parser.add_argument("--targets", type=int, help="at most this many")
    parser.add_argument("--posts", type=int, default=100_000, help="stored, for the part `apply`")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()

    comments = read_rows(options.data / "threads" / f"{options.split}.jsonl")
    cold = read_rows(options.data / "cold" / f"{options.split}.jsonl")
    rows = [{"text": row["text"], "label": row["topic"]} for row in cold]
    random.Random(options.seed).shuffle(rows)
    texts = [row["text"] for row in comments]
    parts = {
        "stance": lambda: stance(comments, options.examples, options.targets, options.seed),
        "label": lambda: own_label(rows),
        "cost": lambda: cost(rows, texts),
        "apply": lambda: applying(rows, texts, options.posts),
    }
    for name in options.parts or parts:
        parts[name]()


if __name__ == "__main__":
    main()
