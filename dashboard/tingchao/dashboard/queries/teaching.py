"""What can be taught, and the posts to label for it."""

from dataclasses import dataclass
from typing import Literal

from tingchao.core.filter import Filter
from tingchao.core.record import exported_row
from tingchao.core.reviews import Review, reviews
from tingchao.core.tasks import STANCE
from tingchao.core.teaching import Lesson, Subject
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


def _labelled_by_model_alone(backend: Backend, subject: Subject) -> dict[str, Review]:
    state = backend.store.state
    judged = {key for key, review in reviews(state).all().items() if review.label_for(*subject)}
    return {
        key: review
        for key, review in reviews(state, "model").all().items()
        if review.label_for(*subject) and key not in judged
    }
