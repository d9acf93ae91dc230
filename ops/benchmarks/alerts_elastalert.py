"""Runs ElastAlert 2's own rule classes over a grid of settings, for alerts_pileons.py.

ElastAlert needs an older Elasticsearch client than tingchao, so this runs in an environment of its own.
It reads `[[time, group, is_flagged], …]` in time order, and writes `{settings: [[time, group], …]}`.
It stands in for the search server: each minute it hands a rule what the rule's query would return.
"""

import json
import sys
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from itertools import product
from typing import Any

from elastalert.ruletypes import PercentageMatchRule, SpikeRule

_REALERT_SECONDS = 2 * 3600  # on event time, which ElastAlert itself cannot do for past data
_LEAST_PERCENTAGE = 12

Event = tuple[float, str, bool]
Page = tuple[float, str]


def spike_pages(events: list[Event], minutes: int, height: float, floor: int) -> Iterator[Page]:
    rule = SpikeRule(
        {
            "timeframe": timedelta(minutes=minutes),
            "spike_height": height,
            "spike_type": "up",
            "threshold_cur": floor,
            "query_key": "group",
            "alert_on_new_data": True,
            "timestamp_field": "@timestamp",
        }
    )
    hits: dict[int, list[dict[str, Any]]] = defaultdict(list)
    for at, group, is_flagged in events:
        if is_flagged:
            hits[_next_minute(at)].append({"@timestamp": datetime.fromtimestamp(at, UTC), "group": group})
    for minute in range(min(hits), max(hits) + 60, 60):
        rule.add_data(hits[minute])
        rule.garbage_collect(datetime.fromtimestamp(minute, UTC))
        yield from ((minute, match["group"]) for match in rule.matches)
        rule.matches.clear()


def aggregations(events: list[Event], minutes: int) -> list[tuple[int, str, int, int]]:
    """Flagged and other posts in the window before each minute, where any setting of the grid could match."""
    times: dict[tuple[str, bool], list[float]] = defaultdict(list)
    for at, group, is_flagged in events:
        times[group, is_flagged].append(at)
    ends = {(_next_minute(at) + 60 * n, group) for at, group, flag in events if flag for n in range(minutes)}
    windows = []
    for end, group in sorted(ends):
        flagged, others = (
            bisect_left(times[group, flag], end) - bisect_left(times[group, flag], end - 60 * minutes)
            for flag in (True, False)
        )
        if 100 * flagged > _LEAST_PERCENTAGE * (flagged + others):
            windows.append((end, group, flagged, others))
    return windows


def percentage_pages(windows: list[tuple[int, str, int, int]], percentage: int, floor: int) -> Iterator[Page]:
    rule = PercentageMatchRule(
        {
            "match_bucket_filter": {"term": {"flagged": True}},
            "max_percentage": percentage,
            "min_denominator": floor,
            "query_key": "group",
            "timestamp_field": "@timestamp",
        }
    )
    for end, group, flagged, others in windows:
        buckets = {"match_bucket": {"doc_count": flagged}, "_other_": {"doc_count": others}}
        rule.check_matches(
            datetime.fromtimestamp(end, UTC), group, {"percentage_match_aggs": {"buckets": buckets}}
        )
        if rule.matches:
            yield end, rule.matches.pop()["group"]


def _without_repeats(pages: Iterable[Page]) -> list[Page]:
    silent_until: dict[str, float] = {}
    kept = []
    for at, group in pages:
        if at >= silent_until.get(group, 0):
            silent_until[group] = at + _REALERT_SECONDS
            kept.append((at, group))
    return kept


def _next_minute(at: float) -> int:
    return int(at // 60 + 1) * 60


def main() -> None:
    events = json.load(sys.stdin)
    results = {}
    for minutes, height, floor in product((5, 15, 30), (2, 4), (6, 9, 12, 18)):
        name = f"spike: {minutes} min, height {height}, {floor} posts"
        results[name] = _without_repeats(spike_pages(events, minutes, height, floor))
    for minutes in (5, 10, 20, 40):
        windows = aggregations(events, minutes)
        for percentage, floor in product((_LEAST_PERCENTAGE, 15, 18, 22, 26, 30, 35), (15, 25, 35, 50, 80)):
            name = f"percentage: {minutes} min, {percentage}%, {floor} posts"
            results[name] = _without_repeats(percentage_pages(windows, percentage, floor))
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main()
