"""What both stores derive from a record, so that they match and order posts alike."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from hashlib import blake2b
from itertools import islice
from typing import Final, TypeVar

from tingchao.core.filter import Filter
from tingchao.core.post import Post
from tingchao.core.record import Record, merge_records, revised_record
from tingchao.core.state import State
from tingchao.core.tasks import BUILT_IN, BULLYING, tasks_in_force

MAX_PAGE_END: Final = 10_000

_ABUSIVE: Final = BULLYING.flagged

Item = TypeVar("Item")


def changes(stored: Mapping[str, Record], arrived: Iterable[Record]) -> dict[str, Record]:
    """What must be written, by key, for the stored records to take in those that arrived."""
    merged: dict[str, Record] = {}
    for record in arrived:
        key = record.post.key
        known = merged.get(key) or stored.get(key)
        merged[key] = merge_records(known, record) if known and known != record else record
    return {key: record for key, record in merged.items() if key not in stored or record != stored[key]}


def revisions(
    stored: Mapping[str, Record], redone: Iterable[Record]
) -> tuple[dict[str, Record], list[Record]]:
    """For `Store.revise`: what must be written, by key, and the stored records to be redone once more."""
    changed, outdated = {}, []
    for record in redone:
        if known := stored.get(record.post.key):
            if (revised := revised_record(known, record)) is None:
                outdated.append(known)
            elif revised != known:
                changed[record.post.key] = revised
    return changed, outdated


def moves(stored: Mapping[str, Record], refiled: Iterable[Post]) -> dict[str, Record]:
    """For `Store.refile`: what must be written, by key."""
    return {
        post.key: replace(known, post=replace(known.post, conversation=post.conversation))
        for post in refiled
        if (known := stored.get(post.key)) and known.post.conversation != post.conversation
    }


def wanted_labels(where: Filter, state: State) -> dict[str, set[str]]:
    """Spares most queries a reading of the tasks in force."""
    return where.wanted_labels(tasks_in_force(state) if where.label else BUILT_IN)


def certainty(record: Record) -> float:
    """How far a post stands from even odds of being abusive."""
    bullying = record.analysis and record.analysis.bullying
    scores = bullying.scores if bullying else {}
    return round(abs(sum([scores.get(label, 0.0) for label in _ABUSIVE]) - 0.5), 4)


def fingerprint(name: str) -> int:
    """63 well-mixed bits, the same in every process and release."""
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) >> 1


def in_chunks(items: Iterable[Item], size: int = 1000) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk
