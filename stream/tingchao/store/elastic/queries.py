"""Filters and orders in the server's query language."""

from collections.abc import Iterator
from typing import Final

from tingchao.core.analysis import LABELS
from tingchao.core.filter import Filter
from tingchao.core.store import Order
from tingchao.core.text import fold
from tingchao.store.elastic.client import Json
from tingchao.store.elastic.documents import letters

BY_TIME_AND_KEY: Final = [{"internal.at": "asc"}, {"key": "asc"}]
SCORED: Final = {"exists": {"field": "bullying"}}

_SHUFFLED: Final = {"internal.fingerprint": "asc"}
SORTS: Final[dict[Order, list[Json]]] = {
    "newest": [{"internal.at": "desc"}, _SHUFFLED],
    "oldest": [{"internal.at": "asc"}, _SHUFFLED],
    "likes": [{"likes": {"order": "desc", "missing": -1}}, {"internal.at": "desc"}, _SHUFFLED],
    "uncertain": [{"internal.certainty": "asc"}, _SHUFFLED],
    "random": [_SHUFFLED],
}


def query(where: Filter, *further: Json) -> Json:
    """Users' words only ever appear as values, never in a query string."""
    return {"bool": {"filter": [*_conditions(where), *further]}}


def _conditions(where: Filter) -> Iterator[Json]:
    exactly = {
        "run": where.run,
        "topics": where.topic,
        "conversation": where.conversation,
        "platform": where.platform,
        "targets": where.target,
        "timed": where.timed,
    }
    yield from ({"term": {field: value}} for field, value in exactly.items() if value)
    one_of = {"id": where.ids, "bullying": where.bullying, "ethics": where.ethics, "category": where.category}
    yield from ({"terms": {field: values}} for field, values in one_of.items() if values)
    bounds = {side: at.timestamp() for side, at in (("gte", where.since), ("lt", where.until)) if at}
    if bounds:
        yield {"range": {"internal.at": bounds}}
    for word in set(fold(where.search or "").split()):
        yield {"match_phrase": {"internal.letters": letters(word)}}
    if where.stance:
        fields = [f"stance.{label}" for label in LABELS["stance"] if label in where.stance]
        options = [{"term": {f: where.target}} if where.target else {"exists": {"field": f}} for f in fields]
        yield {"bool": {"should": options, "minimum_should_match": 1}}
