"""The `Analyzer` that an installation uses: its model, and the taught heads as the store has them now."""

import threading
from collections.abc import Sequence

from tingchao.app.teaching.learner import Learner
from tingchao.core.analysis import Analysis, Passage
from tingchao.core.tasks import tasks_in_force
from tingchao.core.teaching import HeadRevisions, Subject, head_revisions
from tingchao.models.analyzer import BundleAnalyzer
from tingchao.models.light_heads import HeadStack, LightHead, TaughtHeads


class TaughtAnalyzer:
    """Thread-safe. Each call makes one small read of the store, and loads only the heads that changed."""

    def __init__(self, model: BundleAnalyzer, learner: Learner) -> None:
        self.version = model.version
        self._model = model
        self._learner = learner
        self._state = learner.store.state
        self._loading = threading.Lock()
        self._model_adopted = False
        self._revisions = HeadRevisions()
        self._heads = TaughtHeads()

    def analyze(self, passages: Sequence[Passage]) -> list[Analysis]:
        with self._loading:
            self._follow()
            revisions, heads = self._revisions, self._heads
        analyses = self._model.analyze(passages, heads)
        by_targets = {targets: revisions.of(targets) for targets in {one.targets for one in passages}}
        for passage, analysis in zip(passages, analyses, strict=True):
            analysis.revision = by_targets[passage.targets]
        return analyses

    def _follow(self) -> None:
        if not self._model_adopted:
            self._learner.adopt_model()
            self._model_adopted = True
        wanted, held = head_revisions(self._state), self._revisions
        if wanted == held:
            return
        targets = {}
        for target, revision in wanted.targets.items():
            if revision == held.targets.get(target) and target in self._heads.targets:
                targets[target] = self._heads.targets[target]
            elif head := self._head(Subject("stance", target)):
                targets[target] = HeadStack([head])
        tasks, stack = self._heads.tasks, self._heads.stack
        if wanted.tasks != held.tasks:
            heads = {name: head for name in wanted.tasks if (head := self._head(Subject(name)))}
            described = tasks_in_force(self._state)
            # A task may have been forgotten or given another label since. Its next revision mends that.
            tasks = [
                described[name]
                for name, head in heads.items()
                if name in described and len(described[name].labels) == len(head.bias)
            ]
            stack = HeadStack([heads[task.name] for task in tasks]) if tasks else None
        self._revisions, self._heads = wanted, TaughtHeads(tasks, stack, targets)

    def _head(self, subject: Subject) -> LightHead | None:
        if head := self._learner.head(subject):
            return head
        # It is being replaced at this moment, or was taught by a process with another model.
        return self._learner.head(subject) if self._learner.learn(subject).in_use else None
