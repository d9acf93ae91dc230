"""A record as a document of the posts index, and back."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import replace
from hashlib import shake_256

import orjson

from tingchao.core.analysis import ABUSIVE
from tingchao.core.record import Record
from tingchao.core.store import Mark
from tingchao.core.text import fold
from tingchao.store.elastic.client import Json
from tingchao.store.facts import RECORDS, certainty, fingerprint, mark_from_json, mark_of, record_json


def letters(text: str) -> str:
    """Each character as a word, so that a phrase query finds any substring, in any script."""
    return " __ ".join([" ".join(word) for word in text.split()])


class Documents:
    """Whoever opens Kibana can read the posts index whole. So that they cannot gather one author's
    posts, each voice is enciphered for its own post, under a key that the private index holds."""

    def __init__(self, secret: bytes) -> None:
        self._secret = secret

    def source(self, record: Record, run: str, written_at: float) -> Json:
        post = record.post
        if post.voice is not None:
            post = replace(post, voice=self._cipher(post.key, post.voice.encode()).hex())
            record = replace(record, post=post)
        encoded = record_json(record)
        mark = mark_of(record)
        stance: dict[str, list[str]] = {}
        for target, label in mark.stance:
            stance.setdefault(label, []).append(target)
        return {
            "run": run,
            "key": mark.key,
            "id": post.id,
            "platform": post.platform,
            "kind": post.kind,
            "topics": post.topics,
            "conversation": post.conversation,
            "model": record.analysis.model if record.analysis else None,
            "bullying": mark.bullying,
            "abusive": int(mark.bullying in ABUSIVE) if mark.bullying else None,
            "ethics": mark.ethics,
            "category": mark.category,
            "targets": [target for target, _ in mark.stance],
            "stance": stance,
            "created_at": post.created_at,
            "timed": post.precision != "day",
            "text": post.text,
            "likes": post.likes,
            "link": post.link,
            "internal": {
                "at": mark.at,
                "written_at": written_at,
                "letters": letters(fold(post.text)),
                # One field to count by instead of three.
                "labels": f"{mark.bullying or ''},{mark.ethics or ''},{mark.category or ''}",
                "certainty": certainty(mark),
                "fingerprint": fingerprint(post.id),
                "mark": b64encode(orjson.dumps(tuple(mark))).decode(),
            },
            "record": encoded.decode(),  # as a string, which the server passes over without parsing
        }

    def records(self, hits: Sequence[Json]) -> list[Record]:
        records = RECORDS.validate_json(f"[{','.join([hit['_source']['record'] for hit in hits])}]")
        for record in records:
            record.post.voice = self._voice(record.post.key, record.post.voice)
        return records

    def mark(self, hit: Json) -> Mark:
        mark = mark_from_json(orjson.loads(b64decode(hit["fields"]["internal.mark"][0] + "==")))
        return mark._replace(voice=self._voice(mark.key, mark.voice))

    def _voice(self, key: str, enciphered: str | None) -> str | None:
        if enciphered is None:
            return None
        # Under a key that was lost with the private index, each post is a voice of its own.
        return self._cipher(key, bytes.fromhex(enciphered)).decode(errors="replace")

    def _cipher(self, key: str, data: bytes) -> bytes:
        """Its own inverse."""
        stream = shake_256(self._secret + key.encode()).digest(len(data))
        return (int.from_bytes(data) ^ int.from_bytes(stream)).to_bytes(len(data))
