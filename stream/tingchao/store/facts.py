"""What both stores derive from a record, so that they match and order posts alike."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from itertools import islice
from typing import Any, Final, TypeVar

import orjson
from pydantic import TypeAdapter

from tingchao.core.analysis import LABELS, Prediction, Stance, Task
from tingchao.core.errors import BadRecord
from tingchao.core.record import Record, merge_records
from tingchao.core.store import Mark

MAX_PAGE_END: Final = 10_000

RECORDS: Final = TypeAdapter(list[Record])

_TOPICS: Final = Mark._fields.index("topics")
_STANCE: Final = Mark._fields.index("stance")

Item = TypeVar("Item")


def changes(stored: Mapping[str, Record], arrived: Iterable[Record]) -> dict[str, Record]:
    """What must be written, by key, for the stored records to take in those that arrived."""
    merged: dict[str, Record] = {}
    for record in arrived:
        key = record.post.key
        known = merged.get(key) or stored.get(key)
        merged[key] = merge_records(known, record) if known else record
    return {key: record for key, record in merged.items() if key not in stored or record != stored[key]}


def record_json(record: Record) -> bytes:
    """Refuses what could be written but not read again, since that would fail every later query."""
    try:
        _check(record)
        return orjson.dumps(record)
    except (ValueError, orjson.JSONEncodeError) as error:
        raise BadRecord(f"Post {record.post.key!r} cannot be stored: {error}") from error


def mark_of(record: Record) -> Mark:
    post, analysis = record.post, record.analysis
    where = (post.key, post.created_at.timestamp(), post.topics, post.conversation, post.voice, post.source)
    if analysis is None:
        return Mark(*where, None, 0.0, 0.0, None, None, ())
    return Mark(
        *where,
        analysis.label_of("bullying"),
        analysis.bullying.scores.get("gender", 0.0) if analysis.bullying else 0.0,
        analysis.bullying.scores.get("other", 0.0) if analysis.bullying else 0.0,
        analysis.label_of("ethics"),
        analysis.label_of("category"),
        tuple((stance.target, stance.label) for stance in analysis.stance),
    )


def mark_from_json(fields: list[Any]) -> Mark:
    fields[_TOPICS] = tuple(fields[_TOPICS])
    fields[_STANCE] = tuple(map(tuple, fields[_STANCE])) if fields[_STANCE] else ()
    return Mark._make(fields)


def certainty(mark: Mark) -> float:
    """How far a post stands from even odds of being abusive."""
    return round(abs(mark.gender_score + mark.other_score - 0.5), 4)


def fingerprint(name: str) -> int:
    """63 well-mixed bits, the same in every process and release."""
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) >> 1


def in_chunks(items: Iterable[Item], size: int = 1000) -> Iterator[list[Item]]:
    remaining = iter(items)
    while chunk := list(islice(remaining, size)):
        yield chunk


def _check(record: Record) -> None:
    if abs(record.post.likes or 0) >= 2**63:
        raise ValueError("it has too many likes")
    if analysis := record.analysis:
        results: Sequence[tuple[Task, Prediction | Stance | None]] = [
            ("bullying", analysis.bullying),
            ("ethics", analysis.ethics),
            ("category", analysis.category),
            *[("stance", stance) for stance in analysis.stance],
        ]
        for task, result in results:
            if result and not (result.label in LABELS[task] and math.isfinite(sum(result.scores.values()))):
                raise ValueError(f"its {task} result has an unknown label or a score that is not a number")
