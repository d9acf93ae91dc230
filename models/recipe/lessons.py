"""Every labelled text for the per-post tasks: one row a text, with all that is known of it."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from recipe.corpus import Corpus, no_subject
from tingchao.models.manifest import HeadKind
from tingchao.models.training.examples import Example, Truth, certainly, in_windows, plain_words

POST_TASKS = ("bullying", "danger", "emotion", "ethics", "category")
PLAIN: dict[str, HeadKind] = dict.fromkeys(POST_TASKS, "plain")
_LONGEST_CHAT = 80  # characters: a longer comment may well tell of an event

# What a kind of text can be presumed to be, at a low weight, wherever it has no label.
_CHAT = certainly("ethics", "none", 0.15) | no_subject(0.2)
_NEWS = (
    certainly("bullying", "none", 0.3)
    | certainly("danger", "none", 0.3)
    | certainly("emotion", "neutral", 0.1)
)


class Lessons:
    def __init__(self, corpus: Corpus) -> None:
        self._corpus = corpus

    @cached_property
    def comments(self) -> list[Example]:
        corpus = self._corpus
        everyday = set(map(plain_words, corpus.texts("everyday/train")))
        moods = corpus.train("smp_emotion", "emotion")
        rows = _merged(
            # Labelled under a shorter guide, which missed some scornful names.
            weighted(corpus.train("bullying_comments", "bullying") + corpus.relabelled("bullying"), 0.7),
            corpus.relabelled("comments"),
            corpus.train("threads", "bullying"),
            corpus.train("threads", "emotion"),
            corpus.train("bullying_gendered", "bullying"),
            corpus.train("danger", "danger"),
            # Posts on the epidemic call nearly every good wish happy, and little else.
            weighted([row for row in moods if row.text not in everyday], 0.5),
            weighted([row for row in moods if row.text in everyday], 2),
        )
        return [_as_comment(row) for row in rows if row.text not in self._kept_back]

    @cached_property
    def invented(self) -> list[Example]:
        """Contrast pairs for slang, emoji, counter-speech, threats, doxxing and the rarer emotions."""
        sets = [self._corpus.written(name) for name in ("bullying", "slang", "danger", "moods")]
        return [_as_comment(row) for row in _merged(*sets)]

    @cached_property
    def headlines(self) -> list[Example]:
        corpus = self._corpus
        rows = _merged(
            corpus.train("ethics_headlines", "ethics"),
            corpus.relabelled("ethics"),
            corpus.written("ethics"),
            corpus.written("headlines"),
        )
        return [_presuming(row, _NEWS | ({} if row.truth["ethics"][-1] else no_subject(0.3))) for row in rows]

    @cached_property
    def posts(self) -> list[Example]:
        """Longer posts, of which some tell of an act or bring news."""
        return self._corpus.relabelled("posts")

    @cached_property
    def titles(self) -> list[Example]:
        presumed = _NEWS | certainly("ethics", "none", 0.1)
        return [_presuming(row, presumed) for row in self._corpus.train("news_titles", "category")]

    @cached_property
    def articles(self) -> list[Example]:
        """In the windows that they are served in."""
        return [_presuming(row, _NEWS) for row in in_windows(self._corpus.train("news_long", "category"))]

    def all(self) -> list[Example]:
        return self.comments + self.invented + self.headlines + self.posts + self.titles + self.articles

    def everyday_dev(self) -> list[Example]:
        """Everyday posts that nothing trains on, to count false alarms and check emotions by."""
        return [row for row in self._corpus.train("smp_emotion", "emotion") if row.text in self._kept_back]

    @cached_property
    def _kept_back(self) -> frozenset[str]:
        return frozenset(map(plain_words, self._corpus.texts("everyday/train")[1::2]))


def is_flagged(row: Example, task: str) -> bool:
    return task in row.truth and not row.truth[task][-1]


def weighted(rows: Iterable[Example], weight: float) -> list[Example]:
    return [
        replace(row, truth={task: tuple(weight * s for s in shares) for task, shares in row.truth.items()})
        for row in rows
    ]


def _merged(*sets: Iterable[Example]) -> list[Example]:
    """Where sets differ on a text, the later wins."""
    truths: dict[str, Truth] = {}
    for rows in sets:
        for row in rows:
            truths.setdefault(row.text, {}).update(row.truth)
    return [Example(text, truth) for text, truth in truths.items()]


def _as_comment(row: Example) -> Example:
    presumed = _CHAT if len(row.text) <= _LONGEST_CHAT and "【" not in row.text else {}
    if "bullying" in row.truth and row.truth["bullying"][-1]:
        presumed = presumed | certainly("danger", "none", 0.3)
    return _presuming(row, presumed)


def _presuming(row: Example, presumed: Truth) -> Example:
    return replace(row, truth=presumed | row.truth)
