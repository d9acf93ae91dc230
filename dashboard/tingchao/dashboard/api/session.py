"""Signing in and out of the pages. Programs use tokens instead."""

from http import HTTPStatus

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel, Field, SecretStr
from starlette.requests import Request
from starlette.responses import Response

from tingchao.dashboard.accounts import SESSION_LENGTH, Accounts, Throttle
from tingchao.dashboard.api.parameters import TheBackend
from tingchao.dashboard.guard import SESSION_COOKIE

router = APIRouter(prefix="/session", tags=["session"])


class Credentials(BaseModel):
    name: str = Field(min_length=1, max_length=64)
    password: SecretStr = Field(max_length=1024)


@router.post("", status_code=HTTPStatus.NO_CONTENT)
def sign_in(backend: TheBackend, credentials: Credentials, request: Request, response: Response) -> None:
    accounts = Accounts(backend.store.state, backend.clock)
    throttle: Throttle = request.app.state.throttle
    address = request.client.host if request.client else ""
    if not throttle.admit(address, credentials.name):
        raise HTTPException(HTTPStatus.TOO_MANY_REQUESTS, "Too many tries. Wait five minutes.")
    if not accounts.has_password(credentials.name, credentials.password.get_secret_value()):
        raise HTTPException(HTTPStatus.UNAUTHORIZED, "The name or the password is wrong.")
    throttle.forgive(address, credentials.name)
    response.set_cookie(
        SESSION_COOKIE,
        accounts.open_session(credentials.name),
        max_age=int(SESSION_LENGTH.total_seconds()),
        httponly=True,
        # The origin tells the browser's scheme, even where a proxy ends TLS.
        secure=request.headers.get("origin", request.url.scheme).startswith("https"),
    )


@router.delete("", status_code=HTTPStatus.NO_CONTENT)
def sign_out(backend: TheBackend, request: Request, response: Response) -> None:
    Accounts(backend.store.state, backend.clock).close_session(request.cookies.get(SESSION_COOKIE, ""))
    response.delete_cookie(SESSION_COOKIE)
