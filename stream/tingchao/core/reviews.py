"""Labels given to single posts. They are kept apart from the posts, so scoring again cannot erase them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Annotated, Final, Literal, NamedTuple, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from tingchao.core.clock import Moment, now
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter, Name, RunName
from tingchao.core.record import LIVE
from tingchao.core.state import Shelf, State
from tingchao.core.store import Store
from tingchao.core.tasks import (
    BUILT_IN,
    BULLYING,
    CATEGORY,
    DANGER,
    EMOTION,
    ETHICS,
    STANCE,
    LabelName,
    TaskName,
    tasks_in_force,
)

Reviewer = Literal["person", "model"]

_COLLECTIONS: Final[dict[Reviewer, str]] = {"person": "reviews", "model": "model-reviews"}
_KEYS_AT_ONCE = 1000


class Answer(NamedTuple):
    task: str
    target: str | None  # of a stance
    label: str
    reviewer: Reviewer


class Draw(NamedTuple):
    """Says that one answer is part of a random sample."""

    task: str
    target: str | None
    among: Filter  # the posts that it was drawn from


class Review(BaseModel):
    """Holds no text, so a deleted post leaves none behind. A task that was not judged is None, or absent."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    platform: Name = "weibo"
    id: Name
    run: RunName = LIVE  # where the post was read
    bullying: Annotated[str, AfterValidator(BULLYING.check)] | None = None
    danger: Annotated[str, AfterValidator(DANGER.check)] | None = None
    emotion: Annotated[str, AfterValidator(EMOTION.check)] | None = None
    ethics: Annotated[str, AfterValidator(ETHICS.check)] | None = None
    category: Annotated[str, AfterValidator(CATEGORY.check)] | None = None
    labels: dict[TaskName, LabelName] = {}  # for the tasks that are not built in
    stance: dict[Name, Annotated[str, AfterValidator(STANCE.check)]] = {}  # by target
    reviewer: Reviewer = "person"
    drawn_from: Filter | None = None  # the posts that its answers are a random sample of, if they are one
    # Where answers were given at different times, these say which were drawn. Ask `drawn_for`.
    draws: tuple[Draw, ...] | None = None
    reviewed_at: Moment = Field(default_factory=now)

    @model_validator(mode="after")
    def _names_each_task_once(self) -> Self:
        if built_in := self.labels.keys() & BUILT_IN:
            raise ValueError(f"give {min(built_in)} as a field of its own, not under `labels`")
        return self

    @property
    def key(self) -> str:
        return f"{self.platform}:{self.id}"

    @property
    def answers(self) -> list[Answer]:
        labels = {name: getattr(self, name) for name, task in BUILT_IN.items() if not task.takes_target}
        return [
            *(
                Answer(task, None, label, self.reviewer)
                for task, label in (labels | self.labels).items()
                if label
            ),
            *(Answer(STANCE.name, target, label, self.reviewer) for target, label in self.stance.items()),
        ]

    def label_for(self, task: str, target: str | None) -> str | None:
        return next((one.label for one in self.answers if (one.task, one.target) == (task, target)), None)

    def drawn_for(self, task: str, target: str | None) -> Filter | None:
        """The posts that this answer is a random sample of, if it is given and is one."""
        if not self.label_for(task, target):
            return None
        if self.draws is None:
            return self.drawn_from
        return next((one.among for one in self.draws if (one.task, one.target) == (task, target)), None)

    def after(self, earlier: Self) -> Self:
        """Both as one. An answer that is given again stays in its sample, unless it joins a wider one."""
        given = {name: value for name, value in self if value is not None}
        joined = {"labels": earlier.labels | self.labels, "stance": earlier.stance | self.stance}
        both = earlier.model_copy(update=given | joined)
        draws = []
        for task, target, _, _ in both.answers:
            old, new = earlier.drawn_for(task, target), self.drawn_for(task, target)
            if among := old if new is None or is_sample_of(old, new) else new:
                draws.append(Draw(task, target, among))
        return both.model_copy(update={"draws": tuple(draws)})

    def without(self, task: str, target: str | None) -> Self:
        if target is None and task in BUILT_IN:
            return self.model_copy(update={task: None})
        field, name = ("stance", target) if target else ("labels", task)
        kept = {key: label for key, label in getattr(self, field).items() if key != name}
        return self.model_copy(update={field: kept})


def is_sample_of(drawn_from: Filter | None, where: Filter) -> bool:
    """Whether such a draw gave every post that matches `where` the same chance."""
    if drawn_from is None:
        return False
    since, until = drawn_from.since, drawn_from.until
    conditions = drawn_from.model_dump(exclude_defaults=True, exclude={"since", "until"})
    return (
        all(getattr(where, name) == value for name, value in (conditions | {"run": drawn_from.run}).items())
        and (since is None or (where.since is not None and since <= where.since))
        and (until is None or (where.until is not None and where.until <= until))
    )


def reviews(state: State, reviewer: Reviewer = "person") -> Shelf[Review]:
    """By post key, whichever runs hold the post. A model's are apart, so they never replace a person's."""
    return Shelf(state, _COLLECTIONS[reviewer], Review)


def add_review(state: State, review: Review) -> Review:
    """Judging a post again keeps the labels that are not given again."""
    tasks = tasks_in_force(state) if review.labels else {}
    for task, label in review.labels.items():
        if task not in tasks or label not in tasks[task].label_names:
            raise TingchaoError(f"There is no task named {task!r} with the label {label!r}. Teach it first.")

    return reviews(state, review.reviewer).update(
        review.key, lambda earlier: review.after(earlier) if earlier else review
    )


def withdraw_answer(shelf: Shelf[Review], review: Review, task: str, target: str | None) -> None:
    """Take one answer out of a stored review. A review with none left is removed."""
    if not shelf.update(review.key, lambda newer: (newer or review).without(task, target)).answers:
        shelf.remove(review.key)


def withdraw_answers(state: State, task: str, target: str | None) -> None:
    """Take a task, or one target, out of every review."""
    for shelf in (reviews(state, "model"), reviews(state, "person")):
        for review in shelf.all().values():
            if review.label_for(task, target):
                withdraw_answer(shelf, review, task, target)


def with_own_texts(store: Store, judged: Iterable[Review]) -> Iterator[tuple[Review, str]]:
    """Leaves out the reviews of posts that are no longer stored."""
    by_run: dict[str, list[Review]] = defaultdict(list)
    for review in judged:
        by_run[review.run].append(review)
    for run, of_run in by_run.items():
        for start in range(0, len(of_run), _KEYS_AT_ONCE):
            batch = of_run[start : start + _KEYS_AT_ONCE]
            keys = [review.key for review in batch]
            records = store.get(keys) | (store.get(keys, run) if run != LIVE else {})
            yield from ((one, records[one.key].post.own_text) for one in batch if one.key in records)


def training_rows(store: Store) -> Iterator[dict[str, str]]:
    """`{"text", "task", "label"}` for each person's label on a stored post, with `"target"` for a stance."""
    for review, text in with_own_texts(store, reviews(store.state).all().values()):
        for task, target, label, _ in review.answers:
            yield {"text": text, "task": task, **({"target": target} if target else {}), "label": label}
