"""Posts going out, and coming in."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from http import HTTPStatus
from typing import Annotated, Final

import orjson
from fastapi import APIRouter, HTTPException, Query
from pydantic import Field
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import StreamingResponse

from tingchao.core.receipt import Receipt
from tingchao.core.store import Order
from tingchao.dashboard.api.parameters import TheBackend, resolve
from tingchao.dashboard.export import MEDIA_TYPES, Format, write_export
from tingchao.dashboard.queries.counts import total
from tingchao.dashboard.queries.posts import DEEPEST, Row, posts
from tingchao.dashboard.queries.scope import View

router = APIRouter(tags=["posts"])

MAX_POSTS: Final = 10_000

_ROWS = {"schema": {"type": "array", "items": {"type": "object", "required": ["id", "created_at", "text"]}}}


class Paging(View):
    order: Order = "newest"
    limit: int = Field(default=50, ge=1, le=1000)
    offset: int = Field(default=0, ge=0, lt=DEEPEST)


class ExportRequest(View):
    format: Format = "jsonl"


@dataclass
class Posts:
    total: int
    posts: list[Row]


@router.get("/posts")
def get_posts(backend: TheBackend, view: Annotated[Paging, Query()]) -> Posts:
    where = resolve(backend, view).where
    return Posts(total(backend, where).posts, posts(backend, where, view.order, view.limit, view.offset))


@router.get("/export", response_class=StreamingResponse)
def export(backend: TheBackend, view: Annotated[ExportRequest, Query()]) -> StreamingResponse:
    """Every matching post, as a file."""

    def chunks() -> Iterator[bytes]:
        with tempfile.TemporaryFile() as file:
            write_export(backend.store, resolve(backend, view).where, view.format, file)
            file.seek(0)
            yield b""
            while chunk := file.read(1 << 20):
                yield chunk

    body = chunks()
    next(body)  # the file is complete before the answer begins, so a failure cannot pass for a short export
    attachment = {"Content-Disposition": f'attachment; filename="tingchao.{view.format}"'}
    return StreamingResponse(body, media_type=MEDIA_TYPES[view.format], headers=attachment)


@router.post("/posts", openapi_extra={"requestBody": {"content": {"application/json": _ROWS}}})
async def add_posts(backend: TheBackend, request: Request) -> Receipt:
    """Take in rows as `import` does. Needs a token, even on loopback. Answers once they are durable."""
    try:
        sent = orjson.loads(await request.body())
    except orjson.JSONDecodeError as error:
        raise HTTPException(HTTPStatus.BAD_REQUEST, f"The body is not JSON: {error}.") from error
    rows = sent.get("posts", [sent]) if isinstance(sent, dict) else sent
    if not isinstance(rows, list):
        raise HTTPException(HTTPStatus.BAD_REQUEST, "Send a list of posts.")
    if len(rows) > MAX_POSTS:
        raise HTTPException(
            HTTPStatus.REQUEST_ENTITY_TOO_LARGE, f"Send {MAX_POSTS:,} posts or fewer at once."
        )
    return await run_in_threadpool(backend.intake.accept_posts, rows)
