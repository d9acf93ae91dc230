"""Format 2 of a stored record: two JSON arrays, its mark and the remaining details.

Rules scan marks by the million and read few of their scores. So a mark holds its predictions as three
strings: a layout that names the tasks and their labels, a character for each chosen label, and the scores.
The first two repeat from post to post and are decoded once; the third is decoded when someone asks.
A record describes itself, so it can be read after its tasks were forgotten or taught again.
"""

import math
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import starmap
from types import MappingProxyType
from typing import Any, Final, NamedTuple

import orjson

from tingchao.core.analysis import Analysis, Prediction, Stance
from tingchao.core.clock import BEIJING
from tingchao.core.errors import BadRecord
from tingchao.core.post import Post
from tingchao.core.record import Judged, Origin, Record
from tingchao.core.store import Mark
from tingchao.core.tasks import BUILT_IN, STANCE

Row = list[Any]

_EPOCH: Final = datetime(1970, 1, 1, tzinfo=UTC).astimezone(BEIJING)
_FIRST_CHOICE: Final = ord("0")
_NOTHING: Final[Mapping[str, Any]] = MappingProxyType({})
_STANCES: Final = STANCE.label_names


class _Shape(NamedTuple):
    """One task of a layout."""

    task: str
    scored: tuple[str, ...]  # the labels, in the order of their scores
    unscored: tuple[str, ...] = ()  # the chosen label, if it has no score


# A layout gives these by number, and spells out any other. They are part of the format: only append.
_NUMBERED: Final = (
    _Shape("bullying", ("gender", "other", "none")),
    _Shape("danger", ("threat", "doxxing", "none")),
    _Shape("emotion", ("angry", "sad", "fear", "happy", "surprise", "neutral")),
    _Shape("ethics", ("moral", "immoral", "illegal", "none")),
    _Shape(
        "category",
        (
            *("finance", "real_estate", "education", "technology", "military"),
            *("auto", "sports", "games", "entertainment"),
        ),
    ),
)


def encode(record: Record) -> tuple[bytes, bytes]:
    """The mark and the details. Refuses what could not be read again, since that would fail every query."""
    try:
        return orjson.dumps(_mark_row(record)), orjson.dumps(_details_row(record))
    except (ValueError, orjson.JSONEncodeError) as error:
        raise BadRecord(f"Post {record.post.key!r} cannot be stored: {error}") from error


def decode_mark(row: Row) -> Mark:
    key, at, topics, conversation, voice, source, layout, choices, scores, stances = row
    return Mark(
        key,
        at,
        tuple(topics),
        conversation,
        voice,
        source,
        chosen_labels(layout, choices),
        _Scores(layout, scores) if layout else _NOTHING,
        tuple(starmap(Stance, stances)) if stances else (),
    )


def decode(mark: Row, details: Row) -> Record:
    key, at, topics, conversation, voice, source, layout, choices, scores, stances = mark
    text, truncated, kind, precision, matched, parent_id, crawled_at, likes, reposts, comments = details[:10]
    model, revision, scored_at, borrowed = details[10:]
    platform, _, post_id = key.partition(":")
    post = Post(
        id=post_id,
        platform=platform,
        created_at=_moment(at),
        precision=precision,
        text=text,
        truncated=truncated,
        kind=kind,
        topics=tuple(topics),
        matched_topics=tuple(matched),
        parent_id=parent_id,
        conversation=conversation,
        voice=voice,
        source=source,
        crawled_at=None if crawled_at is None else _moment(crawled_at),
        likes=likes,
        reposts=reposts,
        comments=comments,
    )
    analysis = None
    if layout:
        labels, numbers = chosen_labels(layout, choices), iter(orjson.loads(scores))
        predictions = {
            task: Prediction(labels[task], dict(zip(scored, numbers, strict=False)))
            for task, scored, _ in _shapes(layout)
        }
        analysis = Analysis(model, predictions, tuple(starmap(Stance, stances)), revision)
    return Record(post, analysis, scored_at, tuple([Judged(Stance(*s), Origin(*o)) for s, o in borrowed]))


@lru_cache(maxsize=8192)
def chosen_labels(layout: str, choices: str) -> Mapping[str, str]:
    """By task. The layout of a post with no analysis is empty."""
    pairs = zip(_shapes(layout or "[]"), choices, strict=True)
    return MappingProxyType({s.task: (s.scored + s.unscored)[ord(c) - _FIRST_CHOICE] for s, c in pairs})


class _Scores(Mapping[str, Mapping[str, float]]):
    __slots__ = ("_layout", "_numbers")

    def __init__(self, layout: str, numbers: str) -> None:
        self._layout = layout
        self._numbers = numbers

    def __getitem__(self, task: str) -> Mapping[str, float]:
        labels, start = _places(self._layout)[task]
        return dict(zip(labels, orjson.loads(self._numbers)[start:], strict=False))

    def __iter__(self) -> Iterator[str]:
        return iter(_places(self._layout))

    def __len__(self) -> int:
        return len(_places(self._layout))


def _mark_row(record: Record) -> Row:
    post, analysis = record.post, record.analysis
    where = [post.key, _seconds(post.created_at), post.topics, post.conversation, post.voice, post.source]
    if analysis is None:
        return [*where, "", "", "", ()]
    found = analysis.predictions
    layout, choices = _header(tuple([(task, p.label, tuple(p.scores)) for task, p in found.items()]))
    scores = _finite([score for prediction in found.values() for score in prediction.scores.values()])
    return [*where, layout, choices, orjson.dumps(scores).decode(), [*map(_stance_row, analysis.stance)]]


def _details_row(record: Record) -> Row:
    post, analysis = record.post, record.analysis
    if abs(post.likes or 0) >= 2**63:
        raise ValueError("it has too many likes")
    return [
        *(post.text, post.truncated, post.kind, post.precision, post.matched_topics, post.parent_id),
        *(post.crawled_at and _seconds(post.crawled_at), post.likes, post.reposts, post.comments),
        *((analysis.model, analysis.revision) if analysis else ("", "")),
        record.scored_at,
        [(_stance_row(stance), tuple(origin)) for stance, origin in record.borrowed],
    ]


@lru_cache(maxsize=8192)
def _header(predictions: tuple[tuple[str, str, tuple[str, ...]], ...]) -> tuple[str, str]:
    """The layout and the choices, from each task with its chosen label and its scored ones."""
    layout, choices = [], []
    for task, label, scored in predictions:
        if task in BUILT_IN:
            BUILT_IN[task].check(label)
        shape = _Shape(task, scored, () if label in scored else (label,))
        layout.append(_NUMBERED.index(shape) if shape in _NUMBERED else tuple(shape))
        choices.append(chr(_FIRST_CHOICE + (*scored, label).index(label)))
    return orjson.dumps(layout).decode(), "".join(choices)


@lru_cache(maxsize=256)
def _shapes(layout: str) -> list[_Shape]:
    return [
        _NUMBERED[entry] if isinstance(entry, int) else _Shape(entry[0], tuple(entry[1]), tuple(entry[2]))
        for entry in orjson.loads(layout)
    ]


@lru_cache(maxsize=256)
def _places(layout: str) -> dict[str, tuple[tuple[str, ...], int]]:
    """For each task, its scored labels and where their scores start."""
    places, start = {}, 0
    for task, scored, _ in _shapes(layout):
        places[task] = scored, start
        start += len(scored)
    return places


def _stance_row(stance: Stance) -> Row:
    if stance.label not in _STANCES:
        raise ValueError(f"{stance.label!r} is not a stance")
    _finite([*stance.scores.values()])
    return [stance.target, stance.label, stance.scores, stance.taught]


def _finite(scores: list[float]) -> list[float]:
    if not math.isfinite(sum(scores)):
        raise ValueError("a score is not a number")
    return scores


def _seconds(moment: datetime) -> float:
    # Late in the year 9999, rounding to a float would carry a time off the calendar.
    return moment.timestamp() if moment.year < 9999 else (moment - _EPOCH) // timedelta(seconds=1)


def _moment(seconds: float) -> datetime:
    return _EPOCH + timedelta(0, seconds)
