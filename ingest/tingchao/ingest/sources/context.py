"""What a source is lent for one poll."""

import hashlib
import hmac
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from tingchao.core.clock import Clock
from tingchao.core.errors import BadRecord
from tingchao.core.post import Post
from tingchao.core.topics import Topic
from tingchao.ingest.anonymiser import Anonymiser
from tingchao.ingest.door import Draft
from tingchao.ingest.sources.fetching import Fetcher


@dataclass(slots=True)
class Context:
    anonymiser: Anonymiser
    http: Fetcher
    clock: Clock
    watched_topics: Callable[[], Iterable[Topic]]
    key: bytes = field(repr=False)
    rejected: Counter[str] = field(default_factory=Counter)  # by reason

    def admit(self, draft: Draft) -> Post | None:
        """The draft as an anonymous post. None where it is unusable, which is counted and logged."""
        draft.crawled_at = draft.crawled_at or self.clock()
        try:
            return self.anonymiser.admit(draft)
        except BadRecord as reason:
            self.rejected[str(reason)] += 1
            return None

    def admit_all(self, drafts: Iterable[Draft]) -> list[Post]:
        return [post for draft in drafts if (post := self.admit(draft))]


def fingerprint(key: bytes, text: str) -> str:
    """Stands for a secret or a person's name in the store. Keyed, so that it cannot be guessed back."""
    return hmac.digest(key, text.encode(errors="replace"), "sha256")[:12].hex()


def address_id(address: str) -> str:
    """An id for a post that is known by its address, which often names the author."""
    return hashlib.sha256(address.encode(errors="replace")).hexdigest()[:32]
