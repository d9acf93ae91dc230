"""The cells of an xlsx workbook, streamed.

The spreadsheet libraries either hold a whole sheet in memory or give a cell's formula or its value,
never both. Posts need both: some crawlers save a text that starts with "=" as a formula.
"""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import lru_cache
from itertools import chain, islice
from typing import IO, Final
from xml.etree.ElementTree import Element, XMLPullParser
from zipfile import ZipFile

from tingchao.ingest.tables.decoding import MAX_LINE_LENGTH, check_expansion
from tingchao.ingest.tables.grid import HEADER_DEPTH, Cells, is_notes, rows_of
from tingchao.ingest.tables.rows import MAX_COLUMNS, BadFile, BadRow, Header, LeftOut, Row, Vocabulary

MAX_UNPACKED: Final = 8 * 2**30
MAX_SHARED_TEXT: Final = 512 * 2**20  # the one part that has to be held in memory

_BUILT_IN_DATES = {*range(14, 18), *range(27, 32), 36, *range(50, 55), 57, 58}
_BUILT_IN_DATE_TIME = 22
_LITERALS = re.compile(r'"[^"]*"|\[[^\]]*\]|\\.')
_ESCAPE = re.compile(r"_x([0-9A-Fa-f]{4})_")


def workbook_rows(
    file: IO[bytes], vocabulary: Vocabulary, left_out: LeftOut
) -> Iterator[Row | BadRow | Header]:
    with ZipFile(file) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            raise BadFile("it is an archive and not an xlsx workbook. Unpack it, or save it as xlsx or CSV")
        size = sum(part.file_size for part in archive.infolist())
        check_expansion(size, sum(part.compress_size for part in archive.infolist()))
        if size > MAX_UNPACKED:
            raise BadFile(f"it unpacks to more than {MAX_UNPACKED >> 30} GiB. Save it as CSV")
        try:
            workbook = _Workbook(archive)
            for name, part in workbook.sheets():
                top = list(islice(grid := workbook.grid(part), HEADER_DEPTH))
                if len(top) > 1 and len(workbook.sheets()) > 1 and is_notes(top, vocabulary):
                    left_out(name, "not read: the sheet holds no table")
                else:
                    yield from rows_of(chain(top, grid), vocabulary, "xlsx", name)
        except (LookupError, ValueError, OverflowError, SyntaxError, RuntimeError):
            raise BadFile("the workbook is damaged. Open it and save it again") from None


class _Workbook:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        links = [link.attrib for link in self._elements("xl/_rels/workbook.xml.rels", "Relationship")]
        self._parts = {link["Id"]: _part_name(link["Target"]) for link in links}
        by_role = {link["Type"].rpartition("/")[2]: self._parts[link["Id"]] for link in links}
        self._texts = self._shared_texts(by_role["sharedStrings"]) if "sharedStrings" in by_role else []
        self._date_styles = self._read_date_styles(by_role["styles"]) if "styles" in by_role else {}
        from_1904 = any(
            p.get("date1904") in ("1", "true") for p in self._elements("xl/workbook.xml", "workbookPr")
        )
        self._epoch = datetime.fromisoformat("1904-01-01" if from_1904 else "1899-12-30")

    def sheets(self) -> list[tuple[str, str]]:
        return [
            (sheet.attrib["name"], self._parts[value])
            for sheet in self._elements("xl/workbook.xml", "sheet")
            for key, value in sheet.items()
            if key.endswith("}id")
        ]

    def grid(self, part: str) -> Iterator[Cells]:
        line = 0
        for row in self._elements(part, "row"):
            line = int(row.get("r") or line + 1)
            cells: list[object] = []
            for cell in row:
                column = _column(place.rstrip("0123456789")) if (place := cell.get("r")) else len(cells)
                if column < MAX_COLUMNS:
                    cells += [""] * (column - len(cells))
                    cells.append(self._value(cell))
            if any(str(cell).strip() for cell in cells):
                yield line, cells

    def _value(self, cell: Element) -> object:
        value = formula = ""
        for child in cell:
            if child.tag.endswith("}is"):
                return _text_of(child)
            if child.tag.endswith("}v"):
                value = child.text or ""
            elif child.tag.endswith("}f"):
                formula = child.text or ""
        kind = cell.get("t", "n")
        never_worked = (
            kind == "e" or (not value and kind != "str") or (value == "0" and not formula.isascii())
        )
        if formula and never_worked:
            return f"={formula}"
        if value and kind == "s":
            return self._texts[int(value)]
        if value and kind == "n":
            return self._number(value, cell.get("s", "0"))
        return ("TRUE" if value == "1" else "FALSE") if kind == "b" else value

    def _number(self, written: str, style: str) -> object:
        number = float(written)
        if style in self._date_styles and 1 <= number < 100_000:
            moment = self._epoch + timedelta(seconds=round(number * 86_400))
            return moment.date() if number.is_integer() and not self._date_styles[style] else moment
        if written.isdecimal():
            return int(written)
        if abs(number) >= 1e15:
            return written  # its digits show whether it was rounded
        return int(number) if number.is_integer() else number

    def _shared_texts(self, part: str) -> list[str]:
        if self._archive.getinfo(part).file_size > MAX_SHARED_TEXT:
            raise BadFile(f"its texts take more than {MAX_SHARED_TEXT >> 20} MiB. Save it as CSV")
        return [_text_of(item) for item in self._elements(part, "si")]

    def _read_date_styles(self, part: str) -> dict[str, bool]:
        """For each style that shows a date, whether it also shows the time."""
        shows_time = dict.fromkeys(map(str, _BUILT_IN_DATES), False) | {str(_BUILT_IN_DATE_TIME): True}
        for custom in self._elements(part, "numFmt"):
            code = _LITERALS.sub("", custom.get("formatCode", "")).lower()
            if "y" in code or "d" in code:
                shows_time[custom.attrib["numFmtId"]] = "h" in code
        formats = [
            style.get("numFmtId", "") for styles in self._elements(part, "cellXfs") for style in styles
        ]
        return {str(style): shows_time[code] for style, code in enumerate(formats) if code in shows_time}

    def _elements(self, part: str, name: str) -> Iterator[Element]:
        """Each whole element of that name, forgotten once the next is asked for."""
        parser: XMLPullParser[Element] = XMLPullParser(("start", "end"))
        suffix, ancestors, inside, unfinished = f"}}{name}", [], False, 0
        with self._archive.open(part) as xml:
            while chunk := xml.read(2**16):
                unfinished += len(chunk)
                if unfinished > 16 * MAX_LINE_LENGTH:
                    raise BadFile(f"one of its rows takes more than {16 * MAX_LINE_LENGTH:,} bytes")
                parser.feed(chunk)
                events: Iterator[tuple[str, Element]] = parser.read_events()  # type: ignore[assignment]
                for event, element in events:
                    if event == "start":
                        if not inside:
                            ancestors.append(element)
                            inside = element.tag.endswith(suffix)
                    elif element is ancestors[-1]:
                        if inside:
                            yield element
                        inside, unfinished = False, 0
                        ancestors.pop()
                        if ancestors:
                            ancestors[-1].remove(element)
                if len(ancestors) > 100:
                    raise ValueError("nested too deeply")
        parser.close()


def _text_of(item: Element) -> str:
    # Plain text is a `t`, formatted text a row of `r`. The rest holds pronunciation guides.
    text = "".join("".join(run.itertext()) for run in item if run.tag.endswith(("}t", "}r")))
    return _ESCAPE.sub(lambda code: chr(int(code[1], 16)), text) if "_x" in text else text


def _part_name(target: str) -> str:
    return target[1:] if target.startswith("/") else f"xl/{target}"


@lru_cache(maxsize=MAX_COLUMNS)
def _column(letters: str) -> int:
    return sum((ord(letter) - ord("A") + 1) * 26**place for place, letter in enumerate(letters[:-5:-1])) - 1
