"""The `Analyzer` that a bundle makes: one pass a post, and one more for each stance target."""

import re
import threading
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np

from tingchao.core.analysis import Analysis, Passage, Prediction, Stance
from tingchao.core.tasks import STANCE, Task
from tingchao.core.text import MASKED_HANDLE, fold
from tingchao.models.batching import Floats
from tingchao.models.bundle import Bundle
from tingchao.models.light_heads import Features, TaughtHeads
from tingchao.models.manifest import Calibration
from tingchao.models.scoring import NO_LABEL, OpenBackend, Scorer, labels_of, scores_of

LONGEST_READING = 2000  # characters

_UNTAUGHT = TaughtHeads()
_ONLY_HANDLES = re.compile(rf"(?:{MASKED_HANDLE}[\s,.:;、。]*)+")  # someone calls a friend over to look
_NO_SIDE = [label == "none" for label in STANCE.label_names]


def readable(text: str) -> str:
    """The part of a text that models read, in the form that they were trained on."""
    # Tokenizers refuse half of a surrogate pair, which is what a cut emoji leaves.
    return fold(text[:LONGEST_READING])[:LONGEST_READING].encode(errors="ignore").decode()


class BundleAnalyzer:
    def __init__(self, bundle: Bundle, open_backend: OpenBackend, cores: Executor) -> None:
        self.version = bundle.version
        self.heads = {name: head for model in bundle.models for name, head in model.design.heads.items()}
        self.tasks = [head.task for head in self.heads.values()]
        self._open = partial(Scorer, open_backend=open_backend, cores=cores)
        self._post_scorers = [self._open(model) for model in bundle.models if not model.design.takes_target]
        # Opened on first use, since many installations watch no target.
        self._stance_model = bundle.model_for(STANCE.name)
        self._stance_scorer: Scorer | None = None
        self._opening = threading.Lock()

    def analyze(self, passages: Sequence[Passage], taught: TaughtHeads = _UNTAUGHT) -> list[Analysis]:
        if not passages:
            return []
        texts = [readable(passage.text) for passage in passages]
        vectors, scores = self._read(texts)
        features = Features.of(texts, vectors, scores)
        stances = iter(self._stances(passages, features, taught))
        analyses = [Analysis(self.version, {}, tuple([next(stances) for _ in p.targets])) for p in passages]
        described = {name: (head.task, head.calibration) for name, head in self.heads.items()}
        if stack := taught.stack:
            for task, head, head_scores in zip(
                taught.tasks, stack.heads, stack.scores(features), strict=True
            ):
                scores[task.name] = head_scores
                described.setdefault(task.name, (task, head.calibration))  # a correction keeps the thresholds
        for name, task_scores in scores.items():
            task, calibration = described[name]
            found = predictions(task, task_scores, calibration)
            for analysis, text, prediction in zip(analyses, texts, found, strict=True):
                if prediction and len(text) >= task.shortest_text:
                    analysis.predictions[name] = prediction
        return analyses

    def features(self, texts: Sequence[str], target: str | None = None) -> Features:
        """What a light head is given. The texts must be `readable`, and there must be one."""
        features = Features.of(texts, *self._read(texts))
        if target is None:
            return features
        return features.with_scores(STANCE.name, self._stance_scores(texts, [target] * len(texts)))

    def _read(self, texts: Sequence[str]) -> tuple[Floats, dict[str, Floats]]:
        """The vectors, of no width where the bundle gives none, and the scores by task."""
        readings = [scorer.read(texts, [""] * len(texts)) for scorer in self._post_scorers]
        vectors = (reading.vectors for reading in readings if reading.vectors is not None)
        return next(vectors, np.zeros((len(texts), 0), np.float32)), {
            name: scores_of(opinions, self.heads[name].calibration)
            for reading in readings
            for name, opinions in reading.opinions.items()
        }

    def _stance_scores(self, texts: Sequence[str], targets: Sequence[str]) -> Floats:
        with self._opening:
            scorer = self._stance_scorer = self._stance_scorer or self._open(self._stance_model)
        opinions = scorer.read(texts, [readable(target) for target in targets]).opinions[STANCE.name]
        return scores_of(opinions, self.heads[STANCE.name].calibration)

    def _stances(self, passages: Sequence[Passage], features: Features, taught: TaughtHeads) -> list[Stance]:
        """One for each target of each passage, in order."""
        targets = [target for passage in passages for target in passage.targets]
        if not targets:
            return []
        pairs = features.only([row for row, passage in enumerate(passages) for _ in passage.targets])
        guesses = self._stance_scores(pairs.texts, targets)
        by_head = defaultdict(list)
        for place, target in enumerate(targets):
            by_head[taught.targets.get(target)].append(place)
        stances = {}
        for stack, places in by_head.items():
            scores, calibration = guesses[places], self.heads[STANCE.name].calibration
            if stack:
                (scores,) = stack.scores(pairs.only(places).with_scores(STANCE.name, scores))
                calibration = stack.heads[0].calibration
            scores[[bool(_ONLY_HANDLES.fullmatch(pairs.texts[place].strip())) for place in places]] = _NO_SIDE
            found = filter(None, predictions(STANCE, scores, calibration))
            for place, one in zip(places, found, strict=True):
                stances[place] = Stance(targets[place], one.label, one.scores, taught=stack is not None)
        return [stances[place] for place in range(len(targets))]


def predictions(task: Task, scores: Floats, calibration: Calibration) -> list[Prediction | None]:
    names = task.label_names
    labels, rounded = labels_of(scores, calibration).tolist(), scores.astype(np.float64).round(4).tolist()
    return [
        None if label == NO_LABEL else Prediction(names[label], dict(zip(names, row, strict=True)))
        for label, row in zip(labels, rounded, strict=True)
    ]
