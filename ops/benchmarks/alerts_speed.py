"""How long a live evaluation takes over many active groups, and a backtest over many stored posts."""

import argparse
import random
import time
from collections.abc import Callable
from contextlib import closing
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.corpus import fill, open_store
from tingchao.alerts.backtest import StoreBacktester
from tingchao.alerts.evaluator import Evaluator
from tingchao.alerts.settings import AlertSettings
from tingchao.cli.terminal import print_table
from tingchao.core.analysis import Analysis, Prediction
from tingchao.core.clock import now
from tingchao.core.filter import Filter
from tingchao.core.incident import list_incidents
from tingchao.core.post import Post
from tingchao.core.record import Record
from tingchao.core.rules import DEFAULT_RULES
from tingchao.core.store import Store
from tingchao.store.sqlite import SqliteStore

_POSTS_A_GROUP = 10
_GROUPS_A_PILE_ON = 500


def seconds_of(job: Callable[[], object]) -> str:
    began = time.perf_counter()
    job()
    return f"{time.perf_counter() - began:.2f} s"


def evaluation(store: Store, groups: int) -> list[tuple[str, str]]:
    """Every group has posts in the last 45 minutes, and all of them are read again."""
    rng, at = random.Random(0), now().replace(minute=45)
    records = []
    for group in range(groups):
        is_pile_on = group % _GROUPS_A_PILE_ON == 0
        for n in range(200 if is_pile_on else _POSTS_A_GROUP):
            post = Post(
                id=f"{group}-{n}",
                created_at=at - timedelta(minutes=rng.uniform(0, 45)),
                text="".join(map(chr, rng.choices(range(0x4E00, 0x5200), k=30))),
                topics=(f"话题{group}",) if group % 2 else (),
                conversation=None if group % 2 else str(group),
                voice=str(rng.random()),
            )
            label = "other" if rng.random() < (0.4 if is_pile_on else 0.04) else "none"
            records.append(Record(post, Analysis("", {"bullying": Prediction(label, {})})))
    store.upsert(records)
    evaluator = Evaluator(store, AlertSettings(), lambda *_: None, lambda: at)
    first, later = seconds_of(evaluator.evaluate), seconds_of(evaluator.evaluate)
    size = f"{groups:,} groups, {len(records):,} posts, {len(list_incidents(store.state))} incidents"
    return [(f"first evaluation: {size}", first), ("a later evaluation", later)]


def backtests(store: Store) -> list[tuple[str, str]]:
    backtester, rules = StoreBacktester(store), list(DEFAULT_RULES.values())
    sweep = [[rule.but(sigmas=sigmas) for rule in rules] for sigmas in (3, 4, 5, 6, 7)]
    return [
        (
            f"backtest: {store.count(Filter()):,} posts",
            seconds_of(lambda: backtester.backtest([rules], Filter())),
        ),
        ("the same, sweeping five thresholds", seconds_of(lambda: backtester.backtest(sweep, Filter()))),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--groups", type=int, default=10_000, help="0 skips the evaluation")
    parser.add_argument("--posts", type=int, default=1_000_000, help="0 skips the backtest")
    parser.add_argument("--store", help="backtest this filled store.db or search server instead")
    parser.add_argument("--prefix", default="tingchao", help="of the search server's indices")
    options = parser.parse_args()
    rows = []
    with TemporaryDirectory() as folder:
        if options.groups:
            with closing(SqliteStore(Path(folder, "live.db"))) as live:
                rows += evaluation(live, options.groups)
        if options.posts:
            with closing(open_store(options.store or f"{folder}/history.db", options.prefix)) as history:
                if not options.store:
                    fill(history, options.posts, 30)
                rows += backtests(history)
    print_table(("", "time"), rows)


if __name__ == "__main__":
    main()
