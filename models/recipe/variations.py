"""New texts from old ones, so that a student sees what its teacher makes of far more than was labelled."""

import json
import random
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import rjieba

from recipe.lessons import is_flagged
from recipe.workshop import Workshop, write_whole
from tingchao.models.batching import WINDOW, windows
from tingchao.models.training.examples import plain_words

_CLAUSE = re.compile(r"[^,。!?;\s]+[,。!?;\s]*")
_MASKED_NUMBER = re.compile(r"\[(手机号|身份证号)\]")
_SWAPPED_WORDS = frozenset("nvai")  # in jieba's tags: nouns, verbs, adjectives and idioms


class Variations:
    """Words and clauses are borrowed from the texts given, so that a variation stays of their kind."""

    def __init__(self, texts: Sequence[str], dice: random.Random) -> None:
        self._texts, self._dice = texts, dice
        self._words = defaultdict(list)
        for text in dice.sample(texts, min(len(texts), 30_000)):
            for word, tag in rjieba.tag(text):
                self._words[tag].append(word)

    def of(self, text: str) -> str:
        vary = self._dice.choices((self._reworded, self._shortened, self._spliced), (5, 2, 3))[0]
        return vary(text)[:WINDOW]

    def _reworded(self, text: str) -> str:
        tagged = rjieba.tag(text)
        places = [n for n, (_, tag) in enumerate(tagged) if tag[0] in _SWAPPED_WORDS and tag in self._words]
        chosen = self._dice.sample(places, -(-len(places) // self._dice.choice((3, 6))))
        return "".join(
            self._dice.choice(self._words[tag]) if n in chosen else word
            for n, (word, tag) in enumerate(tagged)
        )

    def _shortened(self, text: str) -> str:
        pieces = self._pieces(text)
        length = self._dice.randint(1, max(1, len(pieces) - 1))
        start = self._dice.randint(0, max(0, len(pieces) - length))
        return "".join(pieces[start : start + length])

    def _spliced(self, text: str) -> str:
        both = [self._pieces(text), self._pieces(self._dice.choice(self._texts))]
        first, second = self._dice.sample(both, 2)
        return "".join(first[: (len(first) + 1) // 2] + second[len(second) // 2 :])

    @staticmethod
    def _pieces(text: str) -> list[str]:
        """Its clauses or, where it has only one, its words."""
        clauses = _CLAUSE.findall(text)
        return clauses if len(clauses) > 1 else list(rjieba.cut(text))


def transfer_texts(shop: Workshop, result: Path) -> None:
    """Real texts, and variations of those that are rare or hard."""
    lessons, dice = shop.lessons, random.Random(0)
    sentences = [plain_words(text) for text in shop.corpus.texts("cmos/train")]
    real = [piece for text in shop.real_texts + sentences for piece in windows(text)[:3]]
    texts = dice.sample(real, shop.share_of(len(real)))
    comments = [row for row in lessons.comments if len(row.text) <= 100]
    for rows, count in (
        (comments, 230_000),
        ([row for row in comments if is_flagged(row, "bullying")], 220_000),
        ([row for row in comments if is_flagged(row, "danger")], 30_000),
        (lessons.invented, 110_000),
        (lessons.headlines, 240_000),
        (lessons.titles, 70_000),
        (lessons.articles + lessons.posts, 25_000),
    ):
        variations = Variations([row.text for row in rows], dice)
        texts += [variations.of(row.text) for row in dice.choices(rows, k=shop.share_of(count))]
    texts += [with_numbers_respelled(text, dice) for text in texts if _MASKED_NUMBER.search(text)]
    fresh = [text for text in dict.fromkeys(texts) if text.strip() and text not in shop.corpus.held_out]
    write_whole(json.dumps(fresh, ensure_ascii=False), result)


def with_numbers_respelled(text: str, dice: random.Random) -> str:
    """Stored text holds a mask, where a caller of `classify` may pass the number itself."""

    def respell(mask: re.Match[str]) -> str:
        digits = f"{dice.randrange(13, 20)}{dice.randrange(10**16):016}"
        return dice.choice((mask[1], digits[:11] if mask[1] == "手机号" else digits))

    return _MASKED_NUMBER.sub(respell, text)
