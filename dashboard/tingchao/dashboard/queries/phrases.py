"""What people are saying: common, emerging and distinctive phrases, counted in a random sample."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Final

import rjieba

from tingchao.core.filter import Filter
from tingchao.core.text import MASKED_HANDLE, fold
from tingchao.dashboard.backend import LEISURELY, Backend, shared
from tingchao.dashboard.queries.counts import Share
from tingchao.dashboard.queries.harm import is_harmful
from tingchao.dashboard.queries.scope import Scope
from tingchao.dashboard.queries.topics import Riser, clearest, latest_quarter

SAMPLE_SIZE: Final = 600

_LONGEST_READ: Final = 280
_FEWEST_POSTS: Final = 2
_SAME_POSTS: Final = 0.7  # above this overlap, two phrases are parts of one sentence
_DECORATION = re.compile(rf"#[^#]{{1,64}}#|\[[^\[\]]{{1,12}}\]|{MASKED_HANDLE}|https?://[!-~]+")
# How jieba's tags begin for nouns, verbs, adjectives, idioms, set phrases and abbreviations.
_CONTENT_TAGS: Final = ("n", "v", "a", "i", "l", "j", "eng")
_EMPTY_WORDS = re.compile(
    "[不就还真只]是|是不是|[没还]有|有没有|有[点人]|不[能会要用了]|能不能|[可只]能|可以|应该|需要|"
    "知道|觉得|感觉|希望|[出起]来|看[到看着]|开始|时候|东西|事情|问题|意思|样子|直接|肯定|好像|[人大]家|"
    "哈+|the|and|for|that|this|with|you|are|was|not|but|have"
)


@dataclass
class Phrase:
    text: str
    share: Share  # of the sampled posts
    abusive: bool  # most posts that hold it are flagged, so pages blur it
    elsewhere: Share | None = None


@dataclass
class _Sample:
    """A set of its posts is an integer, with one bit for each: small enough to keep many samples."""

    size: int = 0
    holders: dict[str, int] = field(default_factory=dict)  # the posts that hold each phrase
    flagged: int = 0

    def share(self, text: str) -> Share:
        return Share(self.holders.get(text, 0).bit_count(), self.size)

    def is_abusive(self, text: str) -> bool:
        return 2 * (self.holders[text] & self.flagged).bit_count() > self.holders[text].bit_count()

    def go_together(self, one: str, other: str) -> bool:
        these, those = self.holders[one], self.holders[other]
        return (these & those).bit_count() >= _SAME_POSTS * (these | those).bit_count()


@shared(LEISURELY)
def top_phrases(backend: Backend, where: Filter, limit: int) -> list[Phrase]:
    sample = _sample(backend, where)
    counts = {text: posts.bit_count() for text, posts in sample.holders.items()}
    ranked = sorted(counts, key=lambda text: (-counts[text], -len(text), text))
    return _distinct((text for text in ranked if counts[text] >= _FEWEST_POSTS), sample, None, limit)


def emerging_phrases(backend: Backend, scope: Scope, limit: int) -> list[Phrase]:
    return _contrast(backend, *latest_quarter(scope), limit)


def distinctive_phrases(backend: Backend, where: Filter, limit: int) -> list[Phrase]:
    """Those that set these posts apart from all posts of the run."""
    return _contrast(backend, where, Filter(run=where.run), limit)


def phrases_in(text: str) -> set[str]:
    """The content words of a text and their adjacent pairs, folded as the search folds them."""
    tagged = rjieba.tag(_DECORATION.sub(" ", fold(text[:_LONGEST_READ])))
    words = [word if _carries_meaning(word, tag) else "" for word, tag in tagged]
    pairs = (first + second for first, second in pairwise(words) if first and second)
    return {
        *(word for word in words if len(word) >= (3 if word.isascii() else 2)),
        *(pair for pair in pairs if len(pair) >= 3),
    }


def _carries_meaning(word: str, tag: str) -> bool:
    # Verbs of one character, such as 是 and 要, mostly join other words.
    is_content = tag.startswith(_CONTENT_TAGS) and not (tag.startswith("v") and len(word) == 1)
    return is_content and word.isalpha() and not _EMPTY_WORDS.fullmatch(word)


@shared(LEISURELY)
def _contrast(backend: Backend, these: Filter, those: Filter, limit: int) -> list[Phrase]:
    sample, rest = _sample(backend, these), _sample(backend, those)
    risers = [
        Riser(text, sample.share(text), rest.share(text))
        for text, posts in sample.holders.items()
        if posts.bit_count() > _FEWEST_POSTS
    ]
    return _distinct((riser.name for riser in clearest(risers)), sample, rest, limit)


def _distinct(ranked: Iterable[str], sample: _Sample, rest: _Sample | None, limit: int) -> list[Phrase]:
    """The best phrases. One sentence, however often it is copied, gives one of them: the longest."""
    chosen: list[str] = []
    for text in ranked:
        alike = (place for place, other in enumerate(chosen) if sample.go_together(text, other))
        if (place := next(alike, None)) is not None:
            chosen[place] = max(chosen[place], text, key=len)
        elif len(chosen) == limit:
            break
        else:
            chosen.append(text)
    return [
        Phrase(
            text=text,
            share=sample.share(text),
            abusive=sample.is_abusive(text),
            elsewhere=rest.share(text) if rest else None,
        )
        for text in chosen
    ]


@shared(LEISURELY)
def _sample(backend: Backend, where: Filter) -> _Sample:
    records = backend.store.page(where, order="random", limit=SAMPLE_SIZE)
    sample = _Sample(len(records))
    for number, record in enumerate(records):
        for text in phrases_in(record.post.own_text):
            sample.holders[text] = sample.holders.get(text, 0) | 1 << number
        if is_harmful(record):
            sample.flagged |= 1 << number
    return sample
