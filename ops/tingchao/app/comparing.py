"""Compares two runs: their labels, and the incidents that only one of them has."""

from collections import Counter
from heapq import merge
from itertools import pairwise
from typing import Any

from tingchao.core.analysis import ABUSIVE
from tingchao.core.filter import Filter
from tingchao.core.incident import list_incidents
from tingchao.core.runs import require_run
from tingchao.core.store import Store, Tally


def compare_runs(store: Store, one: str, other: str) -> tuple[list[dict[str, Any]], Counter[str]]:
    """The figures of each run, and those of the posts that both hold."""
    store.refresh()
    for name in (one, other):
        require_run(store.state, name)
    ones, others = [[i for i in list_incidents(store.state, name) if i.would_page] for name in (one, other)]
    sides: list[dict[str, Any]] = [
        {
            "name": name,
            **_labels(store, name),
            "incidents": len(own),
            "only_here": [incident.summary() for incident in own if not any(map(incident.overlaps, theirs))],
        }
        for name, own, theirs in ((one, ones, others), (other, others, ones))
    ]
    return sides, _agreement(store, one, other)


def _labels(store: Store, run: str) -> dict[str, int]:
    tally = next(iter(store.tally(Filter(run=run))), Tally())
    return {
        "posts": tally.posts,
        "scored": tally.scored,
        **{f"bullying_{label}": tally.of("bullying")[label] for label in ABUSIVE},
        **{f"ethics_{label}": tally.of("ethics")[label] for label in ("moral", "immoral", "illegal")},
    }


def _agreement(store: Store, one: str, other: str) -> Counter[str]:
    # Both come by time and key, so the two copies of a post end up side by side.
    marks = merge(
        *(store.marks(Filter(run=run)) for run in (one, other)), key=lambda mark: (mark.at, mark.key)
    )
    counts = Counter(shared_posts=0, relabelled=0)
    for first, second in pairwise(marks):
        if first.key == second.key:
            counts["shared_posts"] += 1
            counts["relabelled"] += first.labels.get("bullying") != second.labels.get("bullying")
    return counts
