"""Exact counts by group, time and label. Composite aggregations are paged, so no result is too large."""

from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import cache

from tingchao.core.clock import BEIJING
from tingchao.core.filter import read_labels
from tingchao.core.store import Grouping, Tally
from tingchao.core.tasks import STANCE
from tingchao.store.elastic.client import Client, Json
from tingchao.store.elastic.documents import EVERY_POST

_CELLS_A_PAGE = 20_000


class Counting:
    """The tallies of the posts that match one query."""

    def __init__(self, client: Client, index: str, matching: Json, every: timedelta | None) -> None:
        self._client = client
        self._index = index
        self._matching = matching
        self._time = {"start": _histogram(every)} if every else {}
        self._tallies: dict[tuple[str | None, datetime | None], Tally] = {}

    def starts(self) -> list[datetime]:
        """Of the time buckets that have posts."""
        return [tally.start for tally, _, _ in self._cells({}) if tally.start]

    def labels(self, field: str | None) -> Iterable[Tally]:
        group = {"group": _terms(field)} if field else {}
        read = cache(lambda spelled: next(read_labels(spelled)))
        for tally, key, posts in self._cells({**group, "label": _terms("internal.labels")}):
            if key["label"] == EVERY_POST:
                tally.posts = posts
            else:
                task, label = read(key["label"])
                tally.labels.setdefault(task, Counter())[label] = posts
        return self._tallies.values()

    def stances(self, only_taught: bool) -> Iterable[Tally]:
        for label in STANCE.label_names:
            taught = list(self._cells({"group": _terms(f"taught_stance.{label}")}))
            for tally, _, posts in taught:
                tally.taught_stance[label] = posts
            for tally, _, posts in (
                taught if only_taught else self._cells({"group": _terms(f"stance.{label}")})
            ):
                tally.stance[label] = posts
                tally.posts += posts
        return self._tallies.values()

    def _cells(self, axes: Json) -> Iterator[tuple[Tally, Json, int]]:
        for key, posts in _buckets(self._client, self._index, self._matching, self._time | axes):
            place = key.get("group"), _start(key)
            yield self._tallies.get(place) or self._tallies.setdefault(place, Tally(*place)), key, posts


def group_field(by: Grouping, only_taught: bool) -> str:
    targets = "taught_targets" if only_taught else "targets"
    return {"topic": "topics", "target": targets}.get(by, by)


def largest_groups(client: Client, index: str, matching: Json, field: str, top: int) -> list[str]:
    # Each shard nominates far more groups than are wanted. Their sizes are then counted afresh.
    terms = {"field": field, "size": max(top, 1), "shard_size": 10 * top + 1000}
    answer = client.search(index, {"size": 0, "query": matching, "aggs": {"top": {"terms": terms}}})
    return [bucket["key"] for bucket in answer["aggregations"]["top"]["buckets"]][:top]


def largest_first(tallies: list[Tally]) -> list[Tally]:
    sizes: Counter[str | None] = Counter()
    for tally in tallies:
        sizes[tally.group] += tally.posts
    return sorted(tallies, key=lambda tally: (-sizes[tally.group], tally.group, tally.start))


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
