"""Stage two: a small cross-encoder reads the claim beside each candidate, and the telling ones are kept."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from tingchao.models.factcheck.encoder import Encoder, open_session
from tingchao.models.factcheck.index import Index, Sentence
from tingchao.models.factcheck.wording import calls_false, is_hearsay
from tingchao.models.factcheck.words import share, terms

MOST_SENTENCES: Final = 5
FIRST_PASS: Final = 0.5
SECOND_PASS: Final = 0.3
TOKEN_FEATURES: Final = 6
PAIR_FEATURES: Final = 10
_LONGEST_PAIR = 128

Arrays = dict[str, NDArray[Any]]


class Selector:
    def __init__(self, encoder: Encoder, weights: Path) -> None:
        self._encoder = encoder
        self._network = open_session(weights)

    def rank(self, claim: str, index: Index, candidates: Mapping[Sentence, float]) -> dict[Sentence, float]:
        """How likely each is to be evidence, best first: the candidates, and the best ones' neighbours."""
        scores = self._score(claim, list(candidates), candidates)
        near = {other: 0 for sentence in _first_pass(scores) for other in index.around(sentence, 1, 1)}
        if unscored := [sentence for sentence in near if sentence not in scores]:
            scores |= self._score(claim, unscored, candidates)
        return dict(sorted(scores.items(), key=lambda item: -item[1]))

    def _score(
        self, claim: str, sentences: Sequence[Sentence], candidates: Mapping[Sentence, float]
    ) -> dict[Sentence, float]:
        inputs = describe_pairs(self._encoder, claim, sentences, candidates)
        ids, tokens = np.unique(inputs.pop("ids"), return_inverse=True)
        (logits,) = self._network.run(None, {"vectors": self._encoder.embed(ids), "tokens": tokens, **inputs})
        return dict(zip(sentences, (1 / (1 + np.exp(-logits))).tolist(), strict=True))


def select(ranked: Mapping[Sentence, float], index: Index) -> list[Sentence]:
    """The best sentences, and then those beside them, which need a lower score."""
    chosen = []
    for sentence in _first_pass(ranked):
        chosen.append(sentence)
        # Alone, a quoted rumour reads like support. The denial that follows seldom repeats its words.
        following = index.around(sentence, 0, 2)
        denials = [other for other in following if calls_false(other.text)]
        chosen += (denials or following)[:1] if is_hearsay(sentence.text) else []
    near = [other for sentence in chosen for other in index.around(sentence, 1, 1)]
    chosen += [other for other in near if ranked.get(other, 0) >= SECOND_PASS or calls_false(other.text)]
    return list(dict.fromkeys(chosen))[:MOST_SENTENCES]


def _first_pass(scores: Mapping[Sentence, float]) -> list[Sentence]:
    best, *others = sorted(scores, key=lambda sentence: -scores[sentence])[:MOST_SENTENCES]
    return [best, *(sentence for sentence in others if scores[sentence] >= FIRST_PASS)]


def describe_pairs(
    encoder: Encoder, claim: str, sentences: Sequence[Sentence], candidates: Mapping[Sentence, float]
) -> Arrays:
    """The claim joined to each title and sentence: token ids, zero-padded, and what the two sides share."""
    asked = encoder.tokenizer.encode(claim, add_special_tokens=False).ids[: _LONGEST_PAIR // 2]
    wanted = terms(claim)
    leader = next(iter(candidates))
    unanswered = wanted - terms(f"{leader.title} {leader.text}")
    rows, pairs = [], []
    for sentence in sentences:
        title, text = (
            encoder.tokenizer.encode(part, add_special_tokens=False).ids
            for part in (sentence.title, sentence.text)
        )
        offered = title + text
        kinds = [0] * len(asked) + [1] * len(title) + [2] * len(text)
        matches = _matches(asked, offered) + _matches(offered, asked)
        rows.append(np.column_stack([asked + offered, np.eye(3)[kinds], matches])[:_LONGEST_PAIR])
        held, titled = terms(sentence.text), terms(sentence.title)
        pairs.append(
            [
                candidates.get(sentence, 0),
                share(wanted, held),
                share(wanted - titled, held),
                share(unanswered, held | titled),
                share(held, wanted),
                share(titled, wanted),
                bool(sentence.name) and sentence.name in claim.lower(),
                bool(sentence.name) and claim.lower().startswith(sentence.name),
                sentence.document == leader.document,
                sentence.place == 0,
            ]
        )
    padded = np.zeros((len(rows), max(map(len, rows)), 1 + TOKEN_FEATURES), np.float32)
    for number, row in enumerate(rows):
        padded[number, : len(row)] = row
    return {
        "ids": padded[..., 0].astype(np.int64),
        "marks": padded[..., 1:],
        "pairs": np.array(pairs, np.float32),
    }


def _matches(tokens: list[int], others: list[int]) -> list[tuple[bool, bool, bool]]:
    """For each token, whether the other side has it: alone, with the one before, and with the one after."""
    singles, doubles = set(others), set(pairwise(others))
    padded = [-1, *tokens, -1]
    return [
        (token in singles, (before, token) in doubles, (token, after) in doubles)
        for before, token, after in zip(padded, tokens, padded[2:], strict=False)
    ]
