"""The batch step: route, file, analyse, store. It knows nothing of where posts come from."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from tingchao.core.analysis import Analysis, Analyzer, Passage
from tingchao.core.post import Post
from tingchao.core.record import LIVE, Record, merge_records
from tingchao.core.rescoring import Basis, current_basis, note_stored
from tingchao.core.store import Store
from tingchao.stream import conversations, metrics
from tingchao.stream.batching import overlapped
from tingchao.stream.scoring import analyze_each, is_current, retagged

logger = logging.getLogger(__name__)


class Failure(NamedTuple):
    post: Post
    reason: str


@dataclass(slots=True)
class Outcome:
    posts: int
    new: int
    unscored: list[Failure] = field(default_factory=list)  # stored and counted, but inference failed


class BatchStep:
    """Repeatable, and safe to run in any order and at the same time: the store merges copies."""

    def __init__(
        self, analyzer: Analyzer, store: Store, refer: Callable[[Sequence[Post], str], None] | None = None
    ) -> None:
        """`refer` is shown the posts of each stored batch, and passes some on to fact checking."""
        self._analyzer = analyzer
        self._store = store
        self._refer = refer

    def process(self, posts: Sequence[Post], run: str = LIVE) -> Outcome:
        """Block until the posts are durably stored. After an `Outage`, call again with the same posts."""
        with metrics.BATCH_SECONDS.time():
            # Read for every batch, so that an edit in the dashboard applies to the very next post.
            basis = current_basis(self._store.state)
            arrived = _without_repeats(basis.watchlist.tag(post) for post in posts)
            stored = self._store.get(list(arrived), run)
            records = [
                _merged(stored[key], post, basis) if key in stored else Record(post)
                for key, post in arrived.items()
            ]
            filed = conversations.filed(self._store, run, [record.post for record in records])
            for record, post in zip(records, filed, strict=True):
                record.post = post
            unscored = self._score(records, basis)
            changed = [record for record in records if record != stored.get(record.post.key)]
            new = self._store.upsert(changed, run)
            # Merging only adds topics, and a fuller text may hold an exclusion.
            if narrowed := [record for record in changed if _lost_topics(stored, record)]:
                self._store.revise(narrowed, run)
            # Nor does merging know which of two conversations is the higher.
            if moved := [post for post in filed if _has_moved(stored, post)]:
                self._store.refile(moved, run)
            # Also for unchanged posts: an outage may have ended the last attempt just here.
            conversations.settle(self._store, run, filed)
            if changed and run == LIVE:
                note_stored(self._store.state, basis)
            if self._refer:
                self._refer([record.post for record in records], run)
        metrics.POSTS.inc(len(posts))
        metrics.BATCH_SIZE.observe(len(posts))
        metrics.REJECTS.labels("inference").inc(len(unscored))
        return Outcome(len(posts), new, unscored)

    def process_all(self, batches: Iterable[Sequence[Post]], run: str = LIVE) -> Iterator[Outcome]:
        """Outcomes in order."""
        return overlapped(partial(self.process, run=run), batches)

    def _score(self, records: list[Record], basis: Basis) -> list[Failure]:
        due: list[tuple[Record, Passage]] = []
        watchlist, model = basis.watchlist, self._analyzer.version
        for record in records:
            passage = Passage(record.post.own_text, watchlist.targets_of(record.post))
            if passage.text and not is_current(record.analysis, passage, basis, model):
                due.append((record, passage))
        failures = []
        results = analyze_each(self._analyzer, [passage for _, passage in due]) if due else []
        scored_at = time.time()
        for (record, _), result in zip(due, results, strict=True):
            if isinstance(result, Analysis):
                record.analysis, record.scored_at, record.borrowed = result, scored_at, ()
            else:
                logger.warning("Post %s is stored without labels: %s", record.post.key, result)
                failures.append(Failure(record.post, result))
        return failures


def _merged(stored: Record, copy: Post, basis: Basis) -> Record:
    merged = merge_records(stored, Record(copy))
    return retagged(replace(merged, post=conversations.merge_threads(stored.post, copy)), basis)


def _has_moved(stored: Mapping[str, Record], post: Post) -> bool:
    return post.key in stored and stored[post.key].post.conversation != post.conversation


def _lost_topics(stored: Mapping[str, Record], record: Record) -> bool:
    known = stored.get(record.post.key)
    return known is not None and not set(known.post.topics) <= set(record.post.topics)


def _without_repeats(posts: Iterable[Post]) -> dict[str, Post]:
    by_key: dict[str, Post] = {}
    for post in posts:
        key = post.key
        by_key[key] = conversations.merge_threads(by_key[key], post) if key in by_key else post
    return by_key
