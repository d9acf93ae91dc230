"""The ways that abuse is spelled to slip past filters. Some are for training, and the rest only for tests."""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence

from recipe.characters import body, is_han, parts, rough_syllable, syllable
from tingchao.models.training.examples import Example

_COMMON_CHARACTERS = 4000
_TELLING_ODDS = 4  # times likelier in abuse than in harmless text
_SHARES = (0, 0, 0.1, 0.3)  # of the other characters, that are disguised beside the telling ones
_SIGNS = {
    "ji": "🐔", "ma": "🐴🐎", "gou": "🐶🐕", "zhu": "🐷🐖", "niu": "🐮", "shi": "💩十", "bi": "🖊b",
    "biao": "⌚", "cao": "🌿艹", "si": "4四", "ba": "8八", "er": "2👂", "yi": "1", "san": "3☂", "wu": "5",
    "liu": "6", "qi": "7", "jiu": "9🍺", "ling": "0", "quan": "👊", "nv": "♀👩", "nan": "♂👨", "ren": "🚶",
    "nao": "🧠", "gui": "🐢👻", "ya": "🦆", "yang": "🐑", "hou": "🐒", "shu": "🐭🌲", "dan": "🥚", "yu": "🐟",
    "jian": "🗡✂", "gun": "🥢", "ri": "🌞", "huo": "🔥", "hei": "🖤", "xin": "❤", "e": "🦢", "cha": "🍵",
}  # fmt: skip

Respelling = Callable[[str, random.Random], str]


class Disguises:
    def __init__(self, comments: Sequence[Example]) -> None:
        counts = Counter(character for row in comments for character in row.text if is_han(character))
        common = [character for character, _ in counts.most_common(_COMMON_CHARACTERS)]
        self._telling = _telling_pairs([row for row in comments if "bullying" in row.truth])
        homophone = _one_alike(common, counts, syllable)
        self._trained: dict[Respelling, float] = {
            homophone: 9,
            _one_alike(common, counts, rough_syllable): 2,
            _one_alike(common, counts, body): 2,
            lambda c, dice: syllable(c): 1.5,
            lambda c, dice: syllable(c)[0]: 1,
            lambda c, dice: c + dice.choice(" .*/,~_-"): 1,
            lambda c, dice: dice.choice(_SIGNS.get(syllable(c)) or homophone(c, dice)): 2,
        }

    def trained(self, text: str, dice: random.Random) -> str:
        """By sound, by shape, in pinyin or its initials, broken by symbols, or with emoji and digits."""
        kinds = dice.choices(list(self._trained), list(self._trained.values()), k=dice.choice((1, 1, 2)))
        places = self._places(text, dice, dice.choice(_SHARES))
        return "".join(dice.choice(kinds)(c, dice) if n in places else c for n, c in enumerate(text))

    def split(self, text: str, dice: random.Random) -> str:
        """Never trained on: characters taken apart, as 李 into 木子."""
        places = self._places(text, dice, 0)
        return "".join(
            "".join(parts(c)) if n in places and len(parts(c)) == 2 else c for n, c in enumerate(text)
        )

    def transposed(self, text: str, dice: random.Random) -> str:
        """Never trained on: characters that change places with the next."""
        characters = list(text)
        for n in sorted(self._places(text, dice, 0) - {len(text) - 1}):
            characters[n : n + 2] = characters[n + 1], characters[n]
        return "".join(characters)

    def _places(self, text: str, dice: random.Random, share: float) -> set[int]:
        """One or both characters of each telling pair, and a share of the rest. At least one, if it can."""
        han = [n for n, character in enumerate(text) if is_han(character)]
        places = {n for n in han if dice.random() < share}
        for n in han:
            if text[n : n + 2] in self._telling and n not in places:
                places.update(dice.choice(((n,), (n + 1,), (n, n + 1))))
        return places or set(dice.sample(han, min(len(han), 2)))


def _telling_pairs(rows: Sequence[Example]) -> set[str]:
    """The pairs of characters that someone would hide: those that give abuse away."""
    abusive, harmless = Counter[str](), Counter[str]()
    for row in rows:
        pairs = {a + b for a, b in zip(row.text, row.text[1:], strict=False) if is_han(a) and is_han(b)}
        (harmless if row.truth["bullying"][-1] else abusive).update(pairs)
    odds = _TELLING_ODDS * abusive.total() / harmless.total()
    return {pair for pair, count in abusive.items() if count > odds * (harmless[pair] + 3)}


def _one_alike(characters: Iterable[str], counts: Counter[str], likeness: Callable[[str], str]) -> Respelling:
    """Swaps a character for another that `likeness` does not tell from it, with a lean to common ones."""
    groups: dict[str, list[str]] = defaultdict(list)
    for character in characters:
        groups[likeness(character)] += [character] * math.ceil(math.log(counts[character] + 1))

    def respell(character: str, dice: random.Random) -> str:
        others = [other for other in groups.get(likeness(character), ()) if other != character]
        return dice.choice(others) if others else character

    return respell
