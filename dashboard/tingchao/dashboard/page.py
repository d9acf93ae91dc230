"""One request for a page: its language, the state in its URL, and the frame around it."""

import zlib
from collections.abc import Callable
from datetime import datetime
from functools import cached_property
from http import HTTPStatus
from typing import Annotated, Any, Final, NamedTuple, TypeVar
from urllib.parse import urlencode

from fastapi import Depends
from markupsafe import Markup
from pydantic import BaseModel
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from tingchao.core.filter import Filter
from tingchao.core.record import LIVE
from tingchao.core.runs import list_runs, runs
from tingchao.dashboard.backend import Backend
from tingchao.dashboard.language import language
from tingchao.dashboard.queries.scope import Scope, View, fitting_period, scope_of, span_of
from tingchao.dashboard.rendering import render

Model = TypeVar("Model", bound=BaseModel)


class Section(NamedTuple):
    name: str  # of its icon in icons.svg, and its title under [names.section]
    paths: tuple[str, ...]  # the first is where its link leads


NAVIGATION: Final = (
    Section("overview", ("/",)),
    Section("topics", ("/topics", "/topic", "/conversation")),
    Section("posts", ("/posts",)),
    Section("incidents", ("/incidents", "/rules")),
    Section("claims", ("/claims",)),
    Section("review", ("/review",)),
    Section("data", ("/data",)),
)


class Page:
    def __init__(self, request: Request) -> None:
        self._request = request
        self.backend: Backend = request.app.state.backend
        self.path: str = request.scope["path"]
        self.query = {
            name: ",".join(values)
            for name in request.query_params
            if (values := [value for value in request.query_params.getlist(name) if value])
        }
        preferred = request.cookies.get("tingchao_language") or request.headers.get("accept-language", "")
        self.language = language("zh" if preferred.lower().startswith("zh") else "en")
        self.user: str | None = getattr(request.state, "user", None)
        self.can_edit: bool = getattr(request.state, "can_edit", False)

    def read(self, model: type[Model]) -> Model:
        """The part of the query string that the model knows. Chat apps add parameters of their own."""
        return model.model_validate({k: v for k, v in self.query.items() if k in model.model_fields})

    @cached_property
    def view(self) -> View:
        return self.read(View)

    @cached_property
    def scope(self) -> Scope:
        where = self.view.where
        return scope_of(self.backend, where, self.view.period or fitting_period(self.backend, where))

    @property
    def has_posts(self) -> bool:
        return span_of(self.backend, Filter(run=self.view.run)) is not None

    def link(self, path: str | None = None, **changes: object) -> str:
        """This page with some of its state changed, or another page of the same posts. None removes."""
        state: dict[str, Any] = {
            name: value
            for name, value in self.query.items()
            if name in View.model_fields or (path is None and name != "offset")
        }
        if path is not None:
            state["period"] = self.scope.period  # even if it was not chosen, so that the figures agree
        if "period" in changes:
            state |= {"since": None, "until": None}
        elif "since" in changes:
            state["period"] = None
        return url(path or self.path, **(state | changes))

    def visit(self, path: str, **state: object) -> str:
        """Another page, afresh but in the same run."""
        return url(path, **({"run": self.query.get("run")} | state))

    def show(self, template: str, load: Callable[[], dict[str, Any]], *, live: bool = True) -> Response:
        """The whole page or, when its script polls for updates, only the content, which viewers share."""

        def content() -> str:
            return render(self.language.code, template, page=self, **load())

        if "x-refresh" in self._request.headers:
            question = (self.path, *self.query.items(), self.language.code, self.can_edit)
            body, tag = self.backend.answers.get(question, lambda: _tagged(content()))
            if self._request.headers["x-refresh"] == tag:
                return Response(status_code=HTTPStatus.NO_CONTENT, headers={"Cache-Control": "no-store"})
            return HTMLResponse(body, headers={"X-Version": tag, "Cache-Control": "no-store"})

        require_known_run(self.backend, self.view.run)
        replays = [run.name for run in list_runs(self.backend.store.state)]
        root = "/" + self.path.split("/")[1]
        frame = {
            "navigation": NAVIGATION,
            "section": next(section for section in NAVIGATION if root in section.paths),
            "runs": [LIVE, *replays],
            "live": live,
        }
        return HTMLResponse(
            render(self.language.code, "frame.html", page=self, content=Markup(content()), **frame)
        )

    def show_alone(self, template: str, status: int = HTTPStatus.OK, **context: object) -> Response:
        """A page with no frame, which asks nothing of the store."""
        return HTMLResponse(render(self.language.code, template, status=status, **context), status)


ThisPage = Annotated[Page, Depends()]


def require_known_run(backend: Backend, name: str) -> None:
    if name != LIVE and runs(backend.store.state).get(name) is None:
        raise HTTPException(HTTPStatus.NOT_FOUND, "There is no run of that name.")


def url(path: str, **state: object) -> str:
    given = {name: _spelled(value) for name, value in state.items() if value not in (None, ())}
    if given.get("run") == LIVE:
        del given["run"]
    return f"{path}?{urlencode(given, safe=':,')}" if given else path


def _spelled(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("+08:00")
    return ",".join(value) if isinstance(value, tuple) else str(value)


def _tagged(body: str) -> tuple[bytes, str]:
    return (encoded := body.encode()), str(zlib.crc32(encoded))
