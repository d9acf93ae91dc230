"""Filtering, ordering and counting over the columns of a frame."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from sqlite3 import Connection
from typing import Final

import numpy as np
import orjson

from tingchao.core.analysis import LABELS, Task
from tingchao.core.clock import BEIJING
from tingchao.core.filter import Filter
from tingchao.core.store import Grouping, Mark, Order, Tally
from tingchao.core.text import fold
from tingchao.store.facts import fingerprint, mark_from_json
from tingchao.store.sqlite.blocks import LABEL_CODES, NOTHING, Column, Containing, Frame
from tingchao.store.sqlite.database import json_array

AMONG: Final = "id IN (SELECT value FROM json_each(?))"

_SORT_KEYS: Final[dict[Order, tuple[tuple[str, int], ...]]] = {
    "newest": (("at", -1), ("post", 1)),
    "oldest": (("at", 1), ("post", 1)),
    "likes": (("likes", -1), ("at", -1), ("post", 1)),
    "uncertain": (("certainty", 1), ("post", 1)),
    "random": (("post", 1),),
}
_POST_TASKS: Final[tuple[Task, ...]] = ("bullying", "ethics", "category")
_FIRST_MIDNIGHT: Final = datetime(1970, 1, 1, tzinfo=BEIJING)


def matching(frame: Frame, where: Filter) -> Column:
    """For each row of the frame, whether it matches."""
    matches = np.ones(len(frame["timed"]), bool)
    for condition in _conditions(frame, where):
        matches &= condition
    return matches


def first_rows(frame: Frame, matches: Column, order: Order, count: int) -> Column:
    """The first `count` matching rows, in order."""
    if order in ("uncertain", "random"):
        matches = matches & (frame["bullying"] > 0)
    rows = np.flatnonzero(matches)
    keys = [sign * frame[name][rows] for name, sign in _SORT_KEYS[order]]
    if len(rows) > count:  # selecting is much cheaper than sorting
        leading = np.flatnonzero(_among_first(keys, count))
        rows, keys = rows[leading], [key[leading] for key in keys]
    first: Column = rows[np.lexsort(keys[::-1])[:count]]
    return first


def tallies(
    frame: Frame, matches: Column, by: Grouping | None, every: timedelta | None, top: int | None
) -> list[Tally]:
    # An entry is one post in one group: a post with two topics makes two.
    labels: dict[Task, Column] = {}
    names: Sequence[str | None] = [None]
    if by is None:
        rows = np.flatnonzero(matches)
        groups = np.zeros(len(rows), np.int64)
    else:
        owners = np.arange(len(matches)) if by == "conversation" else frame.owners(by)
        prints = frame["conversation" if by == "conversation" else f"{by}.name"]
        entries = np.flatnonzero(matches[owners] & (prints != NOTHING))
        kept = _commonest(prints[entries], top)
        if top is not None:
            entries = entries[np.isin(prints[entries], kept)]
        rows, groups = owners[entries], kept.searchsorted(prints[entries])
        names = _names(frame, by, kept, rows, groups)
        if by == "target":
            labels["stance"] = frame["target.stance"][entries]
    if not len(rows):
        return []
    labels = labels or {task: frame[task][rows] for task in _POST_TASKS}

    buckets = bucket_numbers(frame["at"][rows], every) if every else np.zeros(len(rows), np.int64)
    first = int(buckets.min())
    width = int(buckets.max()) - first + 1
    found = []
    for cell, tally in _count(groups * width + (buckets - first), labels):
        tally.group = names[cell // width]
        tally.start = bucket_start(first + cell % width, every) if every else None
        found.append(tally)
    sizes = dict(zip(names, np.bincount(groups).tolist(), strict=True))
    return sorted(found, key=lambda tally: (-sizes[tally.group], tally.group))


def bucket_numbers(times: Column, every: timedelta) -> Column:
    seconds = np.floor(times).astype(np.int64) - int(_FIRST_MIDNIGHT.timestamp())
    return seconds // int(every.total_seconds())


def bucket_start(number: int, every: timedelta) -> datetime:
    return _FIRST_MIDNIGHT + number * every


def read_marks(connection: Connection, ids: Column) -> list[Mark]:
    """In any order."""
    rows = json_array(connection, "mark", f"marks WHERE {AMONG}", [id_list(ids)])
    return [mark_from_json(row[-1]) for row in orjson.loads(rows)]


def id_list(ids: Column) -> str:
    return orjson.dumps(ids.tolist()).decode()


def _conditions(frame: Frame, where: Filter) -> Iterator[Column]:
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
    for task in _POST_TASKS:
        if labels := getattr(where, task):
            yield _labelled(frame[task], task, labels)
    if where.topic:
        yield _having(frame, "topic", frame["topic.name"] == fingerprint(where.topic))
    if where.target or where.stance:
        wanted = _labelled(frame["target.stance"], "stance", where.stance or LABELS["stance"])
        if where.target:
            wanted &= frame["target.name"] == fingerprint(where.target)
        yield _having(frame, "target", wanted)


def _labelled(codes: Column, task: Task, labels: Iterable[str]) -> Column:
    wanted: Column = np.logical_or.reduce([codes == LABEL_CODES[task][label] for label in set(labels)])
    return wanted


def _having(frame: Frame, link: str, wanted: Column) -> Column:
    rows = np.zeros(len(frame["timed"]), bool)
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
    for mark in read_marks(frame.connection, frame["id"][examples]):
        if by == "conversation":
            names.add(mark.conversation or "")
        else:
            names.update(mark.topics if by == "topic" else dict(mark.stance))
    by_print = {fingerprint(name): name for name in names}
    return [by_print[code] for code in prints.tolist()]


def _count(cells: Column, labels: dict[Task, Column]) -> Iterator[tuple[int, Tally]]:
    """A tally for each distinct cell, in order. One sort finds each combination of cell and labels."""
    combined = cells
    for codes in labels.values():
        combined = combined << 4 | codes
    combinations, sizes = np.unique(combined, return_counts=True)
    distinct, cell_of = np.unique(combinations >> 4 * len(labels), return_inverse=True)
    found = [Tally(posts=int(posts)) for posts in np.bincount(cell_of, sizes).tolist()]
    for place, task in enumerate(reversed(labels)):
        counters = [getattr(tally, task) for tally in found]
        for code, label in enumerate(LABELS[task], start=1):
            counts = np.bincount(cell_of, sizes * (combinations >> 4 * place & 15 == code)).astype(np.int64)
            for index, count in zip(counts.nonzero()[0].tolist(), counts[counts > 0].tolist(), strict=True):
                counters[index][label] = count
    return zip(distinct.tolist(), found, strict=True)
