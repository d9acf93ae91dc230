"""Records as the first release stored them, read for the stores' migrations."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Final

from pydantic import TypeAdapter

from tingchao.core.analysis import Analysis, Prediction, Stance
from tingchao.core.post import Post
from tingchao.core.record import Record
from tingchao.core.text import fold
from tingchao.core.topics import Topic


@dataclass
class _Analysis:
    model: str
    bullying: Prediction
    ethics: Prediction
    category: Prediction | None
    stance: tuple[Stance, ...]


@dataclass
class _Record:
    post: Post
    analysis: _Analysis | None
    scored_at: float


_RECORD: Final = TypeAdapter(_Record)


class Format1:
    """Format 1 did not note where a post's topics came from. A watched topic counts as matched if one of its
    keywords is in the text and its hashtag is not. Any other topic is kept as the post's own."""

    def __init__(self, watched: Iterable[Topic]) -> None:
        self._keywords = {topic.name: [*map(fold, topic.keywords or (topic.name,))] for topic in watched}

    def read(self, stored: str) -> Record:
        old = _RECORD.validate_json(stored)
        old.post.matched_topics = tuple(name for name in old.post.topics if self._matched(name, old.post))
        return Record(old.post, _analysis(old.analysis) if old.analysis else None, old.scored_at)

    def _matched(self, name: str, post: Post) -> bool:
        if name not in self._keywords or f"#{name}#" in post.text or f"#{name}[超话]#" in post.text:
            return False
        text = fold(post.text)
        return any(keyword in text for keyword in self._keywords[name])


def _analysis(old: _Analysis) -> Analysis:
    found = {"bullying": old.bullying, "ethics": old.ethics, "category": old.category}
    return Analysis(old.model, {task: result for task, result in found.items() if result}, old.stance)
