"""Keeps rescoring from rewriting incidents, and from looking like an event itself."""

from collections.abc import Callable
from datetime import datetime, timedelta

from tingchao.core.incident import Incident
from tingchao.core.measurement import Group
from tingchao.core.rescoring import current_basis, rescoring_progress, stored_progress
from tingchao.core.state import State

_REREADING = timedelta(minutes=1)  # while rescoring lasts
_LONGEST_WAIT = timedelta(minutes=5)  # for a topic's past, so that a slow rescoring cannot blind the rules


class Relabelling:
    def __init__(self, state: State) -> None:
        self._state = state
        self._read_writes_until: datetime | None = None
        self._read_at: datetime | None = None
        self._settled = set(current_basis(state).topics)
        self._waiting_since: datetime | None = None

    def calls_for_rereading(self, at: datetime) -> bool:
        """Whether the posts in memory are to be read afresh now. Ask before each reading."""
        progress = rescoring_progress(self._state)
        if progress.is_finished:
            self._settled, self._waiting_since = set(progress.basis.topics), None
        elif self._read_at and at - self._read_at < _REREADING:
            return False
        if progress.rewrote_at == self._read_writes_until:
            return False
        self._read_writes_until, self._read_at = progress.rewrote_at, at
        return True

    def unsettled_topics(self, at: datetime) -> set[Group]:
        """Those whose newest posts are tagged and older ones not yet, which would look like a spike."""
        changed = set(current_basis(self._state).topics) - self._settled
        self._waiting_since = (self._waiting_since or at) if changed else None
        if self._waiting_since and at - self._waiting_since > _LONGEST_WAIT:
            self._settled, self._waiting_since = self._settled | changed, None
            return set()
        return {Group("topic", topic.name) for topic in changed}

    def seal(self) -> Callable[[Incident], bool]:
        """Tells the incidents that were on record when stored posts were last rewritten."""
        rewrote_at = stored_progress(self._state).rewrote_at

        def is_sealed(incident: Incident) -> bool:
            return bool(
                rewrote_at and incident.opened_at and (incident.recorded_at or rewrote_at) <= rewrote_at
            )

        return is_sealed
