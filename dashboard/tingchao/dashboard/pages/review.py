"""Correcting the model's labels."""

from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from tingchao.core.reviews import reviews
from tingchao.dashboard.api.reviews import QueueRequest
from tingchao.dashboard.page import ThisPage
from tingchao.dashboard.queries.review import accuracy, next_to_review
from tingchao.dashboard.queries.scope import scope_of

router = APIRouter()


@router.get("/review")
def review(page: ThisPage) -> Response:
    def load() -> dict[str, Any]:
        backend, request = page.backend, page.read(QueueRequest)
        scope = scope_of(backend, request.where, request.period)
        # A period such as "24h" moves on. With no end, today's sample still counts for tomorrow's figures.
        drawn_from = scope.where.but(until=None) if scope.period else scope.where
        return {
            "scope": scope,
            "queue": request.queue,
            "drawn_from": drawn_from.model_dump(mode="json", exclude_defaults=True),
            "posts": next_to_review(backend, scope.where, request.queue, request.limit),
            "accuracy": accuracy(backend, scope.where),
            "reviewed": len(reviews(backend.store.state).all()),
        }

    return page.show("review.html", load, live=False)
