"""Requests to the search server, and what its failures mean.

They go straight through the official client's transport: the client itself adds headers that only
Elasticsearch 9 accepts.
"""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, Final, NamedTuple
from urllib.parse import urlsplit

import orjson
from elasticsearch import Elasticsearch, SerializationError, SSLError, TransportError
from elasticsearch.serializer import JsonSerializer

from tingchao.core.errors import BadRecord, Outage, TingchaoError
from tingchao.store.settings import ElasticsearchSettings

Json = dict[str, Any]

CONFLICT: Final = 409
NOT_FOUND: Final = 404

_BULK_BYTES: Final = 4 * 2**20
_CAUSED_BY_DOCUMENT: Final = (
    "document_parsing_exception",
    "mapper_parsing_exception",
    "illegal_argument_exception",
)
_STARTING: Final = ("no_shard_available_action_exception", "illegal_index_shard_state_exception")

# It logs every request, and every failure that is also raised here.
logging.getLogger("elastic_transport").setLevel(logging.ERROR)


class Refusal(TingchaoError):
    """The server understood a request and turned it down: trying again will not help."""

    def __init__(self, message: str, kind: str) -> None:
        super().__init__(message)
        self.kind = kind


class Action(NamedTuple):
    """One item of a bulk request."""

    header: Json
    source: Json | None = None


class _FastJson(JsonSerializer):
    def json_loads(self, data: bytes) -> Any:
        return orjson.loads(data)


class Client:
    def __init__(self, settings: ElasticsearchSettings) -> None:
        self.url = settings.url or ""
        self._headers = {"accept": "application/json", **settings.authorization()}
        self._timeout = settings.timeout_seconds
        address = urlsplit(self.url)
        if address.port is None and address.scheme == "http":
            address = address._replace(netloc=f"{address.netloc}:80")
        tls: Json = {"ssl_context": context} if (context := settings.tls()) else {}
        self._transport = Elasticsearch(address.geturl(), serializer=_FastJson(), **tls).transport

    def request(self, method: str, path: str, body: Json | bytes | None = None) -> Any:
        """The answer to a request that succeeded. Bytes are sent as lines of JSON."""
        media_type = "application/x-ndjson" if isinstance(body, bytes) else "application/json"
        try:
            # No retries here: a conditional write that went through would seem refused when repeated.
            meta, answer = self._transport.perform_request(
                method,
                path,
                body=body,
                headers={**self._headers, "content-type": media_type},
                request_timeout=self._timeout,
                max_retries=0,
            )
        except SerializationError as error:
            raise Outage(f"{self.url} did not answer as a search server does. Check the address.") from error
        except TransportError as error:
            if isinstance(error, SSLError) and "CERTIFICATE_VERIFY_FAILED" in error.message:
                raise TingchaoError(
                    f"The certificate of {self.url} is not trusted: {error.message}."
                    " Set `elasticsearch.ca_certs` to the authority that signed it."
                ) from error
            raise Outage(
                f"The search server at {self.url} does not answer ({error.message})."
                " Check that it is running, and the address's scheme and port."
            ) from error
        if meta.status >= 300:
            raise self.failure(meta.status, answer.get("error") if isinstance(answer, dict) else None)
        if not isinstance(answer, dict | list):
            raise Outage(f"{self.url} did not answer as a search server does. Check the address.")
        return answer

    def search(self, index: str, body: Json) -> Json:
        """Fails rather than answer from some of the shards."""
        path = f"/{index}/_search?allow_partial_search_results=false"
        answer: Json = self.request("POST", path, {"track_total_hits": False, **body})
        if answer["timed_out"] or answer["_shards"]["failed"]:
            raise Outage(f"The search server at {self.url} could search only part of {index}.")
        return answer

    def pages(self, index: str, body: Json, size: int) -> Iterator[list[Json]]:
        """All hits. The sort must be unique. Nothing is held on the server, so the reader may be slow."""
        while hits := self.search(index, {**body, "size": size})["hits"]["hits"]:
            yield hits
            if len(hits) < size:
                return
            body = {**body, "search_after": hits[-1]["sort"]}

    def fetch(self, index: str, ids: Sequence[str], fields: str) -> list[Json]:
        """The documents that exist, with some fields. Sees writes that a search does not see yet."""
        deadline = time.monotonic() + self._timeout
        while True:
            documents = self.request("POST", f"/{index}/_mget?_source_includes={fields}", {"ids": ids})[
                "docs"
            ]
            # A document that could not be read must not be taken for an absent one.
            error = next((document["error"] for document in documents if "error" in document), None)
            if error is None:
                return [document for document in documents if document["found"]]
            # Writes wait for a shard that is starting, as after another process's set-up. Reads do not.
            if _kind(error) not in _STARTING or time.monotonic() > deadline:
                raise self.failure(NOT_FOUND if _kind(error) == "index_not_found_exception" else 503, error)
            time.sleep(0.1)

    def bulk(self, index: str, actions: Iterable[Action]) -> list[int]:
        """The status of each item. Raises if any failed, other than by a conflict or by being absent."""
        statuses, failures = [], []
        for body in _bulk_bodies(actions):
            path = f"/{index}/_bulk?filter_path=items.*.status,items.*.error"
            for item in self.request("POST", path, body)["items"]:
                (result,) = item.values()
                statuses.append(result["status"])
                if "error" in result and result["status"] != CONFLICT:
                    failure = self.failure(result["status"], result["error"])
                    is_its_fault = _kind(result["error"]) in _CAUSED_BY_DOCUMENT
                    failures.append(BadRecord(str(failure)) if is_its_fault else failure)
        if failures:
            raise next((failure for failure in failures if isinstance(failure, Outage)), failures[0])
        return statuses

    def refresh(self, index: str) -> None:
        if self.request("POST", f"/{index}/_refresh")["_shards"]["failed"]:
            raise Outage(f"The search server at {self.url} could refresh only part of {index}.")

    def failure(self, status: int, error: Json | str | None) -> TingchaoError:
        kind = _kind(error)
        said = f"HTTP {status}" + (f", {kind}: {error.get('reason')}" if isinstance(error, dict) else "")
        if kind == "cluster_block_exception":
            return Outage(f"The search server at {self.url} blocks an index ({said}). Is its disk full?")
        if status in (408, 429) or status >= 500:
            return Outage(f"The search server at {self.url} is not ready or is overloaded ({said}).")
        remedy = ""
        if status in (401, 403):
            remedy = " Check `elasticsearch.username` and `password`, or `api_key`, and their privileges."
        elif kind == "index_not_found_exception":
            remedy = " Run `tingchao setup`."
        return Refusal(f"The search server at {self.url} refused a request ({said}).{remedy}", kind)

    def close(self) -> None:
        self._transport.close()


def conditional_write(document_id: str, source: Json, read: Mapping[str, Any] | None) -> Action:
    """A write that conflicts if the document is no longer as it was read, or no longer absent."""
    if read is None:
        return Action({"create": {"_id": document_id}}, source)
    condition = {"if_seq_no": read["_seq_no"], "if_primary_term": read["_primary_term"]}
    return Action({"index": {"_id": document_id, **condition}}, source)


def _kind(error: Json | str | None) -> str:
    if not isinstance(error, dict):
        return ""
    return str(error.get("type", ""))


def _bulk_bodies(actions: Iterable[Action]) -> Iterator[bytes]:
    body = bytearray()
    for action in actions:
        for line in filter(None, action):
            body += orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)
        if len(body) >= _BULK_BYTES:
            yield bytes(body)
            body.clear()
    if body:
        yield bytes(body)
