"""A post with its analysis: the unit that is stored, merged and exported."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Final, NamedTuple

from tingchao.core.analysis import Analysis, Prediction, Stance
from tingchao.core.post import Post, fullness, merge_posts
from tingchao.core.tasks import BUILT_IN

LIVE: Final = "live"  # the default run


class Origin(NamedTuple):
    """Which copy of a post a result was worked out from, and when. The greater is the better."""

    whole: bool
    length: int
    scored_at: float


class Judged(NamedTuple):
    stance: Stance
    origin: Origin


@dataclass(slots=True)
class Record:
    post: Post
    analysis: Analysis | None = None  # None for a post with no words of its own
    scored_at: float = 0.0  # epoch seconds; between models, the later scoring wins
    borrowed: tuple[Judged, ...] = ()
    """Stances from a shorter copy or an earlier scoring, toward targets that this scoring was not asked
    about. The analysis shows them with its own. Their origins keep later merges independent of order."""


def merge_records(one: Record, other: Record) -> Record:
    """Two copies as one, whatever their order: the fullest text with its latest analysis.

    Copies that arrived under different topics were judged toward different targets, so their stances add up.
    """
    # Most copies are seen again unchanged, and need none of the slower tie-breaking.
    is_contested = one.analysis and other.analysis and one.analysis != other.analysis
    best = max(one, other, key=_precedence_by_results if is_contested else _precedence)
    worst_first = sorted((*_stances(one), *_stances(other)), key=_stance_precedence)
    kept = {judged.stance.target: judged for judged in worst_first}.values()
    return Record(
        merge_posts(one.post, other.post),
        best.analysis and replace(best.analysis, stance=tuple(judged.stance for judged in kept)),
        best.scored_at,
        tuple(judged for judged in kept if not best.analysis or judged.origin != _origin(best)),
    )


def revised_record(stored: Record, redone: Record) -> Record | None:
    """`stored` with the analysis and matched topics of `redone`, or None if those are out of date."""
    if (
        stored.post.text != redone.post.text
        or stored.post.own_topics != redone.post.own_topics
        or stored.scored_at > redone.scored_at
    ):
        return None
    unchanged = redone.analysis.stance if redone.analysis and redone.scored_at == stored.scored_at else ()
    return Record(
        stored.post.matching(redone.post.matched_topics),
        redone.analysis,
        redone.scored_at,
        tuple(judged for judged in stored.borrowed if judged.stance in unchanged),
    )


def _origin(record: Record) -> Origin:
    whole, length, _ = fullness(record.post)
    return Origin(whole, length, record.scored_at)


def _stances(record: Record) -> Iterator[Judged]:
    yield from record.borrowed
    for stance in record.analysis.stance if record.analysis else ():
        if all(stance != judged.stance for judged in record.borrowed):
            yield Judged(stance, _origin(record))


def _precedence(record: Record) -> tuple[object, ...]:
    return fullness(record.post), record.scored_at, record.analysis is not None


def _precedence_by_results(record: Record) -> tuple[object, ...]:
    analysis = record.analysis or Analysis("", {})
    results = sorted((task, *_tie_breaker(found)) for task, found in analysis.predictions.items())
    return *_precedence(record), analysis.model, analysis.revision, results


def _stance_precedence(judged: Judged) -> tuple[object, ...]:
    return judged.stance.target, judged.origin, judged.stance.taught, _tie_breaker(judged.stance)


def _tie_breaker(result: Prediction | Stance) -> tuple[object, ...]:
    return result.label, sorted(result.scores.items())


def result_fields(analysis: Analysis | None) -> dict[str, Any]:
    """An analysis as `classify`, `export` and the API spell it. A built-in task that is absent is None."""
    analysis = analysis or Analysis("", {})
    spelled = {task: {"label": p.label, "scores": p.scores} for task, p in analysis.predictions.items()}
    return {
        **{task: spelled.get(task) for task in BUILT_IN},
        "stance": [
            {"target": s.target, "label": s.label, "scores": s.scores, "taught": s.taught}
            for s in analysis.stance
        ],
        "labels": {task: spelled[task] for task in analysis.labels},
    }


def exported_row(record: Record) -> dict[str, Any]:
    """A record as users get it, and can import it again. `voice` never leaves the store."""
    post = record.post
    return {
        "id": post.id,
        "platform": post.platform,
        "created_at": post.created_at.isoformat(),
        "precision": post.precision,
        "kind": post.kind,
        "text": post.text,
        "own_text": post.own_text,
        "truncated": post.truncated,
        "topics": list(post.topics),
        "parent_id": post.parent_id,
        "conversation": post.conversation,
        "likes": post.likes,
        "reposts": post.reposts,
        "comments": post.comments,
        "link": post.link,
        "model": record.analysis.model if record.analysis else None,
        **result_fields(record.analysis),
    }
