"""What can be taught, and the posts to label for it."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter
from tingchao.core.record import exported_row
from tingchao.core.reviews import Review, reviews
from tingchao.core.tasks import BUILT_IN, STANCE
from tingchao.core.teaching import Lesson, Subject, lessons
from tingchao.core.topics import watched_topics
from tingchao.dashboard.backend import Backend
from tingchao.dashboard.queries.posts import DEEPEST, Row

# "model" holds the posts that a language model labelled and no person has.
LessonQueue = Literal["useful", "model"]


@dataclass
class PostToLabel:
    post: Row
    drawn_from: Filter | None  # set for a random draw: send it back with the answer
    model_label: str | None  # what a language model said of it


def all_lessons(backend: Backend) -> list[Lesson]:
    """Those that have begun, and an empty one for each watched target that has none."""
    begun = {lesson.subject: lesson for lesson in backend.teacher.lessons()}
    topics = watched_topics(backend.store.state).all().values()
    targets = sorted({topic.target for topic in topics if topic.target})
    waiting = [Subject(STANCE.name, target) for target in targets]
    return [*begun.values(), *(Lesson(subject=subject) for subject in waiting if subject not in begun)]


def posts_to_label(
    backend: Backend, subject: Subject, where: Filter, queue: LessonQueue, limit: int
) -> list[PostToLabel]:
    backend.teacher.lesson(subject)  # refuses a task that does not exist
    by_model = _labelled_by_model_alone(backend, subject)
    if queue == "useful":
        asked = [(each.record, each.drawn_from) for each in backend.teacher.questions(subject, where, limit)]
    else:
        ids = [review.id for review in by_model.values() if not where.ids or review.id in where.ids][:DEEPEST]
        records = backend.store.page(where.but(ids=ids), order="random", limit=limit) if ids else []
        asked = [(record, None) for record in records if record.post.key in by_model]
    said = {key: review.label_for(*subject) for key, review in by_model.items()}
    return [PostToLabel(exported_row(record), drawn, said.get(record.post.key)) for record, drawn in asked]


def take_back(backend: Backend, subject: Subject, key: str) -> Lesson:
    """Remove a person's label from a post. The head unlearns it with the next answer."""
    state, lesson = backend.store.state, backend.teacher.lesson(subject)
    review = reviews(state).get(key)
    if not (review and (label := review.label_for(*subject))):
        raise TingchaoError(f"The post {key} has no label for {subject} to take back.")
    if not reviews(state).update(key, lambda newer: _without(newer or review, subject)).answers:
        reviews(state).remove(key)

    def one_fewer(newer: Lesson | None) -> Lesson:
        counted = newer or lesson
        return counted.model_copy(update={"by_person": Counter(counted.by_person) - Counter([label])})

    return lessons(state).update(subject.key, one_fewer)


def _without(review: Review, subject: Subject) -> Review:
    if subject.target is None and subject.task in BUILT_IN:
        return review.model_copy(update={subject.task: None})
    field, name = ("stance", subject.target) if subject.target else ("labels", subject.task)
    kept = {key: label for key, label in getattr(review, field).items() if key != name}
    return review.model_copy(update={field: kept})


def _labelled_by_model_alone(backend: Backend, subject: Subject) -> dict[str, Review]:
    state = backend.store.state
    judged = {key for key, review in reviews(state).all().items() if review.label_for(*subject)}
    return {
        key: review
        for key, review in reviews(state, "model").all().items()
        if review.label_for(*subject) and key not in judged
    }
