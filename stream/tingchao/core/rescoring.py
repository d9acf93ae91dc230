"""How far stored posts have been brought up to the watched topics and taught heads."""

from functools import cached_property, lru_cache
from typing import NamedTuple

from pydantic import BaseModel, ConfigDict

from tingchao.core.clock import Moment
from tingchao.core.state import Shelf, State
from tingchao.core.teaching import HeadRevisions, head_revisions
from tingchao.core.topics import Topic, Watchlist, watched_topics

_NAME = "progress"


class Basis(BaseModel):
    """What analysts can change, and stored posts follow. The model is no part of it."""

    model_config = ConfigDict(frozen=True)

    topics: tuple[Topic, ...] = ()
    heads: HeadRevisions = HeadRevisions()

    @cached_property
    def watchlist(self) -> Watchlist:
        return _watchlist(self.topics)


class Period(NamedTuple):
    """Of event time. An end that is None is open."""

    since: Moment | None = None
    until: Moment | None = None


class Rescoring(BaseModel):
    model_config = ConfigDict(frozen=True)

    basis: Basis = Basis()  # what the posts are being brought up to
    remaining: tuple[Period, ...] = ()  # each is gone through from its newest post
    done: int = 0  # posts gone through since the basis last changed
    total: int = 0
    outdated: bool = False  # there is a change that `remaining` does not cover yet
    rewrote_at: Moment | None = None  # when a stored post was last changed, by `rescore` too

    @property
    def is_finished(self) -> bool:
        return not (self.remaining or self.outdated)

    @property
    def share(self) -> float:
        """Of the work that is done, from 0 to 1."""
        if self.is_finished:
            return 1.0
        return 0.0 if self.outdated else min(1.0, self.done / max(1, self.total))


def current_basis(state: State) -> Basis:
    return Basis(topics=tuple(watched_topics(state).all().values()), heads=head_revisions(state))


def rescoring_progress(state: State) -> Rescoring:
    """Unfinished from the moment of an edit, also while no process works on it."""
    progress = stored_progress(state)
    is_outdated = progress.outdated or progress.basis != current_basis(state)
    return progress.model_copy(update={"outdated": is_outdated})


def stored_progress(state: State) -> Rescoring:
    return _shelf(state).get(_NAME) or Rescoring()


def update_progress(state: State, **changes: object) -> Rescoring:
    return _shelf(state).update(_NAME, lambda known: (known or Rescoring()).model_copy(update=changes))


def note_stored(state: State, basis: Basis) -> None:
    """Call it after storing posts. If the basis changed meanwhile, rescoring may have passed them by."""
    if stored_progress(state).basis != basis:
        update_progress(state, outdated=True)


def _shelf(state: State) -> Shelf[Rescoring]:
    return Shelf(state, "rescoring", Rescoring)


@lru_cache(maxsize=2)
def _watchlist(topics: tuple[Topic, ...]) -> Watchlist:
    return Watchlist(topics)
