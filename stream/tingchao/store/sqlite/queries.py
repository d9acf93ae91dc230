"""Filtering, ordering and counting over the columns of a frame."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from datetime import datetime, timedelta
from sqlite3 import Connection
from typing import Final

import numpy as np
import orjson

from tingchao.core.clock import BEIJING
from tingchao.core.filter import Filter
from tingchao.core.store import Grouping, Order, Tally
from tingchao.core.tasks import STANCE
from tingchao.core.text import fold
from tingchao.store.encoding import Row, decode_mark
from tingchao.store.facts import fingerprint
from tingchao.store.sqlite.blocks import NOTHING, STANCE_CODES, Column, Containing, Frame
from tingchao.store.sqlite.database import json_array
from tingchao.store.sqlite.rows import AMONG

_SORT_KEYS: Final[dict[Order, tuple[tuple[str, int], ...]]] = {
    "newest": (("at", -1), ("post", 1)),
    "oldest": (("at", 1), ("post", 1)),
    "likes": (("likes", -1), ("at", -1), ("post", 1)),
    "uncertain": (("certainty", 1), ("post", 1)),
    "random": (("post", 1),),
}
_FIRST_MIDNIGHT: Final = datetime(1970, 1, 1, tzinfo=BEIJING)


def matching(frame: Frame, where: Filter, wanted: Mapping[str, Set[str]]) -> Column:
    """For each row of the frame, whether it matches. `wanted` holds the filter's labels, by task."""
    matches = np.ones(len(frame), bool)
    for condition in _conditions(frame, where, wanted):
        matches &= condition
    return matches


def first_rows(frame: Frame, matches: Column, order: Order, count: int) -> Column:
    """The first `count` matching rows, in order."""
    if order in ("uncertain", "random"):
        matches = matches & frame["scored"]
    rows = np.flatnonzero(matches)
    keys = [sign * frame[name][rows] for name, sign in _SORT_KEYS[order]]
    if len(rows) > count:  # selecting is much cheaper than sorting
        leading = np.flatnonzero(_among_first(keys, count))
        rows, keys = rows[leading], [key[leading] for key in keys]
    first: Column = rows[np.lexsort(keys[::-1])[:count]]
    return first


def tallies(
    frame: Frame,
    matches: Column,
    by: Grouping | None,
    every: timedelta | None,
    top: int | None,
    only_taught: bool,
) -> list[Tally]:
    # An entry is one post in one group: a post with two topics makes two.
    names: Sequence[str | None] = [None]
    if by is None:
        rows = np.flatnonzero(matches)
        groups = np.zeros(len(rows), np.int64)
    else:
        one_each = by in ("conversation", "platform")
        owners = np.arange(len(matches)) if one_each else frame.owners(by)
        prints = frame[by if one_each else f"{by}.name"]
        counted = frame["target.taught"] if by == "target" and only_taught else prints != NOTHING
        entries = np.flatnonzero(matches[owners] & counted)
        kept = _commonest(prints[entries], top)
        if top is not None:
            entries = entries[np.isin(prints[entries], kept)]
        rows, groups = owners[entries], kept.searchsorted(prints[entries])
        names = _names(frame, by, kept, rows, groups)
    if not len(rows):
        return []

    buckets = bucket_numbers(frame["at"][rows], every) if every else np.zeros(len(rows), np.int64)
    first = int(buckets.min())
    width = int(buckets.max()) - first + 1
    cells, size = groups * width + (buckets - first), len(names) * width
    found = {
        cell: Tally(names[cell // width], bucket_start(first + cell % width, every) if every else None, posts)
        for cell, posts in zip(*(part.tolist() for part in _frequencies(cells, size)), strict=True)
    }
    if by == "target":
        stances, taught = frame["target.stance"][entries], frame["target.taught"][entries]
        for cell, counts in _counts(cells, size, stances, STANCE_CODES).items():
            found[cell].stance = counts
        for cell, counts in _counts(cells[taught], size, stances[taught], STANCE_CODES).items():
            found[cell].taught_stance = counts
    else:
        for task, codes in frame.codes.items():
            for cell, counts in _counts(cells, size, frame.labels(task).take(rows), codes).items():
                found[cell].labels[task] = counts
    sizes = dict(zip(names, np.bincount(groups).tolist(), strict=True))
    return sorted(found.values(), key=lambda tally: (-sizes[tally.group], tally.group))


def bucket_numbers(times: Column, every: timedelta) -> Column:
    seconds = np.floor(times).astype(np.int64) - int(_FIRST_MIDNIGHT.timestamp())
    return seconds // int(every.total_seconds())


def bucket_start(number: int, every: timedelta) -> datetime:
    return _FIRST_MIDNIGHT + number * every


def read_marks(connection: Connection, ids: Column) -> list[Row]:
    """In any order, and not yet decoded."""
    rows = json_array(connection, "mark", f"marks WHERE {AMONG}", [orjson.dumps(ids.tolist()).decode()])
    return list(orjson.loads(rows))


def _conditions(frame: Frame, where: Filter, wanted: Mapping[str, Set[str]]) -> Iterator[Column]:
    if where.since:
        yield frame["at"] >= where.since.timestamp()
    if where.until:
        yield frame["at"] < where.until.timestamp()
    if where.timed:
        yield frame["timed"]
    if where.platform:
        yield frame["platform"] == fingerprint(where.platform)
    if where.conversation:
        yield frame["conversation"] == fingerprint(where.conversation)
    if where.ids:
        yield np.isin(frame["post"], [fingerprint(post_id) for post_id in where.ids])
    if words := frozenset(fold(where.search or "").split()):
        yield frame[Containing(words)]
    for task, labels in wanted.items():
        if task != STANCE.name:
            yield _labelled(frame.labels(task), frame.codes.get(task, {}), labels)
    if where.topic:
        yield _having(frame, "topic", frame["topic.name"] == fingerprint(where.topic))
    if where.target or where.taught or STANCE.name in wanted:
        stances = _labelled(
            frame["target.stance"], STANCE_CODES, wanted.get(STANCE.name, STANCE_CODES.keys())
        )
        if where.target:
            stances &= frame["target.name"] == fingerprint(where.target)
        if where.taught:
            stances &= frame["target.taught"]
        yield _having(frame, "target", stances)


def _labelled(column: Column, codes: Mapping[str, int], labels: Set[str]) -> Column:
    wanted = np.zeros(len(column), bool)
    for label in labels & codes.keys():
        wanted |= column == codes[label]
    return wanted


def _having(frame: Frame, link: str, wanted: Column) -> Column:
    rows = np.zeros(len(frame), bool)
    rows[frame.owners(link)[wanted]] = True
    return rows


def _among_first(keys: Sequence[Column], count: int) -> Column:
    """Which entries sort no later than the `count`th does."""
    key, *tie_breakers = keys
    last = np.partition(key, count - 1)[count - 1]
    chosen: Column = key <= last
    if tie_breakers:
        tied = np.flatnonzero(key == last)
        chosen[tied] = _among_first([other[tied] for other in tie_breakers], count - int((key < last).sum()))
    return chosen


def _commonest(prints: Column, top: int | None) -> Column:
    distinct, sizes = np.unique(prints, return_counts=True)
    return distinct if top is None else np.sort(distinct[np.argsort(-sizes, kind="stable")[:top]])


def _names(frame: Frame, by: Grouping, prints: Column, rows: Column, groups: Column) -> list[str]:
    """Turn fingerprints back into names, by reading one post of each group."""
    examples = np.zeros(len(prints), np.int64)
    examples[groups] = rows
    names: set[str] = set()
    for mark in map(decode_mark, read_marks(frame.connection, frame["id"][examples])):
        if by == "conversation":
            names.add(mark.conversation or "")
        elif by == "platform":
            names.add(mark.key.partition(":")[0])
        else:
            names.update(mark.topics if by == "topic" else (stance.target for stance in mark.stance))
    by_print = {fingerprint(name): name for name in names}
    return [by_print[code] for code in prints.tolist()]


def _frequencies(values: Column, bound: int) -> tuple[Column, Column]:
    """The distinct values, in order, and how often each occurs. All are below `bound`."""
    if bound > len(values):
        return np.unique(values, return_counts=True)
    sizes = np.bincount(values)  # needs no sorting, but a slot for every possible value
    return np.flatnonzero(sizes), sizes[sizes > 0]


def _counts(cells: Column, size: int, column: Column, codes: Mapping[str, int]) -> dict[int, Counter[str]]:
    """For each of `size` cells in which the column holds any label, how often each."""
    labels, width = {code: label for label, code in codes.items()}, len(codes) + 1
    pairs = cells * width
    pairs += column
    found: dict[int, Counter[str]] = defaultdict(Counter)
    for pair, count in zip(*(part.tolist() for part in _frequencies(pairs, size * width)), strict=True):
        if code := pair % width:
            found[pair // width][labels[code]] = count
    return found
