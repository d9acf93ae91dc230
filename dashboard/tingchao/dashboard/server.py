"""Serves the pages and the API."""

import socket
import threading
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from starlette.middleware.gzip import GZipMiddleware
from starlette.responses import Response
from starlette.staticfiles import StaticFiles

from tingchao.core.errors import TingchaoError
from tingchao.dashboard import api, pages
from tingchao.dashboard.accounts import Accounts, Throttle
from tingchao.dashboard.backend import Backend
from tingchao.dashboard.guard import Guard
from tingchao.dashboard.refusals import FAILURES, refusal
from tingchao.dashboard.settings import DashboardSettings


def create_app(backend: Backend, settings: DashboardSettings) -> FastAPI:
    # FastAPI's own documentation pages load their scripts from a CDN.
    app = FastAPI(
        title="tingchao",
        version=version("tingchao"),
        openapi_url="/api/v1/openapi.json",
        docs_url=None,
        redoc_url=None,
    )
    for failure in FAILURES:
        app.add_exception_handler(failure, refusal)
    app.state.backend = backend
    app.state.throttle = Throttle(backend.clock)
    app.add_middleware(Guard, backend=backend, settings=settings)
    if settings.exposed:
        app.add_middleware(GZipMiddleware, compresslevel=1)
    app.include_router(api.router, prefix="/api/v1")
    app.include_router(pages.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "static"))

    @app.get("/healthz", include_in_schema=False)
    def healthz() -> dict[str, str]:
        backend.store.state.read("health", "probe")
        return {"status": "ok"}

    @app.get("/metrics", include_in_schema=False)
    def metrics() -> Response:
        return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)

    return app


def serve(
    backend: Backend, settings: DashboardSettings, stop: threading.Event, announce: Callable[[str], None]
) -> None:
    """Block until `stop` is set. `announce` gets the address once connections are accepted."""
    _require_users(Accounts(backend.store.state), settings)
    config = uvicorn.Config(
        create_app(backend, settings),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    with _listen(settings) as listener:
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(settings.host, settings.host)
        announce(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}")
        _Server(config, stop).run([listener])


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, stop: threading.Event) -> None:
        super().__init__(config)
        self._stop = stop

    async def on_tick(self, counter: int) -> bool:
        return await super().on_tick(counter) or self._stop.is_set()


def _require_users(accounts: Accounts, settings: DashboardSettings) -> None:
    password = settings.password.get_secret_value() if settings.password else None
    if password and not accounts.has_password(settings.user, password):
        accounts.set_password(settings.user, password, "analyst")
    if settings.exposed and not any(account.password for account in accounts.all()):
        raise TingchaoError(
            "Other machines could reach the dashboard, and it has no users. "
            "Add one with `tingchao users add NAME`, or set TINGCHAO_DASHBOARD__PASSWORD."
        )


def _listen(settings: DashboardSettings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        listener = socket.create_server((settings.host, settings.port), family=family)
    except OSError as error:
        raise TingchaoError(
            f"Cannot listen on {settings.host}:{settings.port}: {error.strerror}. Choose another --port."
        ) from error
    # Connections inherit it. Without it, a response's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
