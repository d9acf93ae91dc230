"""Filters and orders in the server's query language."""

from collections.abc import Iterator, Mapping, Set
from typing import Final

from tingchao.core.filter import Filter, spell_label
from tingchao.core.state import State
from tingchao.core.store import Order
from tingchao.core.tasks import STANCE
from tingchao.core.text import fold
from tingchao.store.elastic.client import Json
from tingchao.store.elastic.documents import letters
from tingchao.store.elastic.indices import TASK_FIELDS
from tingchao.store.facts import wanted_labels

BY_TIME_AND_KEY: Final = [{"internal.at": "asc"}, {"key": "asc"}]
SCORED: Final = {"exists": {"field": "model"}}

_SHUFFLED: Final = {"internal.fingerprint": "asc"}
SORTS: Final[dict[Order, list[Json]]] = {
    "newest": [{"internal.at": "desc"}, _SHUFFLED],
    "oldest": [{"internal.at": "asc"}, _SHUFFLED],
    "likes": [{"likes": {"order": "desc", "missing": -1}}, {"internal.at": "desc"}, _SHUFFLED],
    "uncertain": [{"internal.certainty": "asc"}, _SHUFFLED],
    "random": [_SHUFFLED],
}


def query(where: Filter, state: State, *further: Json) -> Json:
    """Users' words only ever appear as values, never in a query string."""
    return {
        "bool": {
            "filter": [*_conditions(where), *_label_conditions(where, wanted_labels(where, state)), *further]
        }
    }


def _conditions(where: Filter) -> Iterator[Json]:
    exactly = {
        "run": where.run,
        "topics": where.topic,
        "conversation": where.conversation,
        "platform": where.platform,
        "timed": where.timed,
    }
    yield from ({"term": {field: value}} for field, value in exactly.items() if value)
    if where.ids:
        yield {"terms": {"id": where.ids}}
    bounds = {side: at.timestamp() for side, at in (("gte", where.since), ("lt", where.until)) if at}
    if bounds:
        yield {"range": {"internal.at": bounds}}
    for word in set(fold(where.search or "").split()):
        yield {"match_phrase": {"internal.letters": letters(word)}}


def _label_conditions(where: Filter, wanted: Mapping[str, Set[str]]) -> Iterator[Json]:
    for task, labels in wanted.items():
        if not labels:
            yield {"match_none": {}}
        elif task in TASK_FIELDS:
            yield {"terms": {task: sorted(labels)}}
        elif task != STANCE.name:
            yield {"terms": {"labels": [spell_label(task, label) for label in sorted(labels)]}}
    if where.target or where.taught or STANCE.name in wanted:
        stance = "taught_stance" if where.taught else "stance"
        fields = [f"{stance}.{label}" for label in sorted(wanted.get(STANCE.name) or STANCE.label_names)]
        options = [{"term": {f: where.target}} if where.target else {"exists": {"field": f}} for f in fields]
        yield {"bool": {"should": options, "minimum_should_match": 1}}
