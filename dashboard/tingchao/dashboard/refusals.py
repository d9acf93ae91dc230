"""Failures as answers: JSON for programs, a page for people."""

from http import HTTPStatus
from typing import Final
from urllib.parse import urlencode

from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, RedirectResponse, Response

from tingchao.core.errors import Outage, TingchaoError, explain
from tingchao.dashboard.page import Page
from tingchao.dashboard.reasons import reason_in

# Starlette answers a bare `Exception` too, and then raises it again for the log.
FAILURES: Final = (
    HTTPException,
    RequestValidationError,
    ValidationError,
    TingchaoError,
    ClientDisconnect,
    Exception,
)


def refusal(request: Request, error: Exception) -> Response:
    status, message = _status_and_message(error)
    page, path = Page(request), request.scope["path"]
    said = reason_in(page.language.code, page.language.translate(message))
    if path.startswith("/api/") or path in ("/healthz", "/metrics"):
        challenge = {"WWW-Authenticate": "Bearer"} if status == HTTPStatus.UNAUTHORIZED else None
        return JSONResponse({"error": said}, status, challenge)
    if status == HTTPStatus.UNAUTHORIZED:
        wanted = f"{path}?{request.url.query}".removesuffix("?")
        return RedirectResponse(f"/login?{urlencode({'next': wanted})}", HTTPStatus.SEE_OTHER)
    return page.show_alone("error.html", status, message=said)


def _status_and_message(error: Exception) -> tuple[int, str]:
    match error:
        case HTTPException():
            return error.status_code, error.detail
        case RequestValidationError():
            # The first part of a fault's place says only whether it is in the query or the body.
            faults = (
                (".".join(map(str, fault["loc"][1:])), fault["msg"].removeprefix("Value error, "))
                for fault in error.errors()
            )
            return HTTPStatus.UNPROCESSABLE_ENTITY, "; ".join(": ".join(filter(None, f)) for f in faults)
        case ValidationError():
            return HTTPStatus.UNPROCESSABLE_ENTITY, explain(error)
        case ClientDisconnect():
            return HTTPStatus.BAD_REQUEST, "The request was broken off."
        case Outage():
            return HTTPStatus.SERVICE_UNAVAILABLE, str(error)
        case TingchaoError():
            return HTTPStatus.BAD_REQUEST, str(error)
        case _:
            return HTTPStatus.INTERNAL_SERVER_ERROR, "This is a fault in tingchao. Its log has the details."
