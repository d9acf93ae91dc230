"""The `Analyzer` that a bundle makes: one pass a post, and one more for each stance target."""

import threading
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np

from tingchao.core.analysis import Analysis, Passage, Prediction, Stance
from tingchao.core.tasks import STANCE
from tingchao.core.text import fold
from tingchao.models.batching import Floats
from tingchao.models.bundle import Bundle
from tingchao.models.manifest import HeadSpec
from tingchao.models.scoring import NO_LABEL, OpenBackend, Scorer, labels_of, scores_of

LONGEST_READING = 2000  # characters


def readable(text: str) -> str:
    """The part of a text that models read, in the form that they were trained on."""
    # Tokenizers refuse half of a surrogate pair, which is what a cut emoji leaves.
    return fold(text[:LONGEST_READING])[:LONGEST_READING].encode(errors="ignore").decode()


class BundleAnalyzer:
    def __init__(self, bundle: Bundle, open_backend: OpenBackend, cores: Executor) -> None:
        self.version = bundle.version
        self.tasks = [head.task for model in bundle.models for head in model.design.heads.values()]
        self._open = partial(Scorer, open_backend=open_backend, cores=cores)
        self._post_scorers = [self._open(model) for model in bundle.models if not model.design.takes_target]
        # Opened on first use, since many installations watch no target.
        self._stance_model = bundle.model_for(STANCE.name)
        self._stance_scorer: Scorer | None = None
        self._opening = threading.Lock()

    def analyze(self, passages: Sequence[Passage]) -> list[Analysis]:
        if not passages:
            return []
        texts = [readable(passage.text) for passage in passages]
        stances = iter(self._stances(texts, passages))
        analyses = [Analysis(self.version, {}, tuple([next(stances) for _ in p.targets])) for p in passages]
        for scorer in self._post_scorers:
            for name, opinions in scorer.read(texts, [""] * len(texts)).opinions.items():
                head = scorer.heads[name]
                for analysis, text, found in zip(analyses, texts, _predictions(head, opinions), strict=True):
                    if found and len(text) >= head.task.shortest_text:
                        analysis.predictions[name] = found
        return analyses

    def _stances(self, texts: Sequence[str], passages: Sequence[Passage]) -> list[Stance]:
        targets = [target for passage in passages for target in passage.targets]
        if not targets:
            return []
        with self._opening:
            scorer = self._stance_scorer = self._stance_scorer or self._open(self._stance_model)
        repeated = [text for text, passage in zip(texts, passages, strict=True) for _ in passage.targets]
        opinions = scorer.read(repeated, [readable(target) for target in targets]).opinions[STANCE.name]
        found = filter(None, _predictions(scorer.heads[STANCE.name], opinions))
        return [Stance(target, one.label, one.scores) for target, one in zip(targets, found, strict=True)]


def _predictions(head: HeadSpec, opinions: Floats) -> list[Prediction | None]:
    names, scores = head.task.label_names, scores_of(opinions, head.calibration)
    labels, rounded = (
        labels_of(scores, head.calibration).tolist(),
        scores.astype(np.float64).round(4).tolist(),
    )
    return [
        None if label == NO_LABEL else Prediction(names[label], dict(zip(names, row, strict=True)))
        for label, row in zip(labels, rounded, strict=True)
    ]
