"""The records in a JSON document of any size, from the events of a streaming parser."""

import re
from collections import deque
from collections.abc import Iterator
from decimal import Decimal
from itertools import chain, islice
from typing import IO, Any, Final

import ijson

from tingchao.ingest.tables.decoding import MAX_LINE_LENGTH, NOT_TEXT, TOO_LONG, UNDECODED
from tingchao.ingest.tables.rows import MAX_COLUMNS, TOO_WIDE, BadFile, BadRow, Vocabulary

Value = tuple[int, object] | BadRow  # with the line on which it starts
Event = tuple[str, Any]

TOO_DEEP: Final = "the JSON is nested about 1,000 levels deep or more"

# Where a document keeps its records: {"user": {…}, "weibo": [ … ]}
_WRAPPERS = frozenset({"weibo", "data", "posts", "statuses", "items", "rows", "records", "results", "list"})
_NAMES_THAT_PROVE_A_RECORD = 2
_CHUNK_LENGTH = 2**16
# Python writes these two, and they are not JSON: NaN for an empty cell, and half of an emoji that was cut.
_NOT_A_NUMBER = re.compile(r'((?<!\\)":\s*)(?:NaN|-?Infinity)(?=\s*[,}])')
_SURROGATES = re.compile(r"(\\\\|\\ud[89ab]..\\ud[c-f]..)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)
_LONE_SURROGATE = re.compile(  # many times quicker, but blind to a backslash that is itself escaped
    r"\\u[dD](?:[89abAB]..(?!\\u[dD][c-fC-F])|(?<!\\u[dD][89abAB]..\\u[dD])[c-fC-F])"
)


class Document:
    """One value or several in a row: lists of records, objects that wrap such lists, or bare records."""

    def __init__(self, text: IO[str], vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._events = chain.from_iterable(self._parsed(text))
        self._line = 1  # on which the piece that gave the latest event starts
        self._length = 0  # of the current record, so far
        self._is_garbled = False  # whether the current record holds bytes that are not text

    def records(self) -> Iterator[Value]:
        try:
            for kind, _ in self._events:
                if kind not in ("start_map", "start_array"):
                    raise self._broken("the row is not valid JSON (expecting [ or {)")
                yield from self._object() if kind == "start_map" else self._list()
        except RecursionError:
            raise self._broken(TOO_DEEP) from None

    def _list(self) -> Iterator[Value]:
        for event in self._events:
            if event[0] == "end_array":
                return
            yield self._finished(self._line, self._value(*event))

    def _object(self) -> Iterator[Value]:
        """The records that the object wraps or, if it wraps none, the object itself."""
        line, wraps = self._line, False
        fields: dict[str, object] = {}
        for kind, key in self._events:
            if kind == "end_map":
                break
            kind, value = next(self._events)
            is_wrapper = key.lower() in _WRAPPERS and not {"text", "content"} & fields.keys()
            if is_wrapper and kind in ("start_map", "start_array"):
                wraps = True
                yield from self._object() if kind == "start_map" else self._list()
            elif kind == "start_array" and not self._is_record(fields):
                # Under any other key, a list is known by its first item.
                first = list(islice(items := self._list(), 1))
                if first and (isinstance(first[0], BadRow) or self._is_record(first[0][1])):
                    wraps = True
                    yield from chain(first, items)
                else:
                    fields[key] = list(deque((item[1] for item in chain(first, items)), MAX_COLUMNS))
            else:
                fields[key] = self._value(kind, value)
            if len(fields) > MAX_COLUMNS:
                raise self._broken(TOO_WIDE)
        if not wraps:
            yield self._finished(line, fields)

    def _is_record(self, value: object) -> bool:
        known = sum(key in self._vocabulary for key in value) if isinstance(value, dict) else 0
        return known >= _NAMES_THAT_PROVE_A_RECORD

    def _value(self, kind: str, value: object) -> object:
        events = self._events
        if kind == "start_map":
            fields = {}
            for kind, key in events:
                if kind == "end_map":
                    break
                kind, value = next(events)
                fields[key] = value if kind == "string" else self._value(kind, value)
            return fields
        if kind == "start_array":
            items = []
            for kind, value in events:
                if kind == "end_array":
                    break
                items.append(self._value(kind, value))
            return items
        return float(value) if isinstance(value, Decimal) else value

    def _finished(self, line: int, record: object) -> Value:
        is_garbled, self._is_garbled, self._length = self._is_garbled, False, 0
        return BadRow(line, NOT_TEXT) if is_garbled else (line, record)

    def _parsed(self, text: IO[str]) -> Iterator[list[Event]]:
        """Feeds the parser from one "{" to the next, since it tells neither lines nor lengths itself."""
        events = ijson.sendable_list()
        parser = ijson.basic_parse_coro(events, multiple_values=True)
        try:
            for piece in self._pieces(text):
                self._length += len(piece)
                if self._length > MAX_LINE_LENGTH:
                    raise self._broken(TOO_LONG)
                self._is_garbled |= UNDECODED in piece
                parser.send(piece.encode(errors="replace"))
                yield events
                events.clear()
                self._line += piece.count("\n")
            self._line -= piece.count("\n")
            parser.close()
            yield events
        except (ijson.JSONError, ValueError, ArithmeticError):
            yield events  # a record that ends before the damage is whole
            # The parser's own message quotes the text.
            raise self._broken("the row is not valid JSON, or is cut short") from None

    def _pieces(self, text: IO[str]) -> Iterator[str]:
        rest = text.read(1).lstrip("\ufeff")
        while chunk := text.read(_CHUNK_LENGTH):
            whole, brace, last = (rest + chunk).rpartition("{")
            rest = brace + last
            first, *others = _mended(whole).split("{")
            yield from filter(None, [first, *("{" + other for other in others)])
            if len(rest) > MAX_LINE_LENGTH:
                raise self._broken(TOO_LONG)
        yield _mended(rest) or " "

    def _broken(self, reason: str) -> BadFile:
        return BadFile(f"it cannot be read from line {self._line} on: {reason}")


def _mended(text: str) -> str:
    text = text.replace("\t", " ")  # the parser refuses one that stands unescaped in a string
    if "NaN" in text or "Infinity" in text:
        text = _NOT_A_NUMBER.sub(r"\1null", text)
    return _SURROGATES.sub(r"\1", text) if _LONE_SURROGATE.search(text) else text
