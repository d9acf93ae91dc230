"""Brings the posts of a format 1 index to format 2, in place and with no script on the server.

A document is rewritten only if it is still as it was read, and a rewritten one no longer matches the search.
So a migration that is killed goes on where it stopped, and several processes may run it at once.
"""

import logging
from hashlib import shake_256
from typing import Final

from tingchao.core.state import State
from tingchao.core.topics import watched_topics
from tingchao.store.elastic.client import Client, conditional_write
from tingchao.store.elastic.documents import Documents, voice_secret
from tingchao.store.format_1 import Format1

logger = logging.getLogger(__name__)

_POSTS_AT_ONCE = 1000
_IN_FORMAT_1: Final = {"bool": {"must_not": {"exists": {"field": "internal.format"}}}}


def migrate(client: Client, index: str, state: State) -> None:
    secret = voice_secret(state)
    documents, format_1 = Documents(secret), Format1(watched_topics(state).all().values())
    search = {
        "query": _IN_FORMAT_1,
        "sort": ["run", "key"],
        "seq_no_primary_term": True,
        "_source": ["run", "record", "internal.written_at"],
    }
    while count := _waiting(client, index):
        logger.warning("Bringing %d stored posts to format 2. If interrupted, this resumes.", count)
        for hits in client.pages(index, search, _POSTS_AT_ONCE):
            actions = []
            for hit in hits:
                old = hit["_source"]
                record = format_1.read(old["record"])
                record.post.voice = record.post.voice and _voice(secret, record.post.key, record.post.voice)
                source = documents.source(record, old["run"], old["internal"]["written_at"])
                actions.append(conditional_write(hit["_id"], source, hit))
            client.bulk(index, actions)


def _waiting(client: Client, index: str) -> int:
    client.refresh(index)
    answer = client.search(index, {"size": 0, "query": _IN_FORMAT_1, "track_total_hits": True})
    return int(answer["hits"]["total"]["value"])


def _voice(secret: bytes, key: str, enciphered: str) -> str:
    """Undoes format 1's cipher."""
    data = bytes.fromhex(enciphered)
    stream = shake_256(secret + key.encode()).digest(len(data))
    return bytes(a ^ b for a, b in zip(data, stream, strict=True)).decode(errors="replace")
