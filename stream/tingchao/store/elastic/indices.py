"""The indices: their names, mappings and version.

There is one index of posts, never a series by date: a post's time can be corrected, and the same id
in two indices would count twice. Only analyzers and field types that every server has built in are used.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from hashlib import blake2b
from typing import Final

from tingchao.core.errors import TingchaoError
from tingchao.core.tasks import BUILT_IN, STANCE
from tingchao.store.elastic.client import Client, Json, Refusal
from tingchao.store.settings import ElasticsearchSettings

MAPPING_VERSION: Final = 2

# Each has a field of its name. All other tasks share `labels`, so no user's text ever names a field.
TASK_FIELDS: Final = tuple(name for name, task in BUILT_IN.items() if not task.takes_target)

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
        **_keywords(*TASK_FIELDS, "targets", "taught_targets"),
        "labels": _KEYWORD,  # NAME=VALUE, as in a filter
        "stance": {"properties": _keywords(*STANCE.label_names)},  # under each label, the targets
        "taught_stance": {"properties": _keywords(*STANCE.label_names)},
        "created_at": _DATE,
        "timed": {"type": "boolean"},
        "text": _TEXT,
        "abusive": {"type": "byte"},  # 1 or 0 where scored, so that its average is the bullying share
        "likes": _LONG,
        "link": {"type": "keyword", "index": False, "doc_values": False},
        "internal": {
            "properties": {
                "format": {"type": "byte"},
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
    def __init__(
        self, client: Client, settings: ElasticsearchSettings, migrate: Callable[[str], None]
    ) -> None:
        """`migrate` rewrites the older documents of the posts index, whose name it is given."""
        self._client = client
        self._shards = settings.shards
        self._names = {kind: f"{settings.prefix}-{kind}" for kind in FIELDS}
        self._migrate = migrate
        self._checked = False
        self._migrated = False
        self._migrating = threading.Lock()

    def __getitem__(self, kind: str) -> str:
        """An index's name. The first use creates or upgrades the indices, and that of "posts" migrates it."""
        if not self._checked and (self.missing() or self._older()):
            self.create()
        self._checked = True
        if kind == "posts" and not self._migrated:
            with self._migrating:
                if not self._migrated and self._is_migrating():
                    self.migrate_posts()
                self._migrated = True
        return self._names[kind]

    def missing(self) -> list[str]:
        """Refuses indices that this release cannot use."""
        found = self._notes()
        return [name for name in self._names.values() if name not in found]

    def create(self) -> None:
        """Also upgrades older mappings. Repeatable, also by several processes at once."""
        missing, older = self.missing(), self._older()
        for kind, name in self._names.items():
            # Through a template, so that a write to an index that someone deleted gets the same mapping.
            self._client.request("PUT", f"/_index_template/{name}", self._template(kind))
            if name in missing:
                with _unless("resource_already_exists_exception"):
                    self._client.request("PUT", f"/{name}")
            elif name in older:
                self._upgrade(kind)
        self._checked = True

    def migrate_posts(self) -> None:
        name = self._names["posts"]
        self._migrate(name)
        if self._is_migrating():
            self._client.request("PUT", f"/{name}/_mapping", _mapping("posts"))

    def _upgrade(self, kind: str) -> None:
        # Mapping 2 only adds fields. The note stays on the posts until every one has been rewritten.
        name, mapping = (
            self._names[kind],
            _mapping(kind, migrating=True) if kind == "posts" else _mapping(kind),
        )
        try:
            self._client.request("PUT", f"/{name}/_mapping", mapping)
        except Refusal as refusal:
            raise TingchaoError(
                f"{refusal} Upgrading {name} needs the index privilege `manage`."
            ) from refusal

    def _is_migrating(self) -> bool:
        return "migrating" in self._notes().get(self._names["posts"], {})

    def _older(self) -> list[str]:
        return [name for name, notes in self._notes().items() if notes["tingchao"] < MAPPING_VERSION]

    def _notes(self) -> dict[str, Json]:
        """The `_meta` of each index that exists."""
        path = f"/{','.join(self._names.values())}/_mapping?ignore_unavailable=true"
        found = {
            name: one["mappings"].get("_meta", {}) for name, one in self._client.request("GET", path).items()
        }
        for name, notes in found.items():
            if "tingchao" not in notes:
                raise TingchaoError(
                    f"The index {name} is not tingchao's. Set another `elasticsearch.prefix`."
                )
            if notes["tingchao"] > MAPPING_VERSION:
                raise TingchaoError(
                    f"The index {name} was made by a newer tingchao (mapping {notes['tingchao']}; this one"
                    f" reads {MAPPING_VERSION}). Upgrade tingchao."
                )
        return found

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
                "mappings": _mapping(kind),
            },
        }


def _mapping(kind: str, **notes: object) -> Json:
    return {"_meta": {"tingchao": MAPPING_VERSION, **notes}, "dynamic": "strict", "properties": FIELDS[kind]}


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
