"""The largest topics, conversations and platforms, and the topics that are gaining on the rest."""

from dataclasses import dataclass
from typing import Final, Literal

from tingchao.core.filter import Filter
from tingchao.core.store import Grouping
from tingchao.core.tasks import BULLYING
from tingchao.dashboard.backend import LEISURELY, Backend, shared
from tingchao.dashboard.queries.counts import Share, lead, total
from tingchao.dashboard.queries.labels import by_label
from tingchao.dashboard.queries.scope import Scope

RANKED: Final = 50

_FEWEST_POSTS: Final = 5
_LEAST_LEAD: Final = 3.0
_LEAST_GROWTH: Final = 1.5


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


def largest(
    backend: Backend, where: Filter, by: Literal["topic", "conversation", "platform"], limit: int
) -> list[Group]:
    # A short list costs as much as one of `RANKED`, which several panels can then share.
    return _largest(backend, where, by, max(limit, RANKED))[:limit]


@shared(LEISURELY)
def _largest(backend: Backend, where: Filter, by: Grouping, limit: int) -> list[Group]:
    return [
        Group(
            tally.group,
            tally.posts,
            Share(tally.abusive, tally.scored),
            by_label(BULLYING, tally.of(BULLYING.name)),
        )
        for tally in backend.store.tally(where, by=by, top=limit)
        if tally.group
        and (by != "conversation" or tally.posts > 1)  # a post with no replies is no conversation
    ]


def latest_quarter(scope: Scope) -> tuple[Filter, Filter]:
    """The last quarter of the period, and the three before it: what "emerging" compares."""
    turn = scope.end - max(len(scope.starts) // 4, 1) * scope.step
    return scope.between(turn, scope.end), scope.between(scope.start, turn)


@shared(LEISURELY)
def emerging_topics(backend: Backend, scope: Scope, limit: int) -> list[Riser]:
    lately, before = latest_quarter(scope)
    posts_lately, posts_before = total(backend, lately).posts, total(backend, before).posts
    recent = {group.name: group.posts for group in largest(backend, lately, "topic", RANKED)}
    whole = {group.name: group.posts for group in largest(backend, scope.where, "topic", RANKED)}

    def riser(name: str, earlier: int) -> Riser:
        # Counts that were taken moments apart may disagree by a few posts.
        now = recent[name]
        return Riser(name, Share(now, max(posts_lately, now)), Share(earlier, max(posts_before, earlier)))

    # A topic that is not among the period's largest has at most as many posts as the last of them.
    most = min(whole.values(), default=0)
    cautious = (riser(name, max(whole.get(name, most) - posts, 0)) for name, posts in recent.items())
    likeliest = clearest(list(cautious))[:limit]
    return clearest(
        [riser(each.name, backend.store.count(before.but(topic=each.name))) for each in likeliest]
    )


def clearest(risers: list[Riser]) -> list[Riser]:
    standing_out = (riser for riser in risers if riser.stands_out)
    return sorted(standing_out, key=lambda riser: (-lead(riser.share, riser.elsewhere), riser.name))
