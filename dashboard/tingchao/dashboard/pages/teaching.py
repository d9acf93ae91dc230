"""Teaching the model a label or a target, by keyboard."""

from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from tingchao.core.teaching import LABEL_EXAMPLES_NEEDED, MAX_DEFINITION_LENGTH, STANCE_EXAMPLES_NEEDED
from tingchao.dashboard.api.teaching import MAX_QUESTIONS, QuestionRequest
from tingchao.dashboard.page import ThisPage
from tingchao.dashboard.queries.scope import scope_of
from tingchao.dashboard.queries.teaching import all_lessons, posts_to_label

router = APIRouter()

_LIMITS = {
    "stance_examples": STANCE_EXAMPLES_NEEDED,
    "label_examples": LABEL_EXAMPLES_NEEDED,
    "definition": MAX_DEFINITION_LENGTH,
    "questions": MAX_QUESTIONS,
}


@router.get("/teach")
def lessons(page: ThisPage) -> Response:
    return page.show("teach.html", lambda: {"lessons": all_lessons(page.backend), "limits": _LIMITS})


@router.get("/teach/lesson")
def lesson(page: ThisPage) -> Response:
    def load() -> dict[str, Any]:
        backend, request = page.backend, page.read(QuestionRequest)
        subject, where = request.subject, scope_of(backend, request.where, request.period).where
        found = {"lesson": backend.teacher.lesson(subject), "queue": request.queue, "limits": _LIMITS}
        # A refresh brings only the progress: the queue and the offer are slow, and the page holds on to them.
        if page.is_refresh or not page.can_edit:
            return found | {"questions": [], "offer": None}
        return found | {
            "questions": posts_to_label(backend, subject, where, request.queue, request.limit),
            "offer": backend.teacher.offer(subject, where),
        }

    return page.show("lesson.html", load)
