"""JSON Lines, and JSON documents of any size, one record at a time."""

import json
from collections.abc import Iterator
from functools import lru_cache
from typing import IO

import orjson

from tingchao.ingest.tables.decoding import NOT_TEXT, UNDECODED, lines_of
from tingchao.ingest.tables.json_document import TOO_DEEP, Document, Value
from tingchao.ingest.tables.rows import MAX_COLUMNS, TOO_WIDE, BadRow, Header, Row, Vocabulary

# Takes NaN, halves of an emoji and raw tabs, which real writers leave and orjson refuses.
_LENIENT = json.JSONDecoder(strict=False)


def json_rows(text: IO[str], vocabulary: Vocabulary, *, by_line: bool) -> Iterator[Row | BadRow]:
    @lru_cache(maxsize=256)
    def header_of(keys: tuple[str, ...]) -> Header:
        return Header(vocabulary.spell(keys), "json")

    for entry in _lines(text) if by_line else Document(text, vocabulary).records():
        if isinstance(entry, BadRow):
            yield entry
        elif not isinstance(record := entry[1], dict):
            yield BadRow(entry[0], "the row is not a JSON object")
        elif len(record) > MAX_COLUMNS:
            yield BadRow(entry[0], TOO_WIDE)
        else:
            header = header_of(keys := tuple(record))
            if header.names != keys:
                record = dict(zip(header.names, record.values(), strict=True))
            yield Row(entry[0], record, header)


def is_json_lines(head: str, *, named_so: bool) -> bool:
    """Whether a file that starts like this has a record on each line."""
    first, *rest = [line.rstrip() for line in head.split("\n") if line.strip()] or [""]
    opens_list = first.endswith("[") or (first.startswith("[") and not (rest and first.endswith("]")))
    if first == "{" or opens_list:
        return False
    return named_so or any(line.startswith("{") and line.endswith("}") for line in rest)


def _lines(text: IO[str]) -> Iterator[Value]:
    for entry in lines_of(text):
        if isinstance(entry, BadRow):
            yield entry
            continue
        number, line = entry
        if line and not line.isspace():
            try:
                yield number, orjson.loads(line)
            except orjson.JSONDecodeError:
                yield _leniently(number, line)


def _leniently(number: int, line: str) -> Value:
    if UNDECODED in line:
        return BadRow(number, NOT_TEXT)
    try:
        return number, _LENIENT.decode(line.strip().removesuffix(","))
    except (ValueError, RecursionError) as error:
        return BadRow(number, _fault(error))


def _fault(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return TOO_DEEP
    detail = (
        error.msg.removesuffix(" at").lower() if isinstance(error, json.JSONDecodeError) else "a huge number"
    )
    return f"the row is not valid JSON ({detail})"
