"""Teaching: light heads that learn a label of the user's own, a target's stance, or from reviews."""

import hashlib
import json
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Annotated, Final, NamedTuple, Protocol

from pydantic import BaseModel, ConfigDict, Field

from tingchao.core.analysis import Prediction
from tingchao.core.clock import Moment
from tingchao.core.filter import Filter
from tingchao.core.record import Record
from tingchao.core.reviews import Review, Reviewer
from tingchao.core.state import Shelf, State
from tingchao.core.tasks import BUILT_IN, STANCE

STANCE_EXAMPLES_NEEDED: Final = 30  # before a target counts as taught
LABEL_EXAMPLES_NEEDED: Final = 3  # of each of two labels, before a task of the user's own is applied
MAX_DEFINITION_LENGTH: Final = 500

_REVISIONS: Final = "revisions"


def digest(value: object) -> str:
    """A short name for anything that JSON can hold."""
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:16]


class Subject(NamedTuple):
    """What one head learns: a task or, for stance, one target."""

    task: str
    target: str | None = None

    @property
    def key(self) -> str:
        return digest(self)

    def __str__(self) -> str:
        return f"{self.task} toward {self.target}" if self.target else self.task


class Checkpoint(BaseModel):
    """How a head did on examples that it had not seen, by cross-validation."""

    examples: int
    accuracy: float
    macro_f1: float
    baseline: float  # the accuracy of the model untaught or, for a new task, of always the commonest label
    checked_by: Reviewer  # whose labels it was held to: a person's, once there are enough


class Lesson(BaseModel):
    """How far the teaching of one subject has come."""

    subject: Subject
    definition: Annotated[str, Field(max_length=MAX_DEFINITION_LENGTH)] = ""  # for a language model
    by_person: dict[str, int] = {}  # examples by label, from reviews and files
    by_model: dict[str, int] = {}  # model-labelled examples that no person has judged
    drawn_at_random: int = 0  # the examples that tell how common each label really is
    mix_from_posts: bool = False  # for want of draws, unlabelled posts told how common each label is
    unanswered: list[str] = []  # keys of the posts that the language model gave no label
    in_use: bool = False  # posts get its labels. For stance: the target is taught
    history: list[Checkpoint] = []  # oldest first
    learned_at: Moment | None = None
    learned_from: str = ""  # a digest of the examples
    compared_with: str = ""  # a digest of the unlabelled posts that were looked at for the mix, if any
    learned_on: str = ""  # the model's version

    @property
    def examples(self) -> int:
        return sum(self.by_person.values()) + sum(self.by_model.values())

    @property
    def latest(self) -> Checkpoint | None:
        return self.history[-1] if self.history else None


def lessons(state: State) -> Shelf[Lesson]:
    """By `Subject.key`."""
    return Shelf(state, "lessons", Lesson)


class HeadRevisions(BaseModel):
    """The heads in use. A revision changes with a head's examples, and not with the model beneath it."""

    model_config = ConfigDict(frozen=True)

    tasks: dict[str, str] = {}
    targets: dict[str, str] = {}

    def of(self, targets: Iterable[str]) -> str:
        """The `Analysis.revision` that a post with these targets gets now.

        Teaching one target therefore leaves the posts of all others up to date.
        """
        used = sorted(self.tasks.values()) + sorted(self.targets[t] for t in self.targets.keys() & targets)
        return digest(used) if used else ""

    @property
    def overall(self) -> str:
        """Changes whenever any head does. Empty where nothing is taught."""
        return self.of(self.targets)


def head_revisions(state: State) -> HeadRevisions:
    """One small read, cheap enough for every batch."""
    return _revisions(state).get(_REVISIONS) or HeadRevisions()


def set_head_revision(state: State, subject: Subject, revision: str | None) -> None:
    """None takes the head out of use."""
    field, name = ("targets", subject.target) if subject.target else ("tasks", subject.task)

    def changed(current: HeadRevisions | None) -> HeadRevisions:
        current = current or HeadRevisions()
        named = getattr(current, field) | {name: revision}
        return current.model_copy(update={field: {key: value for key, value in named.items() if value}})

    _revisions(state).update(_REVISIONS, changed)


def taught_targets(state: State) -> set[str]:
    return set(head_revisions(state).targets)


def _revisions(state: State) -> Shelf[HeadRevisions]:
    return Shelf(state, "teaching", HeadRevisions)


def review_of(
    subject: Subject,
    label: str,
    *,
    platform: str,
    id: str,
    run: str,
    drawn_from: Filter | None = None,
    reviewer: Reviewer = "person",
) -> Review:
    """The review that gives one post one label."""
    if subject.target:
        answer: dict[str, object] = {STANCE.name: {subject.target: label}}
    else:
        answer = {subject.task: label} if subject.task in BUILT_IN else {"labels": {subject.task: label}}
    return Review.model_validate(
        {"platform": platform, "id": id, "run": run, "drawn_from": drawn_from, "reviewer": reviewer, **answer}
    )


@dataclass(frozen=True)
class Question:
    record: Record
    guess: Prediction | None  # None until there is something to guess with
    drawn_from: Filter | None  # set for a random draw: pass it on in the review


@dataclass(frozen=True)
class Offer:
    """What asking the language model would do. Show it before asking."""

    host: str
    model: str
    posts: int  # how many would leave the machine


@dataclass(frozen=True)
class ModelLabelling:
    sent: int
    labelled: int  # the rest got an answer that is not one of the labels
    lesson: Lesson


class Teacher(Protocol):
    """Thread-safe. Bad input raises `TingchaoError`. A changed head reaches every worker's next batch."""

    def lessons(self) -> list[Lesson]:
        """Tasks of the user's own, targets with an example, and built-in tasks with a review."""

    def lesson(self, subject: Subject) -> Lesson:
        """An empty one for a target or built-in task with no examples. Refuses a task that does not exist."""

    def create(
        self, name: str, labels: Sequence[str], flagged: Collection[str] = (), definition: str = ""
    ) -> Lesson:
        """A task of the user's own, with no examples yet. Refuses a name that is taken."""

    def define(self, subject: Subject, definition: str) -> Lesson:
        """Say in a sentence what the labels mean. The language model needs it, except for stance."""

    def answer(self, review: Review) -> Review:
        """Store a review of a stored post, as `add_review` does, and block until its heads have learned it.

        Send every review this way, built-in tasks' too. That takes a fraction of a second for a few
        hundred examples, and answers that arrive together share the work: do not make the next key wait.
        """

    def withdraw(self, subject: Subject, key: str) -> Lesson:
        """Take a person's label off the post with that key, and block until the head has unlearned it."""

    def questions(self, subject: Subject, where: Filter, limit: int = 10) -> list[Question]:
        """The matching posts that are most useful to ask about, with about one in three a random draw.

        For stance, only posts that are judged toward the target. Ask again after every few answers.
        """

    def forget(self, subject: Subject) -> None:
        """Remove a task of the user's own, or a target's head, with its examples and its part of reviews."""

    def offer(self, subject: Subject, where: Filter) -> Offer | None:
        """None where the operator has named no language model. Sends nothing."""

    def ask_language_model(self, subject: Subject, where: Filter, posts: int) -> ModelLabelling:
        """Have it label up to that many of the offered posts, and learn from them.

        Blocks for up to seconds a post: to show progress, ask for ten at a time. Labels that arrived
        before an `Outage` are kept.
        """
