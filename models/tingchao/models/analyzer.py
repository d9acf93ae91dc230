"""The `Analyzer` that a bundle makes: one pass a post, and one more for each stance target."""

import threading
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np

from tingchao.core.analysis import LABELS, Analysis, Passage, Prediction, Stance, Task
from tingchao.core.text import fold
from tingchao.models.bundle import Bundle
from tingchao.models.scoring import NO_LABEL, OpenBackend, Scorer, labels_of, scores_of

LONGEST_READING = 2000  # characters
SHORTEST_NEWS = 10
_UNLABELLED = ""


def readable(text: str) -> str:
    """The part of a text that models read, in the form that they were trained on."""
    # Tokenizers refuse half of a surrogate pair, which is what a cut emoji leaves.
    return fold(text[:LONGEST_READING])[:LONGEST_READING].encode(errors="ignore").decode()


class BundleAnalyzer:
    def __init__(self, bundle: Bundle, open_backend: OpenBackend, cores: Executor) -> None:
        self.version = bundle.version
        self._open = partial(Scorer, open_backend=open_backend, cores=cores)
        self._post_scorers = [
            self._open(model) for model in bundle.models if "stance" not in model.design.heads
        ]
        # Opened on first use: it is the larger model, and many installations watch no target.
        self._stance_model = bundle.model_for("stance")
        self._stance_scorer: Scorer | None = None
        self._opening = threading.Lock()

    def analyze(self, passages: Sequence[Passage]) -> list[Analysis]:
        if not passages:
            return []
        texts = [readable(passage.text) for passage in passages]
        found: dict[Task, list[Prediction]] = {}
        for scorer in self._post_scorers:
            found |= _predictions(scorer, texts, [""] * len(texts))
        stances = iter(self._stances(texts, passages))
        return [
            Analysis(
                self.version,
                {"bullying": bullying, "ethics": ethics}
                | (
                    {"category": category}
                    if category.label != _UNLABELLED and len(text) >= SHORTEST_NEWS
                    else {}
                ),
                tuple([next(stances) for _ in passage.targets]),
            )
            for passage, text, bullying, ethics, category in zip(
                passages, texts, found["bullying"], found["ethics"], found["category"], strict=True
            )
        ]

    def _stances(self, texts: Sequence[str], passages: Sequence[Passage]) -> list[Stance]:
        targets = [target for passage in passages for target in passage.targets]
        if not targets:
            return []
        with self._opening:
            scorer = self._stance_scorer = self._stance_scorer or self._open(self._stance_model)
        repeated = [text for text, passage in zip(texts, passages, strict=True) for _ in passage.targets]
        found = _predictions(scorer, repeated, [readable(target) for target in targets])["stance"]
        return [Stance(target, one.label, one.scores) for target, one in zip(targets, found, strict=True)]


def _predictions(
    scorer: Scorer, texts: Sequence[str], targets: Sequence[str]
) -> dict[Task, list[Prediction]]:
    predictions = {}
    for task, opinions in scorer.opinions(texts, targets).items():
        names, calibration = LABELS[task], scorer.heads[task].calibration
        scores = scores_of(opinions, calibration)
        labels, rounded = labels_of(scores, calibration).tolist(), scores.astype(np.float64).round(4).tolist()
        predictions[task] = [
            Prediction(_UNLABELLED if label == NO_LABEL else names[label], dict(zip(names, row, strict=True)))
            for label, row in zip(labels, rounded, strict=True)
        ]
    return predictions
