"""One request for a page: its language, the state in its URL, and the frame around it."""

import zlib
from collections.abc import Callable, Iterable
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

from tingchao.core.filter import Filter, spell_label
from tingchao.core.record import LIVE
from tingchao.core.rescoring import Rescoring, rescoring_progress
from tingchao.core.runs import list_runs, runs
from tingchao.core.tasks import BUILT_IN, Task, tasks_in_force
from tingchao.core.teaching import taught_targets
from tingchao.dashboard.backend import Backend
from tingchao.dashboard.language import language
from tingchao.dashboard.legends import legends_of, ordered_labels
from tingchao.dashboard.queries.scope import (
    Scope,
    View,
    fitting_period,
    future_of,
    scope_of,
    span_of,
    without_guesses,
)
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
    Section("teach", ("/teach",)),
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
        self.is_refresh = "x-refresh" in request.headers

    def read(self, model: type[Model]) -> Model:
        """The part of the query string that the model knows. Chat apps add parameters of their own."""
        return model.model_validate({k: v for k, v in self.query.items() if k in model.model_fields})

    @cached_property
    def tasks(self) -> dict[str, Task]:
        return tasks_in_force(self.backend.store.state)

    @cached_property
    def view(self) -> View:
        view = self.read(View)
        view.check_labels(self.tasks)
        return view

    @cached_property
    def wanted_labels(self) -> dict[str, list[str]]:
        return ordered_labels(self.view, self.tasks)

    @cached_property
    def scope(self) -> Scope:
        where = without_guesses(self.view.where)
        return scope_of(self.backend, where, self.view.period or fitting_period(self.backend, where))

    @cached_property
    def taught_targets(self) -> set[str]:
        return taught_targets(self.backend.store.state)

    @cached_property
    def rescoring(self) -> Rescoring | None:
        """While stored posts are catching up with an edit. A replay's never do."""
        progress = rescoring_progress(self.backend.store.state)
        return progress if self.view.run == LIVE and not progress.is_finished and self.has_posts else None

    @property
    def filters(self) -> dict[str, str]:
        """The part of the query string that says which posts are meant."""
        return {name: value for name, value in self.query.items() if name in View.model_fields}

    @property
    def has_posts(self) -> bool:
        return span_of(self.backend, Filter(run=self.view.run)) is not None

    def lies_ahead(self, time: str) -> bool:
        return datetime.fromisoformat(time) >= future_of(self.backend)

    def link(self, path: str | None = None, **changes: object) -> str:
        """This page with some of its state changed, or another page of the same posts. None removes."""
        if path is None:
            state: dict[str, Any] = {name: value for name, value in self.query.items() if name != "offset"}
        else:  # with the period even if it was not chosen, so that the figures agree
            state = self.filters | {"period": self.scope.period}
        if "period" in changes:
            state |= {"since": None, "until": None}
        elif "since" in changes:
            state["period"] = None
        return url(path or self.path, **(state | changes))

    def labelled(self, task: str, labels: Iterable[str] = ()) -> dict[str, object]:
        """The changes for `link` that ask for these labels of a task, and keep the conditions on others."""
        wanted = self.wanted_labels | {task: list(labels)}
        spelled = tuple(spell_label(name, label) for name, labels in wanted.items() for label in labels)
        return dict.fromkeys(BUILT_IN) | {"label": spelled}

    def visit(self, path: str, **state: object) -> str:
        """Another page, afresh but in the same run."""
        return url(path, **({"run": self.query.get("run")} | state))

    def show(self, template: str, load: Callable[[], dict[str, Any]], *, live: bool = True) -> Response:
        """The whole page or, when its script polls for updates, only the content, which viewers share."""

        def content() -> str:
            legends = legends_of(self.tasks, self.language.code)
            context = {"page": self, "url": url, "legends": legends, **load()}
            return "".join(
                render(self.language.code, name, **context) for name in ("rescoring.html", template)
            )

        if self.is_refresh:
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
    return f"{path}?{urlencode(given, safe=':,=')}" if given else path


def _spelled(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat().removesuffix("+08:00")
    return ",".join(value) if isinstance(value, tuple) else str(value)


def _tagged(body: str) -> tuple[bytes, str]:
    return (encoded := body.encode()), str(zlib.crc32(encoded))
