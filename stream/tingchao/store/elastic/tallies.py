"""Exact counts by group, time and label, from aggregations."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Any, Final

from tingchao.core.analysis import LABELS
from tingchao.core.clock import BEIJING
from tingchao.core.filter import Filter
from tingchao.core.store import Grouping, Tally
from tingchao.store.elastic.client import Client, Json
from tingchao.store.elastic.queries import query

_GROUP_FIELDS: Final = {"topic": "topics", "conversation": "conversation", "target": "targets"}
_PAGE: Final = 20_000


def tallies(
    client: Client, index: str, where: Filter, by: Grouping | None, every: timedelta | None, top: int | None
) -> list[Tally]:
    if every and every < timedelta(days=1):
        where = where.model_copy(update={"timed": True})
    matching = query(where)
    kept = None
    if by and top is not None:
        terms = {"field": _GROUP_FIELDS[by], "size": top, "shard_size": 10 * top + 1000}
        answer = client.search(index, {"size": 0, "query": matching, "aggs": {"top": {"terms": terms}}})
        kept = {bucket["key"] for bucket in answer["aggregations"]["top"]["buckets"]}
        matching = query(where, {"terms": {_GROUP_FIELDS[by]: sorted(kept)}})
    time = {"start": histogram(every)} if every else {}
    found: dict[tuple[str | None, int | None], Tally] = {}
    sizes: Counter[str | None] = Counter()

    def add(key: Json, count: int) -> Tally:
        group, start = key.get("group"), key.get("start")
        if (group, start) not in found:
            found[group, start] = Tally(group, None if start is None else moment_of(start))
        found[group, start].posts += count
        sizes[group] += count
        return found[group, start]

    if by == "target":
        for label in LABELS["stance"]:
            for key, count in cells(
                client, index, matching, {"group": {"terms": {"field": f"stance.{label}"}}, **time}
            ):
                if kept is None or key["group"] in kept:
                    add(key, count).stance[label] += count
    else:
        group = {"group": {"terms": {"field": _GROUP_FIELDS[by]}}} if by else {}
        for key, count in cells(
            client, index, matching, {**group, **time, "labels": {"terms": {"field": "internal.labels"}}}
        ):
            if kept is None or key["group"] in kept:
                tally = add(key, count)
                for counter, label in zip(
                    (tally.bullying, tally.ethics, tally.category), key["labels"].split(","), strict=True
                ):
                    if label:
                        counter[label] += count
    return sorted(found.values(), key=lambda tally: (-sizes[tally.group], tally.group, tally.start))


def histogram(every: timedelta) -> Json:
    minutes = every // timedelta(minutes=1)
    return {"date_histogram": {"field": "created_at", "fixed_interval": f"{minutes}m", "time_zone": "+08:00"}}


def moment_of(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds // 1000, BEIJING)


def cells(client: Client, index: str, matching: Json, axes: dict[str, Json]) -> Iterator[tuple[Json, int]]:
    composite: dict[str, Any] = {"size": _PAGE, "sources": [{name: axis} for name, axis in axes.items()]}
    while True:
        body = {"size": 0, "query": matching, "aggs": {"cells": {"composite": composite}}}
        page = client.search(index, body)["aggregations"]["cells"]
        yield from ((bucket["key"], bucket["doc_count"]) for bucket in page["buckets"])
        if len(page["buckets"]) < _PAGE:
            return
        composite["after"] = page["after_key"]
