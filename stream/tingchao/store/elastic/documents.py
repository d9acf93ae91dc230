"""A record as a document of the posts index, and back."""

import secrets
from base64 import b64decode, b64encode
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Final

import orjson
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESSIV
from pydantic import BaseModel

from tingchao.core.analysis import Analysis, Stance
from tingchao.core.filter import spell_label
from tingchao.core.record import Record
from tingchao.core.state import Shelf, State
from tingchao.core.store import Mark
from tingchao.core.tasks import BULLYING
from tingchao.core.text import fold
from tingchao.store.elastic.client import Json
from tingchao.store.elastic.indices import MAPPING_VERSION, TASK_FIELDS
from tingchao.store.encoding import decode, decode_mark, encode
from tingchao.store.facts import certainty, fingerprint

EVERY_POST: Final = "*"  # among each post's labels, so that one aggregation counts posts and labels


class _Secret(BaseModel):
    value: str


def voice_secret(state: State) -> bytes:
    shelf = Shelf(state, "secrets", _Secret)
    secret = shelf.update("posts-index", lambda known: known or _Secret(value=secrets.token_hex(32)))
    return bytes.fromhex(secret.value)


def letters(text: str) -> str:
    """Each character as a word, so that a phrase query finds any substring, in any script."""
    return " __ ".join([" ".join(word) for word in text.split()])


class Documents:
    """Whoever opens Kibana can read the posts index whole. So that they cannot gather one author's
    posts, each voice is enciphered for its own post, under a key that the private index holds."""

    def __init__(self, secret: bytes) -> None:
        self._cipher = AESSIV(secret)

    def source(self, record: Record, run: str, written_at: float) -> Json:
        post, analysis = record.post, record.analysis or Analysis("", {})
        if post.voice:
            sealed = self._cipher.encrypt(post.voice.encode(), [post.key.encode()])
            record = replace(record, post=replace(post, voice=b64encode(sealed).decode()))
        mark, details = encode(record)
        spelled = {task: spell_label(task, found.label) for task, found in analysis.predictions.items()}
        return {
            "run": run,
            "key": post.key,
            "id": post.id,
            "platform": post.platform,
            "kind": post.kind,
            "topics": post.topics,
            "conversation": post.conversation,
            "model": analysis.model if record.analysis else None,
            **_results(analysis),
            "labels": [text for task, text in spelled.items() if task not in TASK_FIELDS],
            "created_at": post.created_at,
            "timed": post.precision != "day",
            "text": post.text,
            "likes": post.likes,
            "link": post.link,
            "internal": {
                "format": MAPPING_VERSION,
                "at": post.created_at.timestamp(),
                "written_at": written_at,
                "letters": letters(fold(post.text)),
                "labels": [EVERY_POST, *spelled.values()],
                "certainty": certainty(record),
                "fingerprint": fingerprint(post.id),
                "mark": b64encode(mark).decode(),
            },
            # As a string, which the server passes over without parsing.
            "record": (b"[%b,%b]" % (mark, details)).decode(),
        }

    def records(self, hits: Sequence[Json]) -> list[Record]:
        records = [decode(*orjson.loads(hit["_source"]["record"])) for hit in hits]
        for record in records:
            record.post.voice = self._voice(record.post.key, record.post.voice)
        return records

    def mark(self, hit: Json) -> Mark:
        mark = decode_mark(orjson.loads(b64decode(hit["fields"]["internal.mark"][0] + "==")))
        return mark._replace(voice=self._voice(mark.key, mark.voice))

    def _voice(self, key: str, sealed: str | None) -> str | None:
        try:
            return sealed and self._cipher.decrypt(b64decode(sealed), [key.encode()]).decode()
        except InvalidTag:  # the key was lost with the private index, so the post is a voice of its own
            return None


def _results(analysis: Analysis) -> Json:
    bullying = analysis.bullying
    return {
        **{task: analysis.label_of(task) for task in TASK_FIELDS},
        "abusive": int(bullying.label in BULLYING.flagged) if bullying else None,
        "targets": [stance.target for stance in analysis.stance],
        "stance": _targets_by_label(analysis.stance),
        "taught_targets": [stance.target for stance in analysis.stance if stance.taught],
        "taught_stance": _targets_by_label(stance for stance in analysis.stance if stance.taught),
    }


def _targets_by_label(stances: Iterable[Stance]) -> dict[str, list[str]]:
    targets: dict[str, list[str]] = {}
    for stance in stances:
        targets.setdefault(stance.label, []).append(stance.target)
    return targets
