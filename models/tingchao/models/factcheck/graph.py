"""Stage three's input: the claim and its evidence as one text, and the graph of its entities."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from math import log1p
from typing import Final, NamedTuple

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tingchao.models.factcheck.encoder import Floats
from tingchao.models.factcheck.index import Sentence
from tingchao.models.factcheck.words import Entity, entities, negations, share, terms

NODE_FEATURES: Final = 2  # whether it is an entity, and whether the claim names it
CLUES: Final = 8
_LONGEST_EVIDENCE = 320  # characters; a token is seldom shorter than one
_MOST_ENTITIES = 16  # a sentence


class _Node(NamedTuple):
    name: str | None  # None for a sentence
    sentence: int
    start: int
    end: int


@dataclass(slots=True)
class Case:
    sentences: list[Sentence]  # those that were read, in the order given
    ids: NDArray[np.int64]
    pooling: Floats  # each row averages tokens: the first token, the claim, then the nodes
    kinds: Floats
    edges: Floats  # [to, from]
    clues: Floats

    def inputs(self, states: Floats) -> dict[str, Floats]:
        """What the graph network takes, given the encoder's state of each token."""
        return {
            "vectors": self.pooling @ states,
            "kinds": self.kinds,
            "edges": self.edges,
            "clues": self.clues,
        }


def build_case(
    tokenizer: Tokenizer, claim: str, selected: Sequence[Sentence], candidates: Iterable[Sentence]
) -> Case:
    """`selected` comes best first. Entities are weighed by how they occur together among `candidates`."""
    read = _within_length(selected)
    evidence, nodes = _laid_out(read)
    encoding = tokenizer.encode(evidence, claim)
    starts, ends = np.array(encoding.offsets).T
    of_evidence, of_claim = (
        np.array([side == wanted for side in encoding.sequence_ids]) for wanted in (0, 1)
    )
    spans = [of_evidence & (starts < node.end) & (ends > node.start) for node in nodes]
    pooling = np.array([np.arange(len(starts)) == 0, of_claim, *spans], np.float32)
    kinds = [(node.name is not None, bool(node.name) and str(node.name) in claim.lower()) for node in nodes]
    return Case(
        read,
        np.array(encoding.ids),
        pooling / pooling.sum(1, keepdims=True).clip(1),
        np.array(kinds, np.float32),
        _edges(nodes, [f"{sentence.title} {sentence.text}".lower() for sentence in {*candidates, *read}]),
        _clues(claim, evidence),
    )


def _within_length(selected: Sequence[Sentence]) -> list[Sentence]:
    read: list[Sentence] = []
    room = float(_LONGEST_EVIDENCE)
    for sentence in selected:
        cost = len(sentence.text) / (3 if sentence.text.isascii() else 1)
        if cost <= room or not read:
            read.append(sentence)
            room -= cost
    return read


def _laid_out(read: list[Sentence]) -> tuple[str, list[_Node]]:
    """Each document's title and then its sentences in their own order, so that pronouns make sense."""
    documents = list(dict.fromkeys(sentence.document for sentence in read))
    text = ""
    nodes = []
    previous = None
    for number, sentence in enumerate(sorted(read, key=lambda s: (documents.index(s.document), s.place))):
        if sentence.document != previous:
            previous = sentence.document
            title = sentence.title.replace("_", " ")[:80]
            named = [Entity(sentence.name, len(text), len(text) + len(title))] if title else []
            text += f"{title}: " if title else ""
        start = len(text)
        text += sentence.text + (" " if sentence.text[-1:].isascii() else "")
        found = [Entity(name, start + left, start + right) for name, left, right in entities(sentence.text)]
        distinct = {entity.name: entity for entity in named + found[:_MOST_ENTITIES]}
        nodes.append(_Node(None, number, start, len(text)))
        nodes += [_Node(name, number, left, right) for name, left, right in distinct.values()]
    return text.rstrip(), nodes


def _edges(nodes: list[_Node], texts: list[str]) -> Floats:
    holding = {
        node.name: {n for n, text in enumerate(texts) if node.name in text} for node in nodes if node.name
    }
    edges = np.eye(len(nodes), dtype=np.float32)
    for (one, first), (other, second) in combinations(enumerate(nodes), 2):
        together = first.sentence == second.sentence
        if first.name and second.name and (together or first.name == second.name):
            a, b = holding[first.name], holding[second.name]
            # Pointwise mutual information, kept positive.
            edges[one, other] = edges[other, one] = log1p(len(a & b) * len(texts) / max(len(a) * len(b), 1))
        elif together and first.name is None:
            edges[other, one] = 1
    return edges


def _clues(claim: str, evidence: str) -> Floats:
    """How much of the claim the evidence mentions at all, which an encoder is poor at counting."""
    wanted, held = terms(claim), terms(evidence)
    names = {entity.name for entity in entities(claim)}
    missing = {name for name in names if name not in evidence.lower()}
    numbers, offered = ({term for term in side if term[0].isdigit()} for side in (wanted, held))
    clues = [
        share(wanted, held),
        share(set(claim), set(evidence)),
        share(names, missing),
        log1p(len(missing)),
        bool(numbers - offered),
        bool(numbers - offered) and bool(offered - numbers),
        negations(claim) > 0,
        negations(evidence) > 0,
    ]
    return np.array(clues, np.float32)
