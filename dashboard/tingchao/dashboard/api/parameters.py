"""What routes ask FastAPI for."""

from dataclasses import replace
from typing import Annotated

from fastapi import Depends, Query
from starlette.requests import Request

from tingchao.core.tasks import tasks_in_force
from tingchao.dashboard.backend import Backend
from tingchao.dashboard.page import require_known_run
from tingchao.dashboard.queries.scope import Scope, View, scope_of


async def _backend(request: Request) -> Backend:
    backend: Backend = request.app.state.backend
    return replace(backend, exact=True)


TheBackend = Annotated[Backend, Depends(_backend)]


def resolve(backend: TheBackend, view: Annotated[View, Query()]) -> Scope:
    """A route with parameters of its own takes a subclass of `View`, and calls this itself."""
    require_known_run(backend, view.run)
    view.check_labels(tasks_in_force(backend.store.state))
    return scope_of(backend, view.where, view.period)


TheScope = Annotated[Scope, Depends(resolve)]
