"""Keeps the heads in the store in step with their examples and with the model."""

import secrets
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta

import numpy as np
from pydantic import BaseModel, ConfigDict

from tingchao.app.teaching.examples import Example, examples_of, filed_texts, traffic_for, unlabelled_texts
from tingchao.app.teaching.validation import checkpoint, corrects_the_model
from tingchao.core.clock import now
from tingchao.core.errors import TingchaoError
from tingchao.core.reviews import reviews, withdraw_answers
from tingchao.core.state import Shelf, hold_lease
from tingchao.core.store import Store
from tingchao.core.tasks import BUILT_IN, Task, add_task, forget_task, tasks_in_force
from tingchao.core.teaching import (
    LABEL_EXAMPLES_NEEDED,
    STANCE_EXAMPLES_NEEDED,
    Checkpoint,
    Lesson,
    Subject,
    digest,
    lessons,
    set_head_revision,
)
from tingchao.models import teaching
from tingchao.models.analyzer import BundleAnalyzer
from tingchao.models.batching import Floats
from tingchao.models.light_heads import Features, LightHead

_REVIEWS_NEEDED = 30  # before a task of the model's is corrected
_REVIEWS_BETWEEN_FITS = 10  # a new correction has every post scored again, which one review is not worth
_CHECKPOINTS_KEPT = 200
_FEATURES_KEPT = 30_000
_TEXTS_AT_ONCE = 512
_LEASE = timedelta(minutes=2)
_LEASE_POLL_SECONDS = 0.05


class _StoredHead(BaseModel):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    arrays: bytes


class Learner:
    """Safe in any number of threads and processes: they take turns at a subject, and none repeats a fit."""

    def __init__(self, store: Store, model: Callable[[], BundleAnalyzer]) -> None:
        self.store = store
        self.model = model
        self._lessons = lessons(store.state)
        # By `<subject's key>/<model's version>`, so that workers on two models can run side by side.
        self._heads = Shelf(store.state, "heads", _StoredHead)
        self._known_features: dict[str, Floats] = {}

    def lesson(self, subject: Subject) -> Lesson:
        return self._lessons.get(subject.key) or Lesson(subject=subject)

    def head(self, subject: Subject) -> LightHead | None:
        """For the current model. It may be one that is not in use."""
        stored = self._heads.get(self._head_name(subject))
        return LightHead.from_bytes(stored.arrays) if stored else None

    def learn(self, subject: Subject, *, patient: bool = False, look_again: bool = False) -> Lesson:
        """Fit the head, unless it is up to date. If `patient`, a correction waits for several reviews.

        New posts alone do not make it outdated. With `look_again`, it takes the mix of labels from them.
        """
        with self._turn_at(subject):
            task = tasks_in_force(self.store.state).get(subject.task)
            if task is None:
                return Lesson(subject=subject)  # forgotten meanwhile
            examples = examples_of(self.store, subject, task)
            lesson = self.lesson(subject)
            learned: dict[str, object] = {
                "by_person": Counter(one.label for one in examples if one.by_person),
                "by_model": Counter(one.label for one in examples if not one.by_person),
                "drawn_at_random": sum(one.drawn for one in examples),
            }
            if not (patient and self._can_wait(lesson, len(examples))):
                learned |= self._refit(lesson, task, examples, look_again)
            return self.amend(subject, **learned)

    def amend(self, subject: Subject, **fields: object) -> Lesson:
        return self._lessons.update(
            subject.key, lambda lesson: Lesson(**dict(lesson or Lesson(subject=subject)) | fields)
        )

    def learn_changes(self) -> None:
        """After posts were removed. Loads the model only if an example has gone."""
        tasks = tasks_in_force(self.store.state)
        for lesson in self._lessons.all().values():
            subject, task = lesson.subject, tasks.get(lesson.subject.task)
            if task and lesson.learned_from not in (
                "",
                _revision(task, examples_of(self.store, subject, task)),
            ):
                self.learn(subject)

    def adopt_model(self) -> None:
        """Register the tasks that the bundle declares, and learn whatever was not learned on this model."""
        state, model = self.store.state, self.model()
        tasks = tasks_in_force(state)
        for task in model.tasks:
            if task.name not in BUILT_IN and tasks.get(task.name) != task:
                add_task(state, task)
        learned_on = {lesson.subject: lesson.learned_on for lesson in self._lessons.all().values()}
        reviewed = {Subject(*one[:2]) for review in reviews(state).all().values() for one in review.answers}
        for subject in reviewed | learned_on.keys():
            if learned_on.get(subject) != model.version:
                self.learn(subject)

    def forget(self, subject: Subject) -> None:
        state = self.store.state
        with self._turn_at(subject):
            set_head_revision(state, subject, None)
            withdraw_answers(state, *subject)
            filed_texts(state).remove_all(f"{subject.key}/")
            self._heads.remove_all(f"{subject.key}/")
            self._lessons.remove(subject.key)
            forget_task(state, subject.task)

    def task_of(self, subject: Subject) -> Task:
        tasks = tasks_in_force(self.store.state)
        if subject.task not in tasks:
            raise TingchaoError(f"There is no task named {subject.task!r}. `tingchao teach` lists them.")
        if tasks[subject.task].takes_target != bool(subject.target):
            raise TingchaoError("Stance is taught for one target at a time, and no other task has a target.")
        return tasks[subject.task]

    def features(self, texts: Sequence[str], target: str | None) -> Features:
        """Remembered, since each answer brings one new text to hundreds that were read a moment ago."""
        known, keys = self._known_features, {text: digest([text, target]) for text in texts}
        new = [text for text, key in keys.items() if key not in known] or [texts[0]]
        for start in range(0, len(new), _TEXTS_AT_ONCE):
            read = self.model().features(new[start : start + _TEXTS_AT_ONCE], target)
            known |= zip([keys[text] for text in read.texts], read.dense, strict=True)
        if len(known) > _FEATURES_KEPT:
            self._known_features = {}
        return read._replace(texts=texts, dense=np.stack([known[keys[text]] for text in texts]))

    def _can_wait(self, lesson: Lesson, examples: int) -> bool:
        if lesson.subject.target or lesson.subject.task not in BUILT_IN:
            return False
        fitted = lesson.latest.examples if lesson.latest else None
        return fitted is not None and 0 <= examples - fitted < _REVIEWS_BETWEEN_FITS

    def _refit(
        self, lesson: Lesson, task: Task, examples: Sequence[Example], look_again: bool
    ) -> dict[str, object]:
        """Stores the head, and returns the fields of the lesson that change."""
        subject, revision, version = lesson.subject, _revision(task, examples), self.model().version
        is_fitted = revision == lesson.learned_from and version == lesson.learned_on and self.head(subject)
        if is_fitted and not look_again:
            return {}
        recipe = self._recipe(task, len(examples))
        traffic = [] if recipe in (None, teaching.CORRECTION) else traffic_for(self.store, subject, examples)
        compared_with = lesson.compared_with  # a new model alone must not make the stored posts outdated
        if look_again or revision != lesson.learned_from:
            compared_with = digest(traffic) if traffic else ""
        is_changed = (revision, compared_with) != (lesson.learned_from, lesson.compared_with)
        if is_fitted and not is_changed:
            return {}
        fitted, in_use = None, False
        history = [one for one in lesson.history if one.examples < len(examples)]
        if recipe:
            fitted, in_use, reached = self._fit(subject, task, examples, traffic, recipe)
            history = [*(history if len(history) < _CHECKPOINTS_KEPT else history[::2]), reached]
        if is_changed:
            self._heads.remove_all(f"{subject.key}/")  # other models' heads hold the old examples too
        if fitted:
            self._heads.put(self._head_name(subject), _StoredHead(arrays=fitted.head.to_bytes()))
        set_head_revision(self.store.state, subject, revision + compared_with if in_use else None)
        return {
            "learned_from": revision,
            "compared_with": compared_with,
            "learned_on": version,
            "learned_at": now(),
            "mix_from_posts": bool(fitted and fitted.mix_from_traffic),
            "in_use": in_use,
            "history": history,
        }

    def _recipe(self, task: Task, examples: int) -> teaching.Recipe | None:
        if task.name in self.model().heads and not task.takes_target:
            return teaching.CORRECTION if examples >= _REVIEWS_NEEDED else None
        if examples < teaching.FOLDS:
            return None
        if task.takes_target:
            return teaching.TARGET
        return None if task.name in BUILT_IN else teaching.OWN_TASK

    def _fit(
        self,
        subject: Subject,
        task: Task,
        examples: Sequence[Example],
        traffic: Sequence[str],
        recipe: teaching.Recipe,
    ) -> tuple[teaching.Fitted, bool, Checkpoint]:
        """The head, whether it is fit for use, and how it did."""
        texts, labels, by_person, drawn = zip(*examples, strict=True)
        corrects = recipe is teaching.CORRECTION
        anchors = unlabelled_texts(self.store, subject, teaching.ANCHORS, examples) if corrects else []
        given = teaching.Examples(
            self.features([*texts, *anchors], subject.target),
            np.array([task.label_names.index(label) for label in labels]),
            np.array(by_person),
            np.array(drawn),
            self.features(traffic, subject.target) if traffic else None,
        )
        fitted = teaching.fit(given, task.name, len(task.labels), recipe)
        untaught = self.model().heads.get(task.name)
        if task.takes_target:
            in_use = len(examples) >= STANCE_EXAMPLES_NEEDED
        elif untaught:
            in_use = corrects_the_model(given, fitted, untaught)
        else:
            in_use = sum(count >= LABEL_EXAMPLES_NEEDED for count in Counter(labels).values()) >= 2
        return fitted, in_use, checkpoint(given, fitted, untaught)

    def _head_name(self, subject: Subject) -> str:
        return f"{subject.key}/{self.model().version}"

    @contextmanager
    def _turn_at(self, subject: Subject) -> Iterator[None]:
        state, name, holder = self.store.state, f"teaching/{subject.key}", secrets.token_hex(8)
        while not hold_lease(state, name, holder, _LEASE):
            time.sleep(_LEASE_POLL_SECONDS)
        try:
            yield
        finally:
            hold_lease(state, name, holder, timedelta(0))


def _revision(task: Task, examples: Sequence[Example]) -> str:
    return digest([task.name, task.label_names, examples])
