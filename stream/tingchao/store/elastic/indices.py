"""The indices: their names, mappings and version.

There is one index of posts, never a series by date: a post's time can be corrected, and the same id
in two indices would count twice. Only analyzers and field types that every server has built in are used.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import blake2b
from typing import Final

from tingchao.core.analysis import LABELS
from tingchao.core.errors import TingchaoError
from tingchao.store.elastic.client import Client, Json, Refusal
from tingchao.store.settings import ElasticsearchSettings

MAPPING_VERSION: Final = 1

_KEYWORD: Final = {"type": "keyword"}
_DATE: Final = {"type": "date"}
_LONG: Final = {"type": "long"}
_TEXT: Final = {"type": "text", "norms": False}
_OPAQUE: Final = {"type": "object", "enabled": False}  # kept, but not to be searched or charted
_SORTED_BY: Final = {"index": False}


def _keywords(*names: str) -> Json:
    return dict.fromkeys(names, _KEYWORD)


_DOCUMENT: Final = {**_keywords("collection", "name"), "body": _OPAQUE}

# Kibana is pointed at all but "state", which holds keys, users and everything else.
FIELDS: Final[dict[str, Json]] = {
    "posts": {
        **_keywords("run", "key", "id", "platform", "kind", "topics", "conversation", "model"),
        **_keywords("bullying", "ethics", "category", "targets"),
        "stance": {"properties": _keywords(*LABELS["stance"])},  # under each label, the targets
        "created_at": _DATE,
        "timed": {"type": "boolean"},
        "text": _TEXT,
        "abusive": {"type": "byte"},  # 1 or 0 where scored, so that its average is the bullying share
        "likes": _LONG,
        "link": {"type": "keyword", "index": False, "doc_values": False},
        "internal": {
            "properties": {
                "at": {"type": "double"},  # a date holds only milliseconds
                "written_at": {"type": "double"},
                "letters": {**_TEXT, "analyzer": "whitespace"},
                "labels": {**_KEYWORD, **_SORTED_BY},
                "certainty": {"type": "float", **_SORTED_BY},
                "fingerprint": {**_LONG, **_SORTED_BY},
                "mark": {"type": "binary", "doc_values": True},
            }
        },
        "record": _OPAQUE,
    },
    "incidents": {
        **_DOCUMENT,
        **_keywords("run", "id", "rule", "status", "judgement", "grouping", "group", "topics"),
        **dict.fromkeys(("started_at", "opened_at", "resolved_at"), _DATE),
        **dict.fromkeys(("posts", "flagged"), _LONG),
        "shadow": {"type": "boolean"},
    },
    "verdicts": {
        **_DOCUMENT,
        **_keywords("run", "post", "topics", "conversation", "role", "verdict", "subject", "subject_title"),
        "created_at": _DATE,
        "claim": _TEXT,
        "confidence": {"type": "float"},
    },
    "state": _DOCUMENT,
}


class Indices:
    def __init__(self, client: Client, settings: ElasticsearchSettings) -> None:
        self._client = client
        self._shards = settings.shards
        self._names = {kind: f"{settings.prefix}-{kind}" for kind in FIELDS}
        self._checked = False

    def __getitem__(self, kind: str) -> str:
        """An index's name. The first use checks the version, and creates the indices if there are none."""
        if not self._checked and self.missing():
            self.create()
        self._checked = True
        return self._names[kind]

    def missing(self) -> list[str]:
        """Refuses indices that this release cannot use."""
        path = f"/{','.join(self._names.values())}/_mapping?ignore_unavailable=true"
        found = self._client.request("GET", path)
        for name, index in found.items():
            version = index["mappings"].get("_meta", {}).get("tingchao")
            if version is None:
                raise TingchaoError(
                    f"The index {name} is not tingchao's. Set another `elasticsearch.prefix`."
                )
            if version > MAPPING_VERSION:
                raise TingchaoError(
                    f"The index {name} was made by a newer tingchao (mapping {version}; this one reads"
                    f" {MAPPING_VERSION}). Upgrade tingchao."
                )
        return [name for name in self._names.values() if name not in found]

    def create(self) -> None:
        """Repeatable, also by several processes at once."""
        missing = self.missing()
        for kind, name in self._names.items():
            # Through a template, so that a write to an index that someone deleted gets the same mapping.
            self._client.request("PUT", f"/_index_template/{name}", self._template(kind))
            if name in missing:
                with _unless("resource_already_exists_exception"):
                    self._client.request("PUT", f"/{name}")
        self._checked = True

    def drop(self) -> None:
        self._client.request("DELETE", f"/{','.join(self._names.values())}?ignore_unavailable=true")
        for name in self._names.values():
            with _unless("index_template_missing_exception", "resource_not_found_exception"):
                self._client.request("DELETE", f"/_index_template/{name}")
        self._checked = False

    def _template(self, kind: str) -> Json:
        return {
            "index_patterns": [self._names[kind]],
            "priority": 500,  # above the server's own templates
            "version": MAPPING_VERSION,
            "template": {
                "settings": {
                    "number_of_shards": self._shards if kind == "posts" else 1,
                    "auto_expand_replicas": "0-1",
                    "refresh_interval": "1s",  # stated, or the first search after a lull waits for one
                },
                "mappings": {
                    "_meta": {"tingchao": MAPPING_VERSION},
                    "dynamic": "strict",
                    "properties": FIELDS[kind],
                },
            },
        }


def document_id(scope: str, name: str) -> str:
    """Hashed, since one id over 512 bytes would fail a whole bulk request."""
    return blake2b(f"{scope}\0{name}".encode(), digest_size=16).hexdigest()


@contextmanager
def _unless(*kinds: str) -> Iterator[None]:
    try:
        yield
    except Refusal as refusal:
        if refusal.kind not in kinds:
            raise
