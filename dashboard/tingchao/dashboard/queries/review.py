"""The posts to review next, and what the reviewed sample says of the model."""

from collections import Counter
from dataclasses import dataclass
from math import hypot, sqrt
from typing import Final, Literal

from tingchao.core.filter import Filter
from tingchao.core.record import Record, exported_row
from tingchao.core.reviews import Review, is_sample_of, reviews
from tingchao.core.tasks import BULLYING, STANCE
from tingchao.core.teaching import Subject
from tingchao.dashboard.backend import LIVELY, Backend, shared
from tingchao.dashboard.queries.counts import Share, total
from tingchao.dashboard.queries.posts import DEEPEST, Row

Queue = Literal["random", "uncertain"]

_Z: Final = 1.96


@dataclass
class Estimate:
    """With its 95% interval."""

    value: float
    low: float
    high: float


@dataclass
class Accuracy:
    """Of flagging as abusive, of either kind."""

    reviewed: int
    rightly_flagged: int
    wrongly_flagged: int
    missed: int
    precision: Estimate | None
    recall: Estimate | None
    flagged: Share  # among all the matching posts
    corrected: Estimate | None  # the share of them that the reviewer would flag


@dataclass
class ReviewedStance:
    """How the posts of a random sample divide, by a person's labels alone."""

    posts: int
    shares: dict[str, Estimate]  # by label


def next_to_review(backend: Backend, where: Filter, queue: Queue, limit: int) -> list[Row]:
    """A post reviewed before comes up in a random sample like any other: leaving it out would bias it."""
    subject = Subject(STANCE.name, where.target) if where.target else Subject(BULLYING.name)
    done = {
        key
        for key, review in reviews(backend.store.state).all().items()
        if review.label_for(*subject)
        and (queue == "uncertain" or is_sample_of(review.drawn_for(*subject), where))
    }
    candidates = backend.store.page(where, order=queue, limit=min(len(done) + limit, DEEPEST))
    return [exported_row(record) for record in candidates if record.post.key not in done][:limit]


def accuracy(backend: Backend, where: Filter) -> Accuracy:
    abusive = BULLYING.flagged
    outcomes = Counter(
        (record.analysis.label_of(BULLYING.name) in abusive, review.bullying in abusive)
        for record, review in _random_sample(backend, where, Subject(BULLYING.name))
        if record.analysis
    )
    right, wrong, missed = outcomes[True, True], outcomes[True, False], outcomes[False, True]
    tally = total(backend, where)
    flagged = Share(tally.abusive, tally.scored)
    return Accuracy(
        reviewed=outcomes.total(),
        rightly_flagged=right,
        wrongly_flagged=wrong,
        missed=missed,
        precision=wilson(right, right + wrong),
        recall=wilson(right, right + missed),
        flagged=flagged,
        corrected=corrected_share(
            flagged.value or 0.0,
            wilson(right, right + wrong),
            wilson(missed, missed + outcomes[False, False]),
        ),
    )


@shared(LIVELY)
def reviewed_stance(backend: Backend, where: Filter, target: str) -> ReviewedStance | None:
    """The model's labels play no part: it has learned from these very posts, so they would flatter it."""
    sample = _random_sample(backend, where.but(target=target), Subject(STANCE.name, target))
    said = Counter(review.stance[target] for _, review in sample)
    shares = {label: share for label in STANCE.label_names if (share := wilson(said[label], said.total()))}
    return ReviewedStance(said.total(), shares) if said else None


def wilson(count: int, size: int) -> Estimate | None:
    if not size:
        return None
    centre = (count + _Z**2 / 2) / (size + _Z**2)
    reach = _Z * sqrt(count * (size - count) / size + _Z**2 / 4) / (size + _Z**2)
    return Estimate(count / size, max(centre - reach, 0.0), min(centre + reach, 1.0))


def corrected_share(
    flagged: float, among_flagged: Estimate | None, among_rest: Estimate | None
) -> Estimate | None:
    """Weigh the abuse found among flagged and other posts by how many there are of each.

    None until both kinds are in the sample. The two intervals combine as in Newcombe's method.
    """
    strata = ((flagged, among_flagged), (1 - flagged, among_rest))
    if any(weight and not rate for weight, rate in strata):
        return None
    known = [(weight, rate) for weight, rate in strata if rate]
    value = sum(weight * rate.value for weight, rate in known)
    below = hypot(*(weight * (rate.value - rate.low) for weight, rate in known))
    above = hypot(*(weight * (rate.high - rate.value) for weight, rate in known))
    return Estimate(value, value - below, value + above)


def _random_sample(backend: Backend, where: Filter, subject: Subject) -> list[tuple[Record, Review]]:
    sample = {
        key: review
        for key, review in reviews(backend.store.state).all().items()
        if is_sample_of(review.drawn_for(*subject), where)
    }
    ids = [review.id for review in sample.values() if not where.ids or review.id in where.ids][:DEEPEST]
    records = backend.store.page(where.but(ids=ids), limit=DEEPEST) if ids else []
    return [(record, sample[record.post.key]) for record in records if record.post.key in sample]
