"""The batch step: route, analyse, store. It knows nothing of where posts come from."""

import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import NamedTuple

from tingchao.core.analysis import Analysis, Analyzer, Passage
from tingchao.core.post import Post, merge_posts
from tingchao.core.record import LIVE, Record, merge_records
from tingchao.core.store import Store
from tingchao.core.topics import Watchlist, watched_topics
from tingchao.stream import metrics

logger = logging.getLogger(__name__)

_BATCHES_IN_FLIGHT = 2
_HARMLESS = Passage("今天天气不错", ("天气",))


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
        self._watched: tuple[object, Watchlist] = ({}, Watchlist(()))

    def process(self, posts: Sequence[Post], run: str = LIVE) -> Outcome:
        """Block until the posts are durably stored. After an `Outage`, call again with the same posts."""
        with metrics.BATCH_SECONDS.time():
            watchlist = self._watchlist()
            arrived = _without_repeats(watchlist.tag(post) for post in posts)
            stored = self._store.get(list(arrived), run)
            records = [
                merge_records(stored[key], Record(post)) if key in stored else Record(post)
                for key, post in arrived.items()
            ]
            unscored = self._score(records, watchlist)
            new = self._store.upsert([r for r in records if r != stored.get(r.post.key)], run)
            if self._refer:
                self._refer([record.post for record in records], run)
        metrics.POSTS.inc(len(posts))
        metrics.BATCH_SIZE.observe(len(posts))
        metrics.REJECTS.labels("inference").inc(len(unscored))
        return Outcome(len(posts), new, unscored)

    def process_all(self, batches: Iterable[Sequence[Post]], run: str = LIVE) -> Iterator[Outcome]:
        """Outcomes in order. One batch is read or written while another is scored."""
        with ThreadPoolExecutor(_BATCHES_IN_FLIGHT, "step") as pool:
            pending: deque[Future[Outcome]] = deque()
            for batch in batches:
                pending.append(pool.submit(self.process, batch, run))
                if len(pending) > _BATCHES_IN_FLIGHT:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    def _watchlist(self) -> Watchlist:
        # Read for every batch, so that a topic added in the dashboard applies to the very next post.
        topics = watched_topics(self._store.state).all()
        known, watchlist = self._watched
        if topics != known:
            watchlist = Watchlist(topics.values())
            self._watched = (topics, watchlist)
        return watchlist

    def _score(self, records: list[Record], watchlist: Watchlist) -> list[Failure]:
        due: list[tuple[Record, Passage]] = []
        for record in records:
            passage = Passage(record.post.own_text, watchlist.targets_of(record.post))
            if passage.text and not self._answers(record.analysis, passage):
                due.append((record, passage))
        failures = []
        results = self._analyze([passage for _, passage in due]) if due else []
        scored_at = time.time()
        for (record, _), result in zip(due, results, strict=True):
            if isinstance(result, Analysis):
                record.analysis, record.scored_at, record.borrowed = result, scored_at, ()
            else:
                logger.warning("Post %s is stored without labels: %s", record.post.key, result)
                failures.append(Failure(record.post, result))
        return failures

    def _answers(self, analysis: Analysis | None, passage: Passage) -> bool:
        return (
            analysis is not None
            and analysis.model == self._analyzer.version
            and {stance.target for stance in analysis.stance}.issuperset(passage.targets)
        )

    def _analyze(self, passages: list[Passage]) -> Sequence[Analysis | str]:
        """Halve a failing batch until the passages to blame stand alone; they get a reason instead."""
        try:
            return self._analyzer.analyze(passages)
        except Exception as error:
            # If a harmless text fails too, no post is to blame: let that stop the process.
            self._analyzer.analyze([_HARMLESS])
            if len(passages) == 1:
                return [f"inference failed with {type(error).__name__}"]
        middle = len(passages) // 2
        return [*self._analyze(passages[:middle]), *self._analyze(passages[middle:])]


def _without_repeats(posts: Iterable[Post]) -> dict[str, Post]:
    by_key: dict[str, Post] = {}
    for post in posts:
        key = post.key
        by_key[key] = merge_posts(by_key[key], post) if key in by_key else post
    return by_key
