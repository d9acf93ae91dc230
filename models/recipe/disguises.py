"""The ways that abuse is spelled to slip past filters."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Self

from pypinyin import Style, lazy_pinyin

from recipe.corpus import Corpus
from tingchao.core.text import fold
from tingchao.models.ngrams import FIRST_HAN
from tingchao.models.training.linear import syllable_numbers

_COMMON_CHARACTERS = 3000


class Disguises:
    def __init__(self, ordinary_texts: Iterable[str], slurs: Iterable[str]) -> None:
        syllables = {chr(FIRST_HAN + n): syllable for n, syllable in enumerate(syllable_numbers().tolist())}
        counts = Counter(character for text in ordinary_texts for character in text if character in syllables)
        alike = defaultdict(list)
        for character, _ in counts.most_common(_COMMON_CHARACTERS):
            alike[syllables[character]].append(character)
        self._homophones = {
            character: others
            for character in counts
            if (others := [other for other in alike[syllables[character]] if other != character])
        }
        self._slurs = {slur for slur in slurs if 0 < len(slur) <= 4}

    @classmethod
    def of(cls, corpus: Corpus) -> Self:
        return cls(corpus.texts("bullying_comments/train"), map(fold, corpus.texts("swsr/lexicon")))

    def homophones(self, text: str, dice: random.Random) -> str:
        places = self._places(text, dice)
        return "".join(dice.choice(self._homophones[c]) if n in places else c for n, c in enumerate(text))

    def any(self, text: str, dice: random.Random) -> str:
        if dice.random() < 0.7:
            return self.homophones(text, dice)
        places, style = self._places(text, dice), dice.choice([Style.NORMAL, Style.FIRST_LETTER, None])
        return "".join(
            c if n not in places else c + dice.choice(" .*/") if style is None else lazy_pinyin(c, style)[0]
            for n, c in enumerate(text)
        )

    def _places(self, text: str, dice: random.Random) -> set[int]:
        """One character of every listed slur, and a tenth of all the rest, or at least one."""
        swappable = [n for n, character in enumerate(text) if character in self._homophones]
        places = set(dice.sample(swappable, -(-len(swappable) // 10)))
        for start in swappable:
            ends = [end for end in range(start + 1, start + 5) if text[start:end] in self._slurs]
            if ends and places.isdisjoint(span := range(start, ends[-1])):
                places.add(dice.choice([n for n in swappable if n in span]))
        return places
