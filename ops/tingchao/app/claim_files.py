"""Reads evidence and claims from the files that analysts have."""

import hashlib
import shutil
import sys
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, Final, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from tingchao.core.claims import MAX_EVIDENCE_LENGTH, Evidence
from tingchao.core.errors import TingchaoError, explain
from tingchao.ingest.identity import are_alike, id_beside
from tingchao.ingest.ids import is_row_number
from tingchao.ingest.picking import Wanted, read_fields
from tingchao.ingest.tables import SUFFIXES, place_of, read_table, suffix_of
from tingchao.ingest.tables.decoding import as_text

MAX_CLAIM_LENGTH: Final = 1000

_PROSE = (".txt", ".md")
EVIDENCE_FIELDS: Final = ("text", "title", "id")
_SPELLINGS = {"编号": "id", "标题": "title", "content": "text", "正文": "text", "内容": "text"}

Model = TypeVar("Model", bound=BaseModel)


class Question(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, coerce_numbers_to_str=True)

    claim: Annotated[str, Field(max_length=MAX_CLAIM_LENGTH)]
    evidence: list[Evidence] = []

    @field_validator("evidence", mode="before")
    @classmethod
    def _as_documents(cls, given: object) -> list[object]:
        """One document or many, each a text or an object, which needs no id."""
        items = given if isinstance(given, list) else [given]
        return [
            _evidence_fields(_respelled(item)) if isinstance(item, dict) else item
            for item in ({"text": item} if isinstance(item, str) else item for item in items if item)
        ]


def read_questions(path: Path) -> list[Question]:
    if path != Path("-"):
        return _questions(path)
    with TemporaryDirectory() as folder:
        with (copy := Path(folder, "input.jsonl")).open("wb") as stream:
            shutil.copyfileobj(sys.stdin.buffer, stream)
        try:
            return _questions(copy)
        except TingchaoError as error:
            raise TingchaoError(str(error).replace(str(copy), "standard input")) from error


def read_evidence(paths: Iterable[Path], columns: Mapping[str, str] | None = None) -> list[Evidence]:
    """Every document, or an error that names the first bad row. A text file is one document."""
    documents: dict[str, Evidence] = {}
    for path in _files(paths):
        for place, fields in _evidence_rows(path, Wanted(["text"], ["title", "id"], columns or {})):
            document = _validated(Evidence, _evidence_fields(fields), place)
            document = beside_others(document, documents)
            if documents.setdefault(document.id, document) != document:
                raise TingchaoError(
                    f"{place}: another document has the id {document.id!r}. Give each its own."
                )
    return list(documents.values())


def beside_others(document: Evidence, others: Mapping[str, Evidence]) -> Evidence:
    """The document, under an id of its own if its id is only a row's number, which a different one has."""
    other = others.get(document.id)
    if other is None or not is_row_number(document.id):
        return document
    is_revision = other.title == document.title and (
        bool(other.title) or are_alike(other.text, document.text)
    )
    if is_revision or other.text == document.text:
        return document
    return document.model_copy(update={"id": id_beside(document.id, document.title or document.text)})


def _questions(path: Path) -> list[Question]:
    rows = read_table(path, columns=["claim", "evidence"])
    return [_validated(Question, row.fields, place_of(path, row)) for row in rows]


def _files(paths: Iterable[Path]) -> Iterator[Path]:
    for path in paths:
        if path.is_dir():
            known = (found for found in path.rglob("[!.]*") if suffix_of(found) in (*SUFFIXES, *_PROSE))
            yield from sorted(filter(Path.is_file, known))
        else:
            yield path


def _evidence_rows(path: Path, wanted: Wanted) -> Iterator[tuple[str, Mapping[str, Any]]]:
    if path.suffix.lower() in _PROSE:
        with path.open("rb") as file:
            text = as_text(file).read(MAX_EVIDENCE_LENGTH + 1).lstrip("\ufeff")
        yield str(path), {"title": path.stem, "text": text}
        return
    for row in read_fields(path, wanted):
        yield place_of(path, row), row.fields


def _respelled(document: Mapping[str, Any]) -> dict[str, Any]:
    return {field: document[name] for name, field in _SPELLINGS.items() if name in document} | dict(document)


def _evidence_fields(row: Mapping[str, Any]) -> dict[str, Any]:
    fields = {field: row[field] for field in EVIDENCE_FIELDS if row.get(field) not in (None, "")}
    # From the content, so that adding a file twice changes nothing.
    digest = hashlib.sha256(repr((fields.get("title"), fields.get("text"))).encode())
    return {"id": digest.hexdigest()[:12]} | fields


def _validated(model: type[Model], fields: Mapping[str, Any], place: str) -> Model:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        raise TingchaoError(f"{place}: {explain(error)}. Mend it and try again.") from error
