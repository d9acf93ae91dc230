"""Watched topics: which posts belong to one, and toward what their stance is judged."""

import re
from collections.abc import Iterable
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from tingchao.core.post import MAX_NAME_LENGTH, Post
from tingchao.core.state import Shelf, State
from tingchao.core.text import fold

Phrase = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=MAX_NAME_LENGTH)]
Phrases = Annotated[tuple[Phrase, ...], Field(max_length=1000)]

# Chinese has no spaces to end a word, so a word ends where its letters or its digits do.
_RUNS = (re.compile("[a-zà-öø-ɏ]"), re.compile("[0-9]"))


class Topic(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Phrase
    keywords: Phrases = ()  # any of them; the name, where there are none
    exclude: Phrases = ()  # none of them
    target: Phrase | None = None


def watched_topics(state: State) -> Shelf[Topic]:
    """By name."""
    return Shelf(state, "topics", Topic)


class Keyword:
    """Words, split at spaces, that must all occur. None may be part of a longer Latin word or number."""

    def __init__(self, phrase: str) -> None:
        self.words = fold(phrase).split()
        self._patterns = [re.compile(_standing_alone(word)) for word in self.words]

    def is_in(self, folded: str) -> bool:
        # The plain test is several times faster, and settles nearly every post.
        return self.words[0] in folded and all(pattern.search(folded) for pattern in self._patterns)


def _standing_alone(word: str) -> str:
    before = "".join(f"(?<!{run.pattern})" for run in _RUNS if run.match(word[0]))
    after = "".join(f"(?!{run.pattern})" for run in _RUNS if run.match(word[-1]))
    return before + re.escape(word) + after


def _keywords(phrases: Iterable[str]) -> list[Keyword]:
    return [keyword for keyword in map(Keyword, phrases) if keyword.words]


class Watchlist:
    """Matches posts against topics, ignoring script, width and letter case."""

    def __init__(self, topics: Iterable[Topic]) -> None:
        self._targets: dict[str, str] = {}
        self._exclusions: dict[str, list[Keyword]] = {}
        # By first character, so that a post is compared only with keywords that it could hold.
        self._keywords: dict[str, list[tuple[Keyword, str]]] = {}
        for topic in topics:
            if topic.target:
                self._targets[topic.name] = topic.target
            self._exclusions[topic.name] = _keywords(topic.exclude)
            for keyword in _keywords(topic.keywords or (topic.name,)):
                self._keywords.setdefault(keyword.words[0][0], []).append((keyword, topic.name))

    def topics_of(self, post: Post) -> tuple[str, ...]:
        """The post's own topics and the watched ones that its text matches, quoted chain included."""
        if not self._keywords:
            return post.topics
        text = fold(post.text)
        matched = {
            name
            for initial in self._keywords.keys() & text
            for keyword, name in self._keywords[initial]
            if keyword.is_in(text) and not any(other.is_in(text) for other in self._exclusions[name])
        }
        return tuple(sorted(matched.union(post.topics)))

    def tag(self, post: Post) -> Post:
        """The post under its own topics and the watched ones that it matches now."""
        post = post.matching(()) if post.matched_topics else post
        topics = self.topics_of(post)
        return post if topics == post.topics else post.matching(topics)

    def targets_of(self, post: Post) -> tuple[str, ...]:
        return tuple(sorted({self._targets[name] for name in post.topics if name in self._targets}))
