"""What is being claimed, and what the evidence says of it."""

from typing import Any

from fastapi import APIRouter
from starlette.responses import Response

from tingchao.core.claims import Library
from tingchao.dashboard.page import ThisPage
from tingchao.dashboard.queries.claims import circulation

router = APIRouter()

_SHOWN = 20


@router.get("/claims")
def claims(page: ThisPage) -> Response:
    def load() -> dict[str, Any]:
        return {
            "found": circulation(page.backend, page.scope, _SHOWN),
            "has_library": Library(page.backend.store.state).edition() is not None,
        }

    return page.show("claims.html", load)
