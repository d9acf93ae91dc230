"""JSON Lines, and JSON documents of any size, one record at a time."""

import json
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import IO

import orjson

from tingchao.ingest.tables.decoding import MAX_LINE_LENGTH, NOT_TEXT, TOO_LONG, UNDECODED, lines_of
from tingchao.ingest.tables.rows import MAX_COLUMNS, TOO_WIDE, BadFile, BadRow, Header, Row, Vocabulary

Value = tuple[int, object] | BadRow

# Where a document keeps its records: {"user": {…}, "weibo": [ … ]}
_WRAPPERS = frozenset({"weibo", "data", "posts", "statuses", "items", "rows", "records", "results", "list"})
_TOO_DEEP = "the JSON is nested about 1,000 levels deep or more"
_FILLER = re.compile(r"[\s,:\ufeff]*")
# Takes NaN, halves of an emoji and raw tabs, which real writers leave and orjson refuses.
_LENIENT = json.JSONDecoder(strict=False)


def json_rows(text: IO[str], vocabulary: Vocabulary, *, by_line: bool) -> Iterator[Row | BadRow]:
    @lru_cache(maxsize=256)
    def header_of(keys: tuple[str, ...]) -> Header:
        return Header(vocabulary.spell(keys), "json")

    for entry in _lines(text) if by_line else _Document(text).records():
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
        return _TOO_DEEP
    detail = (
        error.msg.removesuffix(" at").lower() if isinstance(error, json.JSONDecodeError) else "a huge number"
    )
    return f"the row is not valid JSON ({detail})"


class _Document:
    """Walks the lists and wrappers around records, and leaves each record to the standard decoder."""

    def __init__(self, text: IO[str]) -> None:
        self._text = text
        self._buffer = ""
        self._position = 0
        self._line = 1

    def records(self) -> Iterator[Value]:
        try:
            while opening := self._peek():
                yield from self._object() if opening == "{" else self._list()
        except (ValueError, RecursionError) as error:
            raise self._broken(_fault(error)) from None

    def _list(self) -> Iterator[Value]:
        for _ in self._members("[]"):
            line, start = self._line, self._position
            record = self._value()
            yield (
                BadRow(line, NOT_TEXT)
                if UNDECODED in self._buffer[start : self._position]
                else (line, record)
            )

    def _object(self) -> Iterator[Value]:
        """The records that the object wraps or, if it wraps none, the object itself."""
        line, wraps = self._line, False
        fields: dict[str, object] = {}
        for _ in self._members("{}"):
            key = str(self._value())
            opening = self._peek()
            if key in _WRAPPERS and opening in ("[", "{") and not {"text", "content"} & fields.keys():
                wraps = True
                yield from self._list() if opening == "[" else self._object()
            else:
                fields[key] = self._value()
                if len(fields) > MAX_COLUMNS:
                    raise self._broken(TOO_WIDE)
        if not wraps:
            undecoded = any(isinstance(value, str) and UNDECODED in value for value in fields.values())
            yield BadRow(line, NOT_TEXT) if undecoded else (line, fields)

    def _members(self, brackets: str) -> Iterator[None]:
        if self._peek() != brackets[0]:
            raise json.JSONDecodeError("expecting [ or {", "", 0)
        self._position += 1
        while self._peek() != brackets[1]:
            yield
        self._position += 1

    def _peek(self) -> str:
        """The next character that matters, with a whole record's worth of text buffered after it."""
        while True:
            if len(self._buffer) - self._position <= MAX_LINE_LENGTH and (
                more := self._text.read(MAX_LINE_LENGTH + 1)
            ):
                self._buffer, self._position = self._buffer[self._position :] + more, 0
            end = _FILLER.match(self._buffer, self._position).end()  # type: ignore[union-attr]
            if end == self._position:
                return self._buffer[end : end + 1]
            self._advance(end)

    def _value(self) -> object:
        try:
            value, end = _LENIENT.raw_decode(self._buffer, self._position)
        except json.JSONDecodeError as error:
            ran_out = error.msg.startswith("Unterminated") or error.pos - self._position > MAX_LINE_LENGTH
            if ran_out and len(self._buffer) - self._position > MAX_LINE_LENGTH:
                raise self._broken(TOO_LONG) from None
            raise
        self._advance(end)
        return value

    def _broken(self, reason: str) -> BadFile:
        return BadFile(f"it cannot be read from line {self._line} on: {reason}")

    def _advance(self, end: int) -> None:
        self._line += self._buffer.count("\n", self._position, end)
        self._position = end
