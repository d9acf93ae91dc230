"""Files coming in: how one would be read, and its import."""

import re
import tempfile
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Final, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, StringConstraints
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request

from tingchao.core.filter import Name
from tingchao.core.receipt import ImportChoices, Preview, Problem, Receipt, TableReading
from tingchao.dashboard.api.parameters import TheBackend
from tingchao.dashboard.nameless import NamelessFile
from tingchao.dashboard.page import Page
from tingchao.dashboard.reasons import reason_in

router = APIRouter(tags=["posts"])

_UNSAFE_IN_A_NAME = re.compile(r'[\x00-\x1f<>:"/\\|?*]')
_BYTES: Final = {"schema": {"type": "string", "format": "binary"}}
_FILE_AS_BODY: Final = {"requestBody": {"content": {"application/octet-stream": _BYTES}}}


class Upload(BaseModel):
    """The options of `import`."""

    name: str = Field(min_length=1, description="Tells the file's format, and is not kept")
    map: list[Annotated[str, StringConstraints(pattern=r"^\w+=")]] = Field(
        default=[], description="FIELD=COLUMN, one each time. With no column, the field is not read"
    )
    topic: Name | None = None
    platform: Name | None = None
    crawled_at: Name | None = None
    date_order: Literal["dmy", "mdy", "ymd"] | None = None
    conversation: Name | None = None
    encoding: Name | None = None

    @property
    def choices(self) -> ImportChoices:
        columns = dict(pair.split("=", 1) for pair in self.map)
        return ImportChoices(columns=columns, **self.model_dump(exclude={"name", "map"}))


@router.post("/uploads", openapi_extra=_FILE_AS_BODY)
async def upload(backend: TheBackend, request: Request, given: Annotated[Upload, Query()]) -> Receipt:
    """Import the file that is the request's body."""
    async with _received(request, given.name) as path:
        receipt = await run_in_threadpool(backend.intake.import_file, path, given.choices)
    backend.answers.forget()
    _address(request, given.name, [*receipt.problems, *receipt.tables])
    return receipt


@router.post("/uploads/preview", openapi_extra=_FILE_AS_BODY)
async def preview(backend: TheBackend, request: Request, given: Annotated[Upload, Query()]) -> Preview:
    """The first rows of the file that is the request's body, and how they would be read. Keeps nothing."""
    async with _received(request, given.name) as path:
        found = await run_in_threadpool(backend.intake.preview_file, path, given.choices)
    in_tables = [problem for table in found.tables for problem in table.problems]
    _address(request, given.name, [*found.problems, *found.tables, *in_tables])
    return found


@asynccontextmanager
async def _received(request: Request, name: str) -> AsyncIterator[Path]:
    with tempfile.TemporaryFile() as file:
        async for chunk in request.stream():
            await run_in_threadpool(file.write, chunk)
        file.flush()
        yield NamelessFile.called(_UNSAFE_IN_A_NAME.sub("_", name).strip(". ") or "upload", file)


def _address(request: Request, name: str, parts: Iterable[Problem | TableReading]) -> None:
    """Puts them in the sender's terms: the file's name as given, and reasons in their language."""
    language = Page(request).language
    for part in parts:
        part.file = name
        if isinstance(part, Problem):
            part.reason = reason_in(language.code, part.reason)
