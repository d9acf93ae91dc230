"""The claims in circulation: each with its verdict, its sources and its course over time."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Final, get_args

from tingchao.core.claims import Evidence, Label, Role, Verdict, verdicts_between
from tingchao.core.clock import floor_time
from tingchao.core.filter import Filter
from tingchao.dashboard.backend import LIVELY, Backend, shared
from tingchao.dashboard.queries.harm import is_harmful
from tingchao.dashboard.queries.scope import Scope

_URGENCY: Final[tuple[Label, ...]] = ("refuted", "supported", "not_enough_info")
_WORDINGS: Final = 3
_POSTS_LINKED: Final = 50


@dataclass
class Wording:
    text: str
    posts: int
    abusive: bool  # the first post to use it was flagged, or not scored


@dataclass
class Claim:
    """All the posts whose claims one document settles the same way, however they word them."""

    verdict: Label
    subject: str
    subject_title: str
    wordings: list[Wording]  # the commonest
    evidence: tuple[Evidence, ...]  # for the first of them
    posts: dict[Role, int]
    buckets: dict[Role, list[int]]  # one count for each of `Circulation.starts`
    first_at: datetime
    last_at: datetime
    newest_posts: list[str]  # ids


@dataclass
class Circulation:
    total: int
    starts: list[datetime]
    claims: list[Claim]  # the refuted first, and among them the most spread


@shared(LIVELY)
def circulation(backend: Backend, scope: Scope, limit: int) -> Circulation:
    groups: dict[tuple[str, Label], list[Verdict]] = defaultdict(list)
    for verdict in _matching(backend, scope.where):
        groups[verdict.subject, verdict.verdict].append(verdict)
    ranked = sorted(
        groups.values(),
        key=lambda group: (_URGENCY.index(group[0].verdict), -sum(v.role == "spreads" for v in group)),
    )
    return Circulation(len(ranked), scope.starts, [_claim(backend, scope, group) for group in ranked[:limit]])


def _matching(backend: Backend, where: Filter) -> list[Verdict]:
    found = [
        verdict
        for verdict in verdicts_between(backend.store.state, where.run, where.since, where.until)
        if where.topic in (None, *verdict.topics) and where.conversation in (None, verdict.conversation)
    ]
    if found and where.model_dump(
        exclude_defaults=True, exclude={"run", "since", "until", "topic", "conversation"}
    ):
        keys = {mark.key for mark in backend.store.marks(where)}
        return [verdict for verdict in found if verdict.post in keys]
    return found


def _claim(backend: Backend, scope: Scope, group: list[Verdict]) -> Claim:
    first_with = {verdict.claim: verdict for verdict in reversed(group)}
    commonest = Counter(verdict.claim for verdict in group).most_common(_WORDINGS)
    records = backend.store.get([first_with[text].post for text, _ in commonest], scope.where.run)
    harmless = {key for key, record in records.items() if record.analysis and not is_harmful(record)}
    counts = Counter((verdict.role, floor_time(verdict.created_at, scope.step)) for verdict in group)
    starts = scope.starts
    return Claim(
        verdict=group[0].verdict,
        subject=group[0].subject,
        subject_title=group[-1].subject_title,
        wordings=[Wording(text, posts, first_with[text].post not in harmless) for text, posts in commonest],
        evidence=first_with[commonest[0][0]].evidence,
        posts={role: sum(verdict.role == role for verdict in group) for role in get_args(Role)},
        buckets={role: [counts[role, start] for start in starts] for role in get_args(Role)},
        first_at=group[0].created_at,
        last_at=group[-1].created_at,
        newest_posts=[verdict.post.partition(":")[2] for verdict in group[-_POSTS_LINKED:]],
    )
