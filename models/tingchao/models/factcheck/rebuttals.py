"""Rumours that the library itself quotes and calls false. A claim that repeats one needs no model."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from tingchao.core.claims import Evidence
from tingchao.models.factcheck.index import Index, Sentence
from tingchao.models.factcheck.wording import bare_claim, calls_false, confirms, is_hearsay
from tingchao.models.factcheck.words import essential_words, negations

_FEWEST_CHARACTERS = 4
_SHARE_OF_CLAIM = 0.65
_SUPPOSITION = re.compile(r"如果|假如|要是|万一|一旦|以防|防止|避免|担心|\bif\b")
_CLAUSE = re.compile(r"[^,;:。!?]+")


@dataclass(slots=True)
class _Rumour:
    words: list[str]
    negations: int
    sources: tuple[Evidence, ...]

    def is_repeated_in(self, claim: str) -> bool:
        """All its words in their order, with little else and no more or fewer negations around them."""
        clauses = [clause for clause in _CLAUSE.findall(claim) if any(word in clause for word in self.words)]
        said = ",".join(clauses)
        position = 0
        for word in self.words:
            # Not 3 within 30.
            found = re.compile(
                rf"(?<![\d.]){re.escape(word)}(?![\d.])" if word[0].isdigit() else re.escape(word)
            )
            if not (match := found.search(said, position)):
                return False
            position = match.end()
        return (
            negations(said) == self.negations
            and not _SUPPOSITION.search(said)
            and _size(self.words) >= _SHARE_OF_CLAIM * _size(essential_words(said))
        )


class Rebuttals:
    def __init__(self, index: Index) -> None:
        self._by_document: dict[int, list[_Rumour]] = defaultdict(list)
        for sentence in index.sentences:
            for quoted, sources in _rebutted(sentence, index):
                if len(words := essential_words(quoted)) > 1 and _size(words) >= _FEWEST_CHARACTERS:
                    rumour = _Rumour(words, negations(quoted), tuple(source.cited() for source in sources))
                    self._by_document[sentence.document].append(rumour)

    def refuting(self, claim: str, candidates: list[Sentence]) -> tuple[Evidence, ...]:
        """The sentences that quote the claim and deny it, if a candidate's document has any."""
        for document in dict.fromkeys(sentence.document for sentence in candidates):
            for rumour in self._by_document.get(document, ()):
                if rumour.is_repeated_in(claim.lower()):
                    return rumour.sources
        return ()


def _rebutted(sentence: Sentence, index: Index) -> Iterator[tuple[str, list[Sentence]]]:
    if sentence.place == 0 and calls_false(sentence.title) and not confirms(sentence.title):
        question, mark, answer = sentence.title.partition("?")
        quoted, reported = bare_claim(question)
        if reported or (mark and calls_false(answer)):
            yield quoted, [sentence, *index.around(sentence, 0, 1)]
    if not (is_hearsay(sentence.text) or calls_false(sentence.text)):
        return
    quoted, reported = bare_claim(sentence.text)
    if not reported:
        return
    # The answer comes within two sentences, and before the next rumour.
    for answer_at in [sentence, *index.around(sentence, 0, 2)]:
        answer = answer_at.text.replace(quoted, "")
        if confirms(answer) or (answer_at is not sentence and bare_claim(answer)[1]):
            return
        if calls_false(answer):
            yield quoted, list(dict.fromkeys([sentence, answer_at]))
            return


def _size(words: list[str]) -> int:
    return sum(map(len, words))
