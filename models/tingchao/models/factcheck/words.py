"""Index terms, content words and entities. jieba segments and tags; it knows Simplified Chinese."""

import re
from itertools import accumulate
from typing import NamedTuple

import rjieba

_TERM = re.compile(r"(?=([\u3400-\u9fff]{2}))|([a-z]+|[0-9]+(?:\.[0-9]+)?)")
_NEGATION = re.compile(r"[不没未无非勿别]|\b(?:not|no|never)\b|n't")
_CONTENT_TAGS = ("n", "v", "a", "m", "eng", "j", "l", "i", "s", "b")
_ENTITY_TAGS = ("n", "m", "t", "j", "eng")
_EMPTY_WORDS = frozenset(
    "是 有 要 会 能 说 去 来 可以 可能 没有 不是 就是 已经 一个 一些 一下 很多 知道 觉得 应该 需要 时候 真的 "  # noqa: SIM905
    "a an and are as at be been but by can did do does for from had has have he her his i in is it its my of "
    "on or she that the their they this to was we were will with you your".split()
)
_TENSES = frozenset(("已", "已经", "将", "即将", "要", "会", "都", "正在", "a", "an", "the"))


class Entity(NamedTuple):
    name: str
    start: int
    end: int


def terms(text: str) -> set[str]:
    """Every two neighbouring Chinese characters, and every English word and number. No segmenter can err."""
    return {pair or _stem(word) for pair, word in _TERM.findall(text.lower()) if word not in _EMPTY_WORDS}


def content_words(text: str) -> list[str]:
    """Nouns, verbs, adjectives and numbers, in order."""
    return [
        word
        for word, tag in rjieba.tag(text.lower())
        if tag.startswith(_CONTENT_TAGS) and word not in _EMPTY_WORDS
    ]


def essential_words(text: str) -> list[str]:
    """In order, all but the particles and the marks of tense, which a retelling changes freely."""
    return [
        word
        for word, tag in rjieba.tag(text.lower())
        if word[0].isalnum() and not tag.startswith(("u", "y")) and word not in _TENSES
    ]


def entities(text: str) -> list[Entity]:
    """Names, dates and amounts, and common nouns too: a rumour about health or food names nobody."""
    tagged = rjieba.tag(text)
    return [
        Entity(word.lower(), end - len(word), end)
        for (word, tag), end in zip(tagged, accumulate(len(word) for word, _ in tagged), strict=True)
        if tag.startswith(_ENTITY_TAGS)
        and (len(word) > 1 or word.isdigit())
        and word.lower() not in _EMPTY_WORDS
    ]


def negations(text: str) -> int:
    return len(_NEGATION.findall(text.lower()))


def share(wanted: set[str], held: set[str]) -> float:
    return len(wanted & held) / max(len(wanted), 1)


def _stem(word: str) -> str:
    return word.removesuffix("s")[:6] if len(word) > 3 and word.isalpha() else word
