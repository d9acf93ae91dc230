"""The largest topics and conversations, and the topics that are gaining on the rest."""

from dataclasses import dataclass
from typing import Final, Literal

from tingchao.core.filter import Filter
from tingchao.dashboard.backend import LEISURELY, Backend, shared
from tingchao.dashboard.queries.counts import Share, lead, total
from tingchao.dashboard.queries.scope import Scope
from tingchao.dashboard.queries.summary import by_label

_FEWEST_POSTS: Final = 5
_LEAST_LEAD: Final = 3.0
_LEAST_GROWTH: Final = 1.5
_CANDIDATES: Final = 30


@dataclass
class Group:
    name: str
    posts: int
    abusive: Share
    bullying: dict[str, int]


@dataclass
class Riser:
    """Something that takes a clearly larger share of the posts in one set than in another."""

    name: str
    share: Share
    elsewhere: Share

    @property
    def stands_out(self) -> bool:
        return (
            self.share.count >= _FEWEST_POSTS
            and lead(self.share, self.elsewhere) >= _LEAST_LEAD
            and (self.share.value or 0) >= _LEAST_GROWTH * (self.elsewhere.value or 0)
        )


@shared(LEISURELY)
def largest(backend: Backend, where: Filter, by: Literal["topic", "conversation"], limit: int) -> list[Group]:
    return [
        Group(
            tally.group, tally.posts, Share(tally.abusive, tally.scored), by_label("bullying", tally.bullying)
        )
        for tally in backend.store.tally(where, by=by, top=limit)
        if tally.group
    ]


def latest_quarter(scope: Scope) -> tuple[Filter, Filter]:
    """The last quarter of the period, and the three before it: what "emerging" compares."""
    turn = scope.end - max(len(scope.starts) // 4, 1) * scope.step
    return scope.between(turn, scope.end), scope.between(scope.start, turn)


@shared(LEISURELY)
def emerging_topics(backend: Backend, scope: Scope, limit: int) -> list[Riser]:
    lately, before = latest_quarter(scope)
    posts_lately, posts_before = total(backend, lately).posts, total(backend, before).posts
    known = {group.name: group.posts for group in largest(backend, before, "topic", 10 * _CANDIDATES)}
    all_known = len(known) < 10 * _CANDIDATES

    def riser(group: Group) -> Riser:
        earlier = known.get(group.name, 0)
        if not (earlier or all_known):
            earlier = backend.store.count(before.but(topic=group.name))
        # Counts that were taken moments apart may disagree by a few posts.
        return Riser(
            group.name,
            Share(group.posts, max(posts_lately, group.posts)),
            Share(earlier, max(posts_before, earlier)),
        )

    return clearest([riser(group) for group in largest(backend, lately, "topic", _CANDIDATES)])[:limit]


def clearest(risers: list[Riser]) -> list[Riser]:
    standing_out = (riser for riser in risers if riser.stands_out)
    return sorted(standing_out, key=lambda riser: (-lead(riser.share, riser.elsewhere), riser.name))
