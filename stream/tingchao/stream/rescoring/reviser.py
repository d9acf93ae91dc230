"""Redoes a batch of stored posts, with as little of the model as will do."""

import logging
import math
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace

from tingchao.core.analysis import Analysis, Analyzer, Passage
from tingchao.core.clock import now
from tingchao.core.errors import BadRecord
from tingchao.core.record import LIVE, Record
from tingchao.core.rescoring import Basis, update_progress
from tingchao.core.store import Store
from tingchao.core.tasks import tasks_in_force
from tingchao.stream import conversations
from tingchao.stream.scoring import analyze_each, is_current, is_of_basis, retagged

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class Counts:
    posts: int = 0
    changed: int = 0
    failed: int = 0  # the model or the store failed on them, so they keep the labels that they had

    def add(self, other: "Counts") -> None:
        self.posts += other.posts
        self.changed += other.changed
        self.failed += other.failed


class Reviser:
    """Safe to share between threads."""

    def __init__(self, store: Store, analyzer: Callable[[], Analyzer], *, to_new_model: bool = False) -> None:
        """`analyzer` is not called until a post needs it.

        Unless `to_new_model`, the labels that an older model gave stay, and so do posts that it failed on.
        """
        self._store = store
        self._analyzer = analyzer
        self._to_new_model = to_new_model

    def revise(self, records: Sequence[Record], basis: Basis) -> Counts:
        counts, moved = Counts(posts=len(records)), self._mend(records)
        while records:  # those that a live copy overtook go round again
            redone = [retagged(record, basis) for record in records]
            counts.failed += self._score(redone, basis)
            changed = [new for new, old in zip(redone, records, strict=True) if new != old]
            moved.difference_update(record.post.key for record in changed)  # counted once
            records = self._write(changed, counts) if changed else []
        counts.changed += len(moved)
        return counts

    def _mend(self, records: Sequence[Record]) -> set[str]:
        """Release 0.1.0 filed a reply to a reply under its parent. Returns the keys that moved."""
        if moved := conversations.mend(self._store, LIVE, [record.post for record in records]):
            update_progress(self._store.state, rewrote_at=now())
        return moved

    def _score(self, records: list[Record], basis: Basis) -> int:
        """Replaces those that are due. Returns how many the model failed on."""
        watchlist, model = basis.watchlist, self._analyzer().version if self._to_new_model else None
        due: dict[int, Passage] = {}
        for index, record in enumerate(records):
            passage = Passage(record.post.own_text, watchlist.targets_of(record.post))
            is_wanted = passage.text and (record.analysis or self._to_new_model)
            if is_wanted and not is_current(record.analysis, passage, basis, model):
                due[index] = passage
        if not due:
            return 0
        results = analyze_each(self._analyzer(), list(due.values()))
        untaught = tasks_in_force(self._store.state).keys() - basis.heads.tasks.keys()
        for index, result in zip(due, results, strict=True):
            if isinstance(result, Analysis):
                records[index] = self._with_result(records[index], result, untaught)
            else:
                logger.warning("Post %s keeps its labels: %s", records[index].post.key, result)
        if any(isinstance(result, Analysis) and not is_of_basis(result, basis) for result in results):
            # A head changed under way. If that were undone, nothing else would show that these are due.
            update_progress(self._store.state, outdated=True)
        return sum(isinstance(result, str) for result in results)

    def _with_result(self, record: Record, fresh: Analysis, untaught: Collection[str]) -> Record:
        old = record.analysis
        if old and old.model != fresh.model and not self._to_new_model:
            fresh = _keeping_older_model(old, fresh, untaught)
        # Later than what it replaces, even if that was scored on a machine whose clock is ahead.
        return Record(record.post, fresh, max(time.time(), math.nextafter(record.scored_at, math.inf)))

    def _write(self, records: list[Record], counts: Counts) -> list[Record]:
        """Returns those that were overtaken. Halves a batch that the store refuses."""
        # Before, so that no rule reads new labels unawares. After, so that the rules read them all.
        update_progress(self._store.state, rewrote_at=now())
        try:
            overtaken = self._store.revise(records)
        except BadRecord:
            if middle := len(records) // 2:
                return self._write(records[:middle], counts) + self._write(records[middle:], counts)
            logger.warning("Post %s keeps its labels: the store refuses the new ones", records[0].post.key)
            counts.failed += 1
            return []
        update_progress(self._store.state, rewrote_at=now())
        counts.changed += len(records) - len(overtaken)
        return overtaken


def _keeping_older_model(old: Analysis, fresh: Analysis, untaught: Collection[str]) -> Analysis:
    """Takes from `fresh` only what analysts asked for: taught labels, and stances that are new or taught."""
    kept = {task: found for task, found in old.predictions.items() if task in untaught}
    taught = {task: found for task, found in fresh.predictions.items() if task not in untaught}
    guesses = {stance.target: stance for stance in old.stance if not stance.taught}
    stances = (stance if stance.taught else guesses.get(stance.target, stance) for stance in fresh.stance)
    return replace(fresh, model=old.model, predictions=kept | taught, stance=tuple(stances))
