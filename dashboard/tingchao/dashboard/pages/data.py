"""Where posts come from: uploads, live sources and replays."""

from fastapi import APIRouter
from starlette.responses import Response

from tingchao.core.platforms import PLATFORMS
from tingchao.core.receipt import FIELDS
from tingchao.core.runs import list_runs
from tingchao.dashboard.page import ThisPage
from tingchao.dashboard.queries.sources import sources

router = APIRouter()


@router.get("/data")
def data(page: ThisPage) -> Response:
    backend = page.backend
    choices = {"fields": FIELDS, "platforms": PLATFORMS}
    return page.show(
        "data.html", lambda: {"sources": sources(backend), "runs": list_runs(backend.store.state), **choices}
    )
