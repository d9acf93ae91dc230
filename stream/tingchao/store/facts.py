"""What both stores derive from a record, so that they match and order posts alike."""

from hashlib import blake2b
from typing import Final

from pydantic import TypeAdapter

from tingchao.core.record import Record
from tingchao.core.store import Mark

MAX_PAGE_END: Final = 10_000

RECORDS: Final = TypeAdapter(list[Record])


def mark_of(record: Record) -> Mark:
    post, analysis = record.post, record.analysis
    where = (post.key, post.created_at.timestamp(), post.topics, post.conversation, post.voice, post.source)
    if analysis is None:
        return Mark(*where, None, 0.0, 0.0, None, None, ())
    return Mark(
        *where,
        analysis.bullying.label,
        analysis.bullying.scores.get("gender", 0.0),
        analysis.bullying.scores.get("other", 0.0),
        analysis.ethics.label,
        analysis.category.label if analysis.category else None,
        tuple((stance.target, stance.label) for stance in analysis.stance),
    )


def certainty(mark: Mark) -> float:
    """How far a post stands from even odds of being abusive."""
    return round(abs(mark.gender_score + mark.other_score - 0.5), 4)


def fingerprint(name: str) -> int:
    """63 well-mixed bits, the same in every process and release."""
    return int.from_bytes(blake2b(name.encode(), digest_size=8).digest()) >> 1
