"""The `Teacher` that the command line and the dashboard share."""

from collections.abc import Collection, Mapping, Sequence

from tingchao.app.teaching.examples import Example, as_filed, filed_texts, reviews_for
from tingchao.app.teaching.labeller import ModelLabeller
from tingchao.app.teaching.learner import Learner
from tingchao.app.teaching.questions import choose_questions, scope
from tingchao.app.teaching.settings import LanguageModelSettings
from tingchao.app.teaching.spelling import plain_spelling, respell
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter
from tingchao.core.reviews import Review, add_review, reviews, withdraw_answer
from tingchao.core.tasks import BUILT_IN, MAX_LABELS, STANCE, Task, add_task, describe_task, tasks_in_force
from tingchao.core.teaching import (
    MAX_DEFINITION_LENGTH,
    Lesson,
    ModelLabelling,
    Offer,
    Question,
    Subject,
    lessons,
)

MAX_FILED_TEXTS = 20_000  # of one task or target
MAX_TARGETS = 1000


class StoreTeacher:
    def __init__(self, learner: Learner, language_model: LanguageModelSettings) -> None:
        self._learner = learner
        self._store = learner.store
        self._state = learner.store.state
        self._labeller = ModelLabeller(learner, language_model)

    def lessons(self) -> list[Lesson]:
        found = lessons(self._state).all().values()
        shown = (one for one in found if one.examples or one.subject.task not in BUILT_IN)
        return sorted(shown, key=lambda one: (one.subject.task in BUILT_IN, str(one.subject)))

    def lesson(self, subject: Subject) -> Lesson:
        self._learner.task_of(subject)
        return self._learner.lesson(subject)

    def create(
        self, name: str, labels: Sequence[str], flagged: Collection[str] = (), definition: str = ""
    ) -> Lesson:
        if name not in BUILT_IN and name in tasks_in_force(self._state):
            raise TingchaoError(f"There is a task named {name!r} already. Choose another name.")
        self._refuse_a_look_alike(name)
        definition = _checked_definition(definition)
        add_task(self._state, _described(name, labels, flagged))
        return self._learner.amend(Subject(name), definition=definition)

    def define(self, subject: Subject, definition: str) -> Lesson:
        self._learner.task_of(subject)
        return self._learner.amend(subject, definition=_checked_definition(definition))

    def teach_label(self, name: str, examples: Sequence[Example], flagged: Collection[str] = ()) -> Lesson:
        """Add to a task of the user's own, or create it. A text that it has already takes the new label."""
        self._refuse_the_models(name)
        self._refuse_a_look_alike(name)
        known = tasks_in_force(self._state).get(name)
        had, was_flagged = (known.label_names, known.flagged) if known else ((), ())
        meant = respell([*(one.label for one in examples), *flagged], had)
        examples = [one._replace(label=meant[one.label]) for one in examples]
        labels = dict.fromkeys([*had, *sorted(one.label for one in examples)])
        task = _described(name, list(labels), [meant[label] for label in flagged] or was_flagged)
        self._check_room(Subject(name), examples)
        add_task(self._state, task)
        return self._teach(Subject(name), examples)

    def teach_stance(self, by_target: Mapping[str, Sequence[Example]]) -> list[Lesson]:
        known = {lesson.subject.target for lesson in self.lessons() if lesson.subject.target}
        if len(known | by_target.keys()) > MAX_TARGETS:
            raise TingchaoError(f"There is room for {MAX_TARGETS:,} targets. Teach fewer, or forget some.")
        subjects = {Subject(STANCE.name, target): examples for target, examples in by_target.items()}
        for subject, examples in subjects.items():
            self._check_room(subject, examples)
        return [self._teach(subject, examples) for subject, examples in subjects.items()]

    def answer(self, review: Review) -> Review:
        if not self._store.get([review.key], review.run):
            raise TingchaoError(f"The post {review.id} is not stored in the run {review.run}.")
        stored = add_review(self._state, review)
        for answer in review.answers:
            self._learner.learn(Subject(answer.task, answer.target), patient=True)
        return stored

    def withdraw(self, subject: Subject, key: str) -> Lesson:
        self._learner.task_of(subject)
        by_person = reviews(self._state)
        review = by_person.get(key)
        if not (review and review.label_for(*subject)):
            raise TingchaoError(f"The post {key} has no label for {subject} to take back.")
        withdraw_answer(by_person, review, *subject)
        return self._learner.learn(subject)

    def questions(self, subject: Subject, where: Filter, limit: int = 10) -> list[Question]:
        answered, _ = reviews_for(self._state, subject)
        drawn = {key for key, review in answered.items() if review.drawn_for(*subject)}
        return choose_questions(
            self._learner, subject, scope(subject, where), limit, done=drawn, answered=answered
        )

    def forget(self, subject: Subject) -> None:
        self._learner.task_of(subject)
        if not subject.target:
            self._refuse_the_models(subject.task)
        elif not lessons(self._state).get(subject.key):
            raise TingchaoError(
                f"Nothing was taught about {subject.target!r}. `tingchao teach` lists what was."
            )
        self._learner.forget(subject)

    def offer(self, subject: Subject, where: Filter) -> Offer | None:
        return self._labeller.offer(subject, scope(subject, where))

    def ask_language_model(self, subject: Subject, where: Filter, posts: int) -> ModelLabelling:
        return self._labeller.label(subject, scope(subject, where), posts)

    def _teach(self, subject: Subject, examples: Sequence[Example]) -> Lesson:
        filed_texts(self._state).put_all(as_filed(subject, examples))
        self._store.refresh()
        return self._learner.learn(subject, look_again=True)

    def _check_room(self, subject: Subject, examples: Sequence[Example]) -> None:
        texts = filed_texts(self._state).all(f"{subject.key}/") | as_filed(subject, examples)
        if len(texts) > MAX_FILED_TEXTS:
            raise TingchaoError(
                f"{subject} would have {len(texts):,} texts, and there is room for {MAX_FILED_TEXTS:,}. "
                "Teach it from a sample."
            )

    def _refuse_a_look_alike(self, name: str) -> None:
        tasks = tasks_in_force(self._state)
        alike = [task for task in tasks if plain_spelling(task) == plain_spelling(name)]
        if alike and name not in tasks:
            raise TingchaoError(f"There is a task named {alike[0]!r}. Spell it so, or choose another name.")

    def _refuse_the_models(self, name: str) -> None:
        if name in BUILT_IN or name in self._learner.model().heads:
            raise TingchaoError(
                f"{name!r} is a built-in task, which reviews correct and `tingchao train` retrains. "
                "For a task of your own, choose another name."
            )


def _described(name: str, labels: Sequence[str], flagged: Collection[str]) -> Task:
    if len(labels) == 1:
        raise TingchaoError(
            f"A task has 2 to {MAX_LABELS} labels, and {name!r} would have only {labels[0]!r}. "
            "Add another, for the posts that are not so."
        )
    if unknown := set(flagged).difference(labels):
        raise TingchaoError(f"{min(unknown)!r} cannot be flagged: the labels are {', '.join(labels)}.")
    return describe_task(name, labels, flagged)


def _checked_definition(definition: str) -> str:
    if len(definition) > MAX_DEFINITION_LENGTH:
        raise TingchaoError(f"Shorten the definition to {MAX_DEFINITION_LENGTH} characters.")
    return " ".join(definition.split())
