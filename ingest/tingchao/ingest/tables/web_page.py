"""The table in a web page, which is what many sites' "export to Excel" saves under the name .xls."""

import re
from collections.abc import Iterator
from typing import IO, Final

from selectolax.lexbor import LexborHTMLParser, LexborNode

from tingchao.ingest.tables.decoding import NOT_TEXT, UNDECODED
from tingchao.ingest.tables.grid import Cells, fill_merged, rows_of
from tingchao.ingest.tables.rows import MAX_COLUMNS, BadFile, BadRow, Header, Row, Vocabulary

MAX_PAGE_LENGTH: Final = 50_000_000  # characters; a page is held in memory

_MARKUP = re.compile(
    r"<(?:!doctype|\?xml|html|head|meta|body|style|div|table)\b|mime-version:", re.IGNORECASE
)


def is_markup(head: str) -> bool:
    return _MARKUP.match(head) is not None


def page_rows(text: IO[str], vocabulary: Vocabulary) -> Iterator[Row | BadRow | Header]:
    markup = text.read(MAX_PAGE_LENGTH + 1)
    if len(markup) > MAX_PAGE_LENGTH:
        raise BadFile(f"it is a web page of over {MAX_PAGE_LENGTH:,} characters. Save it as CSV")
    page = LexborHTMLParser(markup.replace(UNDECODED, "\ufffd"))
    if markup[:4].lower() == "mime" or not (rows := page.css("tr")):
        raise BadFile("it is XML or a web page, with no table that can be read. Save it as xlsx or CSV")
    for line_break in page.css("br"):
        line_break.replace_with("\n")
    return rows_of(_grid(rows), vocabulary, "csv")


def _grid(rows: list[LexborNode]) -> Iterator[Cells | BadRow]:
    merged: dict[int, tuple[int, object]] = {}
    for number, row in enumerate(rows, start=1):
        cells: list[object] = []
        for cell in row.iter():
            while merged.get(len(cells), (0, ""))[0] >= number:  # a cell from above takes this place
                cells.append("")
            if cell.tag in ("td", "th") and len(cells) < MAX_COLUMNS:
                value = cell.text().strip()
                merged[len(cells)] = number + _span(cell, "rowspan") - 1, value
                cells += [value, *[""] * (_span(cell, "colspan") - 1)]
        if "\ufffd" in row.text():
            yield BadRow(number, NOT_TEXT)
        elif any(cells):
            yield number, fill_merged(cells[:MAX_COLUMNS], number, merged)


def _span(cell: LexborNode, direction: str) -> int:
    written = cell.attributes.get(direction) or ""
    return max(int(written), 1) if re.fullmatch(r"[0-9]{1,4}", written) else 1
