"""Teaching a label of the user's own, or the stance toward a target."""

from http import HTTPStatus
from typing import Annotated, Final, Self

from fastapi import APIRouter, Body, Query
from pydantic import BaseModel, ConfigDict, Field, model_validator

from tingchao.core.filter import Filter, Name, RunName
from tingchao.core.record import LIVE
from tingchao.core.tasks import MAX_LABELS, STANCE, LabelName, TaskName
from tingchao.core.teaching import (
    MAX_DEFINITION_LENGTH,
    Lesson,
    ModelLabelling,
    Offer,
    Subject,
    review_of,
)
from tingchao.dashboard.api.parameters import TheBackend, resolve
from tingchao.dashboard.queries.scope import View
from tingchao.dashboard.queries.teaching import LessonQueue, PostToLabel, all_lessons, posts_to_label

router = APIRouter(prefix="/lessons", tags=["teaching"])

MAX_QUESTIONS: Final = 200

Definition = Annotated[str | None, Field(max_length=MAX_DEFINITION_LENGTH)]


class OfSubject(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    task: TaskName
    target: Name | None = None

    @model_validator(mode="after")
    def _has_a_target_for_stance_alone(self) -> Self:
        if (self.task == STANCE.name) != (self.target is not None):
            raise ValueError("give a target with the task stance, and with no other")
        return self

    @property
    def subject(self) -> Subject:
        return Subject(self.task, self.target)


class SubjectInPosts(View, OfSubject):
    """A subject, and the posts to draw its examples from."""


class QuestionRequest(SubjectInPosts):
    queue: LessonQueue = "useful"
    limit: int = Field(default=10, ge=1, le=MAX_QUESTIONS)


class NewTask(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True)

    name: TaskName
    labels: list[LabelName] = Field(max_length=MAX_LABELS)
    flagged: list[LabelName] = Field(default=[], max_length=MAX_LABELS)
    definition: Definition = None


class NewDefinition(OfSubject):
    definition: Definition


class OfPost(OfSubject):
    id: Name
    platform: Name = "weibo"


class GivenLabel(OfPost):
    label: LabelName
    run: RunName = LIVE
    drawn_from: Filter | None = None


@router.get("")
def list_lessons(backend: TheBackend) -> list[Lesson]:
    return all_lessons(backend)


@router.post("")
def create_task(backend: TheBackend, task: NewTask) -> Lesson:
    """A label of your own, with no examples yet."""
    lesson = backend.teacher.create(task.name, task.labels, task.flagged, task.definition or "")
    backend.answers.forget()
    return lesson


@router.delete("", status_code=HTTPStatus.NO_CONTENT)
def forget(backend: TheBackend, of: Annotated[OfSubject, Query()]) -> None:
    """Removes its examples too."""
    backend.teacher.forget(of.subject)
    backend.answers.forget()


@router.put("/definition")
def define(backend: TheBackend, given: NewDefinition) -> Lesson:
    return backend.teacher.define(given.subject, given.definition or "")


@router.get("/questions")
def get_questions(backend: TheBackend, view: Annotated[QuestionRequest, Query()]) -> list[PostToLabel]:
    return posts_to_label(backend, view.subject, resolve(backend, view).where, view.queue, view.limit)


@router.put("/answer")
def answer(backend: TheBackend, given: GivenLabel) -> Lesson:
    """Answers once the label has been learned."""
    review = review_of(
        given.subject,
        given.label,
        platform=given.platform,
        id=given.id,
        run=given.run,
        drawn_from=given.drawn_from,
    )
    backend.teacher.answer(review)
    return backend.teacher.lesson(given.subject)


@router.delete("/answer")
def undo_answer(backend: TheBackend, of: Annotated[OfPost, Query()]) -> Lesson:
    return backend.teacher.withdraw(of.subject, f"{of.platform}:{of.id}")


@router.get("/offer")
def get_offer(backend: TheBackend, view: Annotated[SubjectInPosts, Query()]) -> Offer | None:
    """How many posts the language model would be sent, and where it is. Null where none is named."""
    return backend.teacher.offer(view.subject, resolve(backend, view).where)


@router.post("/model-labels")
def ask_language_model(
    backend: TheBackend,
    view: Annotated[SubjectInPosts, Query()],
    posts: Annotated[int, Body(embed=True, ge=1)],
) -> ModelLabelling:
    """Sends the text of up to that many posts to the language model."""
    return backend.teacher.ask_language_model(view.subject, resolve(backend, view).where, posts)
