"""Compares two runs: their labels, and the incidents that only one of them has."""

from collections import Counter
from collections.abc import Iterable
from heapq import merge
from itertools import pairwise
from typing import Any

from tingchao.core.filter import Filter
from tingchao.core.incident import list_incidents
from tingchao.core.runs import require_run
from tingchao.core.spreadsheet import column_name
from tingchao.core.store import Store, Tally
from tingchao.core.tasks import BULLYING, Task, tasks_in_force


def compare_runs(store: Store, one: str, other: str) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """The figures of each run, and those of the posts that both hold."""
    store.refresh()
    for name in (one, other):
        require_run(store.state, name)
    ones, others = [[i for i in list_incidents(store.state, name) if i.would_page] for name in (one, other)]
    tallies = {name: next(iter(store.tally(Filter(run=name))), Tally()) for name in (one, other)}
    tasks = [task for task in tasks_in_force(store.state).values() if not task.takes_target]
    sides: list[dict[str, Any]] = [
        {
            "name": name,
            **_labels(tallies[name], tasks),
            "incidents": len(own),
            "only_here": [incident.summary() for incident in own if not any(map(incident.overlaps, theirs))],
        }
        for name, own, theirs in ((one, ones, others), (other, others, ones))
    ]
    return sides, _agreement(store, one, other)


def _labels(tally: Tally, tasks: Iterable[Task]) -> dict[str, int]:
    return {
        "posts": tally.posts,
        "scored": tally.scored,
        **{
            column_name(task.name, label): tally.of(task.name)[label]
            for task in tasks
            for label in task.label_names
        },
    }


def _agreement(store: Store, one: str, other: str) -> dict[str, Any]:
    # Both come by time and key, so the two copies of a post end up side by side.
    marks = merge(
        *(store.marks(Filter(run=run)) for run in (one, other)), key=lambda mark: (mark.at, mark.key)
    )
    shared, differing = 0, Counter[str]()
    for first, second in pairwise(marks):
        if first.key == second.key:
            shared += 1
            differing.update({task for task, _ in first.labels.items() ^ second.labels.items()})
    return {
        "shared_posts": shared,
        "relabelled": differing[BULLYING.name],
        "relabelled_by_task": dict(sorted(differing.items())),
    }
