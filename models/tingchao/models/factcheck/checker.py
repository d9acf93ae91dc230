"""The three stages in a row. The networks load when a claim first needs them."""

import threading
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Final

import numpy as np
from pydantic import BaseModel

from tingchao.core.claims import REVERSED, VERDICTS, Evidence, Finding, Label, Statement
from tingchao.core.errors import TingchaoError
from tingchao.models.factcheck.encoder import Encoder, open_session
from tingchao.models.factcheck.graph import build_case
from tingchao.models.factcheck.index import Index, Sentence
from tingchao.models.factcheck.pretrained import locate
from tingchao.models.factcheck.rebuttals import Rebuttals
from tingchao.models.factcheck.selection import MOST_SENTENCES, SECOND_PASS, Selector, select
from tingchao.models.factcheck.settings import ClaimSettings
from tingchao.models.factcheck.wording import bare_claim, role_of, simplify, statements

SHIPPED: Final = Path(__file__).with_name("weights")
FORMAT: Final = 1


class Manifest(BaseModel):
    format: int
    version: str
    threshold: float


class Networks:
    def __init__(self, weights: Path, encoder_folder: Path | None) -> None:
        self.encoder = Encoder(locate(encoder_folder), dict(np.load(weights / "adapters.npz")))
        self.selector = Selector(self.encoder, weights / "selector.onnx")
        self._graph = open_session(weights / "graph.onnx")

    def weigh(
        self, claim: str, selected: Sequence[Sentence], candidates: Iterable[Sentence]
    ) -> tuple[dict[Label, float], list[Sentence]]:
        """Each verdict's probability, and the sentences that there was room to read."""
        case = build_case(self.encoder.tokenizer, claim, selected, candidates)
        inputs = case.inputs(self.encoder.encode(case.ids))
        # An ablated graph does not take them all.
        (logits,) = self._graph.run(None, {one.name: inputs[one.name] for one in self._graph.get_inputs()})
        odds = np.exp(logits - logits.max(), dtype=float)
        return dict(zip(VERDICTS, (odds / odds.sum()).round(4).tolist(), strict=True)), case.sentences


class Judge:
    """What outlasts any one edition of the library. Thread-safe."""

    def __init__(self, settings: ClaimSettings, weights: Path = SHIPPED) -> None:
        self.settings = settings
        self.threshold = 1.0
        self.version = "rebuttals-1"
        if settings.neural:
            manifest = Manifest.model_validate_json((weights / "manifest.json").read_bytes())
            if manifest.format > FORMAT:
                raise TingchaoError(f"{weights} was made by a newer tingchao. Upgrade to use it.")
            self.threshold = settings.threshold or manifest.threshold
            self.version = f"{manifest.version}@{self.threshold}"
        self._weights = weights
        self._networks: Networks | None = None
        self._loading = threading.Lock()

    @property
    def networks(self) -> Networks:
        with self._loading:
            self._networks = self._networks or Networks(self._weights, self.settings.encoder)
            return self._networks

    def decide(self, scores: Mapping[Label, float]) -> Label:
        likeliest = max(scores, key=scores.__getitem__)
        return likeliest if scores[likeliest] >= self.threshold else "not_enough_info"


class FactChecker:
    """Checks claims against some evidence. With `relevant`, the user has picked it for the claim."""

    def __init__(self, judge: Judge, evidence: Iterable[Evidence], *, relevant: bool = False) -> None:
        self.version = judge.version
        self._judge = judge
        self._index = Index(evidence)
        self._rebuttals = Rebuttals(self._index)
        self._relevant = relevant

    def statement_in(self, text: str) -> Statement | None:
        matches = {
            found: share for found in statements(text) if (share := self._index.resemblance(found.claim))
        }
        return max(matches, key=lambda found: (found.reported, matches[found]), default=None)

    def check(self, claim: str) -> Finding:
        claim = simplify(claim)
        inner, reported = bare_claim(claim)
        if reported and role_of(claim) == "debunks":
            # "X is a rumour" holds where X does not.
            finding = self._examine(inner)
            scores = {REVERSED[label]: score for label, score in finding.scores.items()}
            return Finding(verdict=REVERSED[finding.verdict], scores=scores, evidence=finding.evidence)
        return self._examine(claim)

    def _examine(self, claim: str) -> Finding:
        candidates = self._index.candidates(claim)
        if self._relevant and len(self._index.sentences) <= MOST_SENTENCES:
            candidates |= {sentence: 0 for sentence in self._index.sentences if sentence not in candidates}
        if not candidates:
            return Finding()
        if sources := self._rebuttals.refuting(claim, list(candidates)):
            return Finding(verdict="refuted", scores={"refuted": 1}, evidence=sources)
        if not self._judge.settings.neural:
            return Finding(evidence=(next(iter(candidates)).cited(),))

        networks = self._judge.networks
        ranked = networks.selector.rank(claim, self._index, candidates)
        if not self._relevant and max(ranked.values()) < SECOND_PASS:
            return Finding()
        selected = select(ranked, self._index)
        if self._relevant:
            selected = list(dict.fromkeys([*selected, *ranked]))[:MOST_SENTENCES]
        scores, read = networks.weigh(claim, selected, candidates)
        return Finding(
            verdict=self._judge.decide(scores), scores=scores, evidence=tuple(s.cited() for s in read)
        )
