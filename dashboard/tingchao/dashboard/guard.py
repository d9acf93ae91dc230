"""The one gate that every request passes before a route sees it, or its body is read."""

from http import HTTPStatus
from typing import Final
from urllib.parse import urlsplit

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tingchao.core.errors import Outage
from tingchao.dashboard.accounts import Account, AccountRole, Accounts, session_holder, token_holder
from tingchao.dashboard.backend import Backend
from tingchao.dashboard.refusals import refusal
from tingchao.dashboard.settings import DashboardSettings

SESSION_COOKIE: Final = "tingchao_session"
MEGABYTE: Final = 1 << 20
MAX_POSTS_BYTES: Final = 8 * MEGABYTE

_LOOPBACK_NAMES: Final = ("localhost", "127.0.0.1", "::1")
_OPEN_PATHS: Final = ("/healthz", "/login", "/api/v1/session")
_HEADERS: Final = {
    "Content-Security-Policy": (
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "private, no-cache",
}


class Guard:
    """Closed by default: a route that is added later is protected without saying so."""

    def __init__(self, app: ASGIApp, backend: Backend, settings: DashboardSettings) -> None:
        self._app = app
        self._backend = backend
        self._settings = settings
        self._accounts = Accounts(backend.store.state, backend.clock)
        self._body_limits = {
            "/api/v1/posts": MAX_POSTS_BYTES,
            "/api/v1/uploads": settings.max_upload_mb * MEGABYTE,
            "/api/v1/uploads/preview": settings.max_upload_mb * MEGABYTE,
        }

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return  # no route uses WebSockets, so they are refused

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        request = Request(scope)
        limit = self._body_limits.get(scope["path"], MEGABYTE)
        answer: ASGIApp = RequestBodyLimitMiddleware(self._app, limit)
        try:
            self._check_addresses(request)
            if not (scope["path"] in _OPEN_PATHS or scope["path"].startswith("/static/")):
                await run_in_threadpool(self._check_access, request)
            if int(request.headers.get("content-length", 0)) > limit:
                message = f"The request is larger than {limit // MEGABYTE} MB. Send it in parts."
                raise HTTPException(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, message)
        except (HTTPException, Outage) as error:
            answer = refusal(request, error)
        await answer(scope, receive, send_with_headers)

    def _check_addresses(self, request: Request) -> None:
        """Another site's page can make a browser send requests here, even to loopback."""
        settings, host = self._settings, request.headers.get("host", "").lower()
        named = [name.lower() for name in settings.allowed_hosts]
        # On a public address with no names listed, any name may lead here, and the login does the guarding.
        if (settings.on_loopback or named) and request.scope["path"] != "/healthz":
            known = (*_LOOPBACK_NAMES, settings.host, *named)
            if _hostname(f"//{host}") not in known:
                message = "This host name is not allowed. Add it to dashboard.allowed_hosts."
                raise HTTPException(HTTPStatus.BAD_REQUEST, message)
        origin = request.headers.get("origin", "").lower()
        if origin and origin.partition("://")[2] != host and origin.partition("://")[2] not in named:
            raise HTTPException(HTTPStatus.FORBIDDEN, "Requests from other sites are refused.")

    def _check_access(self, request: Request) -> None:
        sends_posts = (request.method, request.scope["path"]) == ("POST", "/api/v1/posts")
        accounts = self._accounts.all()
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        account: Account | None
        if scheme.lower() == "bearer" or sends_posts:
            if not (account := token_holder(accounts, token.strip())):
                message = (
                    "Send a valid API token as `Authorization: Bearer`. `tingchao users token` makes one."
                )
                raise HTTPException(HTTPStatus.UNAUTHORIZED, message)
        elif self._settings.exposed or any(account.password for account in accounts):
            secret = request.cookies.get(SESSION_COOKIE, "")
            if not (account := session_holder(accounts, secret, self._backend.clock())):
                raise HTTPException(HTTPStatus.UNAUTHORIZED, "Sign in, or send an API token.")
        else:
            account = None  # on loopback with no users, there is no login

        role: AccountRole = account.role if account else "analyst"
        lesser_role = "crawler" if sends_posts else "viewer" if request.method in ("GET", "HEAD") else None
        if role not in ("analyst", lesser_role):
            raise HTTPException(HTTPStatus.FORBIDDEN, f"A {role} may not do this.")
        request.state.user = account.name if account else None
        request.state.can_edit = role == "analyst"


def _hostname(url: str) -> str | None:
    try:
        return urlsplit(url).hostname
    except ValueError:
        return None
