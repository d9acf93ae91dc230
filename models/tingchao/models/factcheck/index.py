"""Stage one: the library's sentences, and the documents that a claim is about."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from typing import Final

import numpy as np
from numpy.typing import NDArray

from tingchao.core.claims import Evidence
from tingchao.models.factcheck.wording import sentences, simplify
from tingchao.models.factcheck.words import content_words, entities, terms

DOCUMENTS: Final = 8
CANDIDATES: Final = 12

_QUALIFIER = re.compile(r"[_ ]\(.*\)$")  # as in "Mercury_(planet)"
_LONGEST_NAME = 30
_NAME_WEIGHT = 0.6
_ENTITY_WEIGHT = 0.3
_COMMON = 1000  # a term in more sentences than this says little, and would slow the gate
_GATE_SHARE = 0.4
_LARGER_LIBRARIES = (2000, 10_000, 50_000)  # sentences


@dataclass(slots=True, eq=False)
class Sentence:
    number: int  # in the index
    document: int
    place: int  # in the document
    source: Evidence
    written: str
    title: str  # this and `text` are simplified
    text: str

    @property
    def name(self) -> str:
        """What the title names, as a claim would spell it."""
        return _QUALIFIER.sub("", self.title).lower()

    def cited(self) -> Evidence:
        return Evidence(id=self.source.id, title=self.source.title, text=self.written)


class Index:
    """Rows that share a title are read as one document, in the order of their ids."""

    def __init__(self, library: Iterable[Evidence]) -> None:
        self.sentences: list[Sentence] = []
        self._named: dict[str, list[int]] = defaultdict(list)
        self._titled: dict[str, list[int]] = defaultdict(list)
        self._vocabulary: dict[str, int] = defaultdict(count().__next__)
        held: list[int] = []
        sizes: list[int] = []
        for document, rows in enumerate(_documents(library)):
            title = simplify(rows[0].title)
            title_terms = terms(title)
            parts = [(row, written) for row in rows for written in sentences(row.text)]
            for place, (row, written) in enumerate(parts):
                sentence = Sentence(len(sizes), document, place, row, written, title, simplify(written))
                self.sentences.append(sentence)
                own = terms(sentence.text) | title_terms
                held.extend(map(self._vocabulary.__getitem__, own))
                sizes.append(len(own))
            if parts and title:
                self._named[self.sentences[-1].name].append(document)
                for entity in {entity.name for entity in entities(title)}:
                    self._titled[entity].append(document)

        lengths = np.array(sizes, np.int32)
        term_of = np.array(held, np.int32)
        self._postings = np.repeat(np.arange(len(sizes), dtype=np.int32), lengths)[np.argsort(term_of)]
        self._starts = np.concatenate([[0], np.cumsum(np.bincount(term_of))])
        # BM25's allowance for length, where a term counts once a sentence.
        self._brevity = 2.2 / (1 + 1.2 * (0.5 + 0.5 * lengths * len(sizes) / max(len(held), 1)))
        self._document_of = np.array([sentence.document for sentence in self.sentences], np.int32)
        self._first_sentences = np.flatnonzero([sentence.place == 0 for sentence in self.sentences])

    def resemblance(self, claim: str) -> float:
        """The cheap gate: the share of a claim's content that one sentence holds; zero if it is small."""
        words = content_words(claim)
        within = terms(" ".join(words))
        # A pair that straddles two words counts where it is shared, and is not missed where it is not.
        postings = {term: self._holding(term) for term in within | terms("".join(words))}
        telling = [numbers for numbers in postings.values() if len(numbers) <= _COMMON]
        size = max(sum(len(postings[term]) <= _COMMON for term in within), 1)
        # The larger the library, the more terms some sentence shares by chance.
        beyond_chance = 2 + bisect(_LARGER_LIBRARIES, len(self.sentences))
        needed = max(2, min(size, beyond_chance), _GATE_SHARE * size)
        if sum(len(numbers) > 0 for numbers in telling) < needed:
            return 0
        shared = int(np.unique(np.concatenate(telling), return_counts=True)[1].max())
        return min(shared / size, 1) if shared >= needed else 0

    def candidates(self, claim: str) -> dict[Sentence, float]:
        """The best sentences of the best documents, best first, each with its score relative to the best."""
        scores = np.zeros(len(self.sentences))
        for term in terms(claim):
            scores[self._holding(term)] += self._rarity(term)
        if not scores.any():
            return {}
        scores *= self._brevity
        by_title = self._title_scores(claim)
        by_document = np.zeros_like(by_title)
        by_document[self._document_of[self._first_sentences]] = np.maximum.reduceat(
            scores, self._first_sentences
        )
        chosen = _best(by_document + by_title, DOCUMENTS)
        scores = (scores + by_title[self._document_of]) * np.isin(self._document_of, chosen)
        return {self.sentences[number]: scores[number] / scores.max() for number in _best(scores, CANDIDATES)}

    def around(self, sentence: Sentence, before: int, after: int) -> list[Sentence]:
        """Its neighbours in its document."""
        near = self.sentences[max(sentence.number - before, 0) : sentence.number + after + 1]
        return [other for other in near if other.document == sentence.document and other is not sentence]

    def _title_scores(self, claim: str) -> NDArray[np.float64]:
        scores = np.zeros(self._document_of[-1] + 1)
        lowered = claim.lower()
        spans = {lowered[at : at + size] for at in range(len(lowered)) for size in range(2, _LONGEST_NAME)}
        for names, documents, weight in (
            (spans, self._named, _NAME_WEIGHT),
            ({entity.name for entity in entities(claim)}, self._titled, _ENTITY_WEIGHT),
        ):
            for name in names & documents.keys():
                scores[documents[name]] += weight * sum(map(self._rarity, terms(name)))
        return scores

    def _holding(self, term: str) -> NDArray[np.int32]:
        number = self._vocabulary.get(term)
        return (
            self._postings[:0]
            if number is None
            else self._postings[self._starts[number] : self._starts[number + 1]]
        )

    def _rarity(self, term: str) -> float:
        return float(np.log((len(self.sentences) + 1) / (len(self._holding(term)) + 0.5)))


def _documents(library: Iterable[Evidence]) -> Iterable[list[Evidence]]:
    documents = defaultdict(list)
    for row in sorted(library, key=lambda row: (len(row.id), row.id)):  # so that "#9" comes before "#10"
        documents[row.title or (row.id,)].append(row)
    return documents.values()


def _best(scores: NDArray[np.float64], limit: int) -> NDArray[np.intp]:
    # Rounded, so that the order in which a set's terms were added cannot break a tie.
    scored = np.flatnonzero(scores)
    return scored[np.argsort(-scores[scored].round(6), kind="stable")[:limit]]
