"""What is usual for a group, how far it may drift, and how surely a window lies beyond that."""

from collections import Counter
from collections.abc import Hashable, Iterable
from math import copysign, log, sqrt
from typing import Final

from tingchao.alerts.timeline import Counts
from tingchao.core.rules import Rule

# What is assumed before any post has been seen.
TYPICAL_FLAGGED_SHARE: Final = 0.04
# However abusive other groups are, no more than this is expected of a new one.
HIGHEST_PRIOR_SHARE: Final = 0.08

_PRIOR_POSTS = 100  # a group's own history outweighs what is assumed of it from this many posts on
_POSTS_AN_HOUR = 100  # no hour weighs more, so that one busy hour cannot set a day's baseline
_POSTS_A_VOICE = 2


def usual_share(hours: Iterable[Counts], prior: float) -> float:
    """The share over these hours, shrunk toward `prior`."""
    posts, flagged = float(_PRIOR_POSTS), _PRIOR_POSTS * prior
    for hour in hours:
        weight = min(1, _POSTS_AN_HOUR / hour.posts) if hour.posts > 0 else 0
        posts += weight * hour.posts
        flagged += weight * min(max(hour.flagged, 0), hour.posts)
    return flagged / posts


def tolerated_share(usual: float, rule: Rule) -> float:
    """`ratio` multiplies the odds, so that even a group that is usually heated has room to get worse."""
    return max(rule.min_share, rule.ratio * usual / (1 - usual + rule.ratio * usual))


def without_repeaters(counts: Counts, voices: Counter[Hashable]) -> Counts:
    """One voice that floods a group is not evidence of many: its flagged posts count twice at most."""
    repeats = sum(max(0, posts - _POSTS_A_VOICE) for posts in voices.values())
    return Counts(counts.posts - repeats, counts.flagged - repeats)


def share_sigmas(counts: Counts, share: float) -> float:
    """The signed root of the binomial likelihood ratio, which stays near normal even for few posts."""
    expected = counts.posts * share
    deviance = _deviance(counts.flagged, expected) + _deviance(
        counts.posts - counts.flagged, counts.posts - expected
    )
    return copysign(sqrt(deviance), counts.flagged - expected)


def volume_sigmas(posts: int, expected: float) -> float:
    """The same for a Poisson count."""
    return copysign(sqrt(_deviance(posts, expected)), posts - expected)


def _deviance(seen: int, expected: float) -> float:
    surprise = seen * log(seen / max(expected, 1e-9)) if seen else 0
    return max(0, 2 * (surprise - seen + expected))
