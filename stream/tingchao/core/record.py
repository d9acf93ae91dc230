"""A post with its analysis: the unit that is stored, merged and exported."""

from dataclasses import dataclass, replace
from typing import Any, Final

from tingchao.core.analysis import Analysis, Prediction
from tingchao.core.post import Post, fullness, merge_posts

LIVE: Final = "live"  # the default run


@dataclass(slots=True)
class Record:
    post: Post
    analysis: Analysis | None = None  # None for a post with no words of its own
    scored_at: float = 0.0  # epoch seconds; between models, the later scoring wins


def merge_records(one: Record, other: Record) -> Record:
    """Two copies as one, whatever their order: the fullest text with its latest analysis."""
    best, rest = sorted((one, other), key=_precedence, reverse=True)
    analysis = best.analysis
    if (
        analysis
        and rest.analysis
        and best.post.text == rest.post.text
        and analysis.model == rest.analysis.model
    ):
        # Copies that arrived under different topics were judged toward different targets.
        stances = {stance.target: stance for stance in (*rest.analysis.stance, *analysis.stance)}
        analysis = replace(analysis, stance=tuple(stances[target] for target in sorted(stances)))
    return Record(merge_posts(one.post, other.post), analysis, best.scored_at)


def _precedence(record: Record) -> tuple[object, ...]:
    return fullness(record.post), record.scored_at, record.analysis.model if record.analysis else ""


def result_fields(analysis: Analysis | None) -> dict[str, Any]:
    """An analysis as `classify`, `export` and the API spell it."""
    if analysis is None:
        return {"bullying": None, "ethics": None, "category": None, "stance": []}
    return {
        "bullying": _prediction_fields(analysis.bullying),
        "ethics": _prediction_fields(analysis.ethics),
        "category": _prediction_fields(analysis.category) if analysis.category else None,
        "stance": [{"target": s.target, "label": s.label, "scores": s.scores} for s in analysis.stance],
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


def _prediction_fields(prediction: Prediction) -> dict[str, Any]:
    return {"label": prediction.label, "scores": prediction.scores}
