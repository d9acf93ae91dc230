"""Goes through the stored posts from the newest to the oldest, and keeps its place in the store."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from tingchao.core.filter import Filter
from tingchao.core.record import Record
from tingchao.core.rescoring import Basis, Period, Rescoring, current_basis, stored_progress, update_progress
from tingchao.core.store import Store
from tingchao.stream.batching import BatchLimits, batches_of, overlapped, tokens_of
from tingchao.stream.rescoring.reviser import Counts, Reviser

Report = Callable[[int, int], None]  # is given the posts that are done, and how many there are

_STRIDE = 4000  # posts between two saves of the place
_NEWEST = 500  # posts that are redone at once after each change
_LIMITS = BatchLimits(tokens=16_384)  # a live batch may have to wait until one has been scored


class Sweep:
    """For the process whose turn it is. `give_way` is called before each batch."""

    def __init__(
        self, store: Store, reviser: Reviser, give_way: Callable[[], None], stride: int = _STRIDE
    ) -> None:
        self._store = store
        self._reviser = reviser
        self._give_way = give_way
        self._stride = stride

    def advance(self) -> Rescoring:
        """Take the next stride toward the current basis. Repeat it until the result `is_finished`."""
        progress, basis = stored_progress(self._store.state), current_basis(self._store.state)
        if progress.outdated or progress.basis != basis:
            progress = self._take_up(progress, basis)
        if not progress.remaining:
            return progress
        (period, *later) = progress.remaining
        counts, rest = self._newest_stride(Filter(since=period.since, until=period.until), basis)
        remaining = (Period(rest.since, rest.until), *later) if rest else tuple(later)
        if not remaining:
            self._store.refresh()
        return update_progress(self._store.state, remaining=remaining, done=progress.done + counts.posts)

    def cover(self, where: Filter, report: Report) -> Counts:
        """Go through some posts once. It saves no place: those that are done are skipped the next time."""
        self._store.refresh()
        counts, total = Counts(), self._store.count(where)
        rest: Filter | None = where
        while rest:
            stride, rest = self._newest_stride(rest, current_basis(self._store.state))
            counts.add(stride)
            report(counts.posts, total)
        self._store.refresh()
        return counts

    def _take_up(self, progress: Rescoring, basis: Basis) -> Rescoring:
        """After a change, go on from the same place and come round to it again.

        Starting afresh would never reach old posts while an analyst keeps teaching.
        """
        place = progress.remaining[0].until if progress.remaining else None
        remaining = (Period(until=place), Period(since=place)) if place else (Period(),)
        update_progress(self._store.state, basis=basis, remaining=remaining, done=0, outdated=False)
        # Only now: a batch that is stored later sees the new basis, and says if it used the old one.
        self._store.refresh()
        progress = update_progress(self._store.state, total=self._store.count(Filter()))
        self._revise(self._store.page(Filter(), limit=min(_NEWEST, self._stride)), basis)
        self._store.refresh()
        return progress

    def _newest_stride(self, where: Filter, basis: Basis) -> tuple[Counts, Filter | None]:
        """Also returns what is left of `where`. Posts of one instant are never split."""
        last = self._store.page(where, limit=1, offset=self._stride - 1)
        if not last:
            return self._revise(self._store.scan(where), basis), None
        edge = last[0].post.created_at
        return self._revise(self._store.scan(where.but(since=edge)), basis), where.but(until=edge)

    def _revise(self, records: Iterable[Record], basis: Basis) -> Counts:
        counts = Counts()
        for batch in overlapped(partial(self._reviser.revise, basis=basis), self._batches(records)):
            counts.add(batch)
        return counts

    def _batches(self, records: Iterable[Record]) -> Iterator[list[Record]]:
        for batch in batches_of(records, _LIMITS, lambda record: tokens_of(record.post)):
            self._give_way()
            yield batch
