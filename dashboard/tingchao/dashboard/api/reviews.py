"""Reviews of the model's labels."""

from typing import Annotated

import orjson
from fastapi import APIRouter, Query
from pydantic import Field
from starlette.responses import Response

from tingchao.core.reviews import Review, training_rows
from tingchao.dashboard.api.parameters import TheBackend, TheScope, resolve
from tingchao.dashboard.export import MEDIA_TYPES
from tingchao.dashboard.queries.posts import Row
from tingchao.dashboard.queries.review import Accuracy, Queue, accuracy, next_to_review
from tingchao.dashboard.queries.scope import View

router = APIRouter(prefix="/reviews", tags=["reviews"])


class QueueRequest(View):
    queue: Queue = "random"
    limit: int = Field(default=20, ge=1, le=1000)


@router.get("/queue")
def get_queue(backend: TheBackend, view: Annotated[QueueRequest, Query()]) -> list[Row]:
    return next_to_review(backend, resolve(backend, view).where, view.queue, view.limit)


@router.put("")
def put_review(backend: TheBackend, review: Review) -> Review:
    """Give `drawn_from`, the queue's filter, only for a post from the random queue."""
    return backend.teacher.answer(review)


@router.get("/accuracy")
def get_accuracy(backend: TheBackend, scope: TheScope) -> Accuracy:
    return accuracy(backend, scope.where)


@router.get("/export", response_class=Response)
def export_reviews(backend: TheBackend) -> Response:
    """All reviews as training data, in JSON Lines."""
    lines = b"".join(orjson.dumps(row) + b"\n" for row in training_rows(backend.store))
    attachment = {"Content-Disposition": 'attachment; filename="reviews.jsonl"'}
    return Response(lines, media_type=MEDIA_TYPES["jsonl"], headers=attachment)
