"""Shared state as documents. Incidents and verdicts have indices of their own, which Kibana may read."""

from collections.abc import Callable, Mapping
from typing import Final

from tingchao.core.claims import Verdict
from tingchao.core.incident import Incident
from tingchao.core.state import Document
from tingchao.store.elastic.client import CONFLICT, NOT_FOUND, Action, Client, Json, conditional_write
from tingchao.store.elastic.indices import FIELDS, Indices, document_id


class ElasticState:
    def __init__(self, client: Client, indices: Indices) -> None:
        self._client = client
        self._indices = indices

    def read(self, collection: str, name: str) -> Document | None:
        for found in self._client.fetch(self._index(collection), [document_id(collection, name)], "body"):
            return Document(found["_source"]["body"], f"{found['_primary_term']}:{found['_seq_no']}")
        return None

    def read_all(self, collection: str, prefix: str = "") -> dict[str, str]:
        return {hit["sort"][0]: hit["_source"]["body"] for hit in self._find(collection, prefix, ["body"])}

    def write(self, collection: str, bodies: Mapping[str, str]) -> None:
        self._client.bulk(
            self._index(collection),
            (
                Action({"index": {"_id": document_id(collection, name)}}, _source(collection, name, body))
                for name, body in bodies.items()
            ),
        )

    def swap(self, collection: str, name: str, body: str, revision: str | None) -> bool:
        read = None
        if revision is not None:
            read = dict(zip(("_primary_term", "_seq_no"), map(int, revision.split(":")), strict=True))
        action = conditional_write(document_id(collection, name), _source(collection, name, body), read)
        return self._client.bulk(self._index(collection), [action]) != [CONFLICT]

    def remove(self, collection: str, name: str) -> bool:
        return self._delete(collection, [document_id(collection, name)]) == 1

    def remove_all(self, collection: str, prefix: str = "") -> int:
        return self._delete(collection, [hit["_id"] for hit in self._find(collection, prefix, False)])

    def _index(self, collection: str) -> str:
        return self._indices[collection if collection in _CHARTED else "state"]

    def _find(self, collection: str, prefix: str, source: list[str] | bool) -> list[Json]:
        index = self._index(collection)
        self._client.refresh(index)  # costs next to nothing unless something was written
        conditions = [
            {"term": {"collection": collection}},
            *([{"prefix": {"name": prefix}}] if prefix else []),
        ]
        body = {"query": {"bool": {"filter": conditions}}, "sort": ["name"], "_source": source}
        return [hit for hits in self._client.pages(index, body, 2000) for hit in hits]

    def _delete(self, collection: str, ids: list[str]) -> int:
        statuses = self._client.bulk(self._index(collection), (Action({"delete": {"_id": i}}) for i in ids))
        return len(statuses) - statuses.count(NOT_FOUND)


def _source(collection: str, name: str, body: str) -> Json:
    charted = _CHARTED[collection](body) if collection in _CHARTED else {}
    return {**charted, "collection": collection, "name": name, "body": body}


def _incident_fields(body: str) -> Json:
    incident = Incident.model_validate_json(body)
    return {
        **incident.model_dump(mode="json", include=set(FIELDS["incidents"])),
        "grouping": incident.group.by,
        "group": incident.group.name,
        "posts": incident.peak.posts,
        "flagged": incident.peak.flagged,
    }


def _verdict_fields(body: str) -> Json:
    return Verdict.model_validate_json(body).model_dump(mode="json", include=set(FIELDS["verdicts"]))


_CHARTED: Final[dict[str, Callable[[str], Json]]] = {
    "incidents": _incident_fields,
    "verdicts": _verdict_fields,
}
