"""The slow lane: posts that resemble the evidence library are referred to it, and checked there."""

import hashlib
import logging
import os
import re
import sys
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from tingchao.core.claims import (
    Checker,
    Evidence,
    Finding,
    Library,
    Statement,
    Verdict,
    findings,
    stored_posts,
    verdict_name,
    verdicts,
)
from tingchao.core.clock import now
from tingchao.core.filter import Filter
from tingchao.core.log import LaneFull, Log
from tingchao.core.post import Post
from tingchao.core.store import Store
from tingchao.core.text import fold, own_words
from tingchao.stream import metrics

logger = logging.getLogger(__name__)

_NICENESS = 19
_POSTS_AT_ONCE = 1000
_LINK_OF_CHAIN = re.compile(r"[/／]{2}\s?[@＠][^\s:：]*[:：]?")


class ClaimLane:
    """Both ends of the lane. While the library is empty, each costs one small read a batch."""

    def __init__(
        self, store: Store, log: Callable[[], Log], checker_of: Callable[[Sequence[Evidence]], Checker]
    ) -> None:
        self._store = store
        self._log = log
        self._checker_of = checker_of
        self._library = Library(store.state)
        self._known: tuple[str | None, Checker | None] = (None, None)
        self._is_full = False
        self._indexing = threading.Lock()
        self._background = ThreadPoolExecutor(1, "claims", _give_way)

    def refer(self, posts: Sequence[Post], run: str) -> None:
        """Append the posts that resemble the library to the lane. A full lane must not hold them up."""
        try:
            if self._append(self._resembling(posts), run):
                self._is_full = False
        except LaneFull:
            metrics.SKIPPED_REFERRALS.inc()
            if not self._is_full:
                logger.warning(
                    "The claims lane is full, so new posts are stored without a fact check. "
                    "Once it has room, check them with `tingchao evidence recheck`."
                )
            self._is_full = True

    def refer_stored(self, where: Filter) -> int:
        """Refer posts that were stored earlier. Returns how many."""
        self._store.refresh()
        posts = (record.post for record in self._store.scan(where))
        return self._append(self._resembling(posts), where.run)

    def withdraw(self, ids: Collection[str]) -> int:
        """Take back the verdicts that cite these documents, and refer their posts again. Returns how many."""
        shelf = verdicts(self._store.state)
        stale = [v for v in shelf.all().values() if any(source.id in ids for source in v.evidence)]
        for verdict in stale:
            shelf.remove(verdict.name)
        for run in {verdict.run for verdict in stale}:
            keys = [verdict.post for verdict in stale if verdict.run == run]
            self._append(self._resembling(stored_posts(self._store, keys, run)), run)
        return len(stale)

    def process(self, posts: Sequence[Post], run: str) -> None:
        """Block until the posts' verdicts are stored. Repeatable, so after an `Outage` call it again."""
        edition, checker = self._current()
        if edition is None:
            return
        shelf = verdicts(self._store.state)
        reached = {}
        # As stored, since a post may have grown or been deleted while it waited.
        for post in stored_posts(self._store, [post.key for post in posts], run):
            name = verdict_name(run, post.created_at, post.key)
            statement = _statement_of(post, checker) if checker else None
            if (
                checker
                and statement
                and (finding := self._finding(statement.claim, edition, checker)).evidence
            ):
                reached[name] = _verdict(run, post, statement, finding, checker.version)
            else:
                shelf.remove(name)
        shelf.put_all(reached)

    def _resembling(self, posts: Iterable[Post]) -> Iterator[Post]:
        _, checker = self._current()
        if checker:
            yield from (post for post in posts if _statement_of(post, checker))

    def _append(self, posts: Iterator[Post], run: str) -> int:
        appended = 0
        while batch := list(islice(posts, _POSTS_AT_ONCE)):
            self._log().append(batch, run, "claims")
            appended += len(batch)
        return appended

    def _finding(self, claim: str, edition: str, checker: Checker) -> Finding:
        shelf = findings(self._store.state)
        name = hashlib.sha256(f"{edition} {checker.version} {fold(claim)}".encode()).hexdigest()
        if (finding := shelf.get(name)) is None:
            finding = self._background.submit(checker.check, claim).result()
            shelf.put(name, finding)
        return finding

    def _current(self) -> tuple[str | None, Checker | None]:
        with self._indexing:
            if (edition := self._library.edition()) != self._known[0]:
                documents = self._library.documents()
                self._known = (edition, self._checker_of(documents) if documents else None)
            return self._known


def _give_way() -> None:
    """Live posts get the processor first. Only Linux sets a priority for one thread."""
    if sys.platform == "linux":
        os.nice(_NICENESS)


def _statement_of(post: Post, checker: Checker) -> Statement | None:
    """A bare repost passes on what it quotes. A writer who adds words is judged by those alone."""
    words = next(filter(None, map(own_words, _LINK_OF_CHAIN.split(post.text))), "")
    return checker.statement_in(words)


def _verdict(run: str, post: Post, statement: Statement, finding: Finding, model: str) -> Verdict:
    # "Stop sharing it, the dam is sound" sounds like debunking, but it asserts a supported claim.
    corrects = statement.role == "debunks" and finding.verdict == "supported" and not statement.reported
    source = finding.evidence[0]
    return Verdict(
        run=run,
        post=post.key,
        created_at=post.created_at,
        topics=post.topics,
        conversation=post.conversation,
        claim=statement.claim,
        role="spreads" if corrects else statement.role,
        verdict=finding.verdict,
        confidence=finding.scores.get(finding.verdict, 0),
        evidence=finding.evidence,
        subject=source.id,
        subject_title=source.title or source.text[:40],
        model=model,
        checked_at=now(),
    )
