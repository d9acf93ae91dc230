"""Exact counts by group, time and label. Composite aggregations are paged, so no result is too large."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Final, NamedTuple

from tingchao.core.analysis import LABELS
from tingchao.core.clock import BEIJING
from tingchao.core.store import Grouping, Tally
from tingchao.store.elastic.client import Client, Json

GROUP_FIELDS: Final = {"topic": "topics", "conversation": "conversation", "target": "targets"}

_CELLS_A_PAGE = 20_000


class Cell(NamedTuple):
    """The posts of one group and time bucket that have the same labels."""

    group: str | None
    start: datetime | None
    labels: dict[str, str]  # by task
    posts: int


def largest_groups(client: Client, index: str, matching: Json, by: Grouping, top: int) -> list[str]:
    # Each shard nominates far more groups than are wanted. Their sizes are then counted afresh.
    terms = {"field": GROUP_FIELDS[by], "size": max(top, 1), "shard_size": 10 * top + 1000}
    answer = client.search(index, {"size": 0, "query": matching, "aggs": {"top": {"terms": terms}}})
    return [bucket["key"] for bucket in answer["aggregations"]["top"]["buckets"]][:top]


def cells(
    client: Client, index: str, matching: Json, by: Grouping | None, every: timedelta | None
) -> Iterator[Cell]:
    time = {"start": _histogram(every)} if every else {}
    if by == "target":
        for label in LABELS["stance"]:
            for key, posts in _buckets(client, index, matching, {"group": _terms(f"stance.{label}"), **time}):
                yield Cell(key["group"], _start(key), {"stance": label}, posts)
        return
    group = {"group": _terms(GROUP_FIELDS[by])} if by else {}
    for key, posts in _buckets(
        client, index, matching, {**group, **time, "labels": _terms("internal.labels")}
    ):
        labels = zip(("bullying", "ethics", "category"), key["labels"].split(","), strict=True)
        yield Cell(key.get("group"), _start(key), {task: label for task, label in labels if label}, posts)


def summed(found: Iterator[Cell]) -> list[Tally]:
    tallies: dict[tuple[str | None, datetime | None], Tally] = {}
    sizes: Counter[str | None] = Counter()
    for group, start, labels, posts in found:
        tally = tallies.get((group, start)) or tallies.setdefault((group, start), Tally(group, start))
        tally.posts += posts
        sizes[group] += posts
        for task, label in labels.items():
            getattr(tally, task)[label] += posts
    return sorted(tallies.values(), key=lambda tally: (-sizes[tally.group], tally.group, tally.start))


def _buckets(client: Client, index: str, matching: Json, axes: Json) -> Iterator[tuple[Json, int]]:
    composite = {"size": _CELLS_A_PAGE, "sources": [{name: axis} for name, axis in axes.items()]}
    while True:
        body = {"size": 0, "query": matching, "aggs": {"cells": {"composite": composite}}}
        page = client.search(index, body)["aggregations"]["cells"]
        yield from ((bucket["key"], bucket["doc_count"]) for bucket in page["buckets"])
        if len(page["buckets"]) < _CELLS_A_PAGE:
            return
        composite["after"] = page["after_key"]


def _terms(field: str) -> Json:
    return {"terms": {"field": field}}


def _histogram(every: timedelta) -> Json:
    minutes = every // timedelta(minutes=1)
    return {"date_histogram": {"field": "created_at", "fixed_interval": f"{minutes}m", "time_zone": "+08:00"}}


def _start(key: Json) -> datetime | None:
    return datetime.fromtimestamp(key["start"] // 1000, BEIJING) if "start" in key else None
