"""Posts from files and folders, with an account of every row that gave none."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, lru_cache
from pathlib import Path
from typing import IO, NamedTuple

from tingchao.core.errors import BadRecord, TingchaoError
from tingchao.core.post import Post
from tingchao.core.receipt import PROBLEMS_LISTED, Problem, Receipt
from tingchao.ingest.anonymiser import Anonymiser
from tingchao.ingest.door import Draft
from tingchao.ingest.layouts import NAMES, MissingColumn, layout_of
from tingchao.ingest.tables import SUFFIXES, BadFile, BadRow, Row, scan_table, suffix_of
from tingchao.ingest.times import AmbiguousDate, DateOrder, possible_orders

# Skipping one of these is reported, since it may hold posts. Pictures and videos are skipped silently.
_UNREAD_SUFFIXES = (".txt", ".xls", ".xlsb", ".xlsm", ".ods", ".et", ".zip", ".rar", ".7z", ".tar", ".db")
_ROWS_BETWEEN_PROGRESS = 256


@dataclass(frozen=True, kw_only=True)
class ImportOptions:
    """What the files themselves do not say."""

    crawled_at: datetime | None = None
    topic: str | None = None
    conversation: str | None = None
    columns: Mapping[str, str] = field(default_factory=dict)  # field to column
    date_order: DateOrder | None = None
    encoding: str | None = None
    source: str | None = None  # the live source that found the files


class Notice(Problem):
    """A problem that is not counted, because it is not known to have cost a row."""


def read_posts(
    paths: Iterable[Path],
    voice_key: bytes,
    receipt: Receipt,
    options: ImportOptions | None = None,
    *,
    report: Callable[[Problem], None] = lambda problem: None,
    progress: Callable[[float], None] = lambda share: None,
) -> Iterator[Post]:
    """The posts in file order, copies included, in flat memory. A wrong path fails before any is read.

    Rejected and skipped rows are counted in `receipt`; whoever stores the posts counts the others.
    `report` hears of every problem, however many, and `progress` of the share of bytes read.
    """
    reading = _Reading(voice_key, receipt, options or ImportOptions(), report)
    files = [file for path in paths for file in reading.files_at(path)]
    return reading.posts(files, progress)


class _Drafted(NamedTuple):
    line: int
    sheet: str | None
    draft: Draft


class _Reading:
    def __init__(
        self, voice_key: bytes, receipt: Receipt, options: ImportOptions, report: Callable[[Problem], None]
    ) -> None:
        self._receipt = receipt
        self._options = options
        self._report = report
        self._anonymiser = Anonymiser(
            voice_key,
            source=options.source,
            topic=options.topic,
            conversation=options.conversation,
            crawled_at=options.crawled_at,
        )

    def files_at(self, path: Path) -> list[Path]:
        if not path.exists():
            raise TingchaoError(f"There is no file or folder {path}. Check the path.")
        files = list(self._files_under(path)) if path.is_dir() else [path]
        if not files:
            self._mention(path, "it holds no CSV, JSON or xlsx file")
        return files

    def _files_under(self, path: Path) -> Iterator[Path]:
        for folder, subfolders, names in os.walk(path, onerror=self._reject_folder):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            # Hidden files, and the locks that Excel leaves beside an open workbook, hold no rows.
            for file in (Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$"))):
                if suffix_of(file) in SUFFIXES and file.is_file():
                    yield file
                elif suffix_of(file) in (*SUFFIXES, *_UNREAD_SUFFIXES):
                    self._mention(file, "not read: only CSV, JSON and xlsx files are taken from a folder")

    def posts(self, files: list[Path], progress: Callable[[float], None]) -> Iterator[Post]:
        sizes = [path.stat().st_size for path in files]
        total, done = sum(sizes) or 1, 0
        for path, size in zip(files, sizes, strict=True):
            try:
                with path.open("rb") as file:
                    for count, post in enumerate(self._posts_in(file, path)):
                        if count % _ROWS_BETWEEN_PROGRESS == 0:
                            progress((done + file.tell()) / total)
                        yield post
            except (BadFile, OSError) as error:
                self._reject(_problem(path, None, error.strerror if isinstance(error, OSError) else error))
            done += size

    def _posts_in(self, file: IO[bytes], path: Path) -> Iterator[Post]:
        date_order = cache(lambda: self._date_order_of(path))
        is_empty, lacks_ids = True, False
        for entry in self._drafts(file, path):
            is_empty = False
            if entry is None:
                self._receipt.skipped += 1
            elif isinstance(entry, Problem):
                self._reject(entry)
            else:
                lacks_ids |= entry.draft.invents_id and entry.draft.id is None
                try:
                    yield self._admit(entry.draft, date_order)
                except BadRecord as error:
                    self._reject(_problem(path, entry.line, error, entry.sheet))
        if is_empty:
            self._mention(path, "it has no rows under a header")
        if lacks_ids:
            self._mention(path, "no id column was found, so rows alike in time, author and text are one post")

    def _admit(self, draft: Draft, date_order: Callable[[], DateOrder | None]) -> Post:
        try:
            return self._anonymiser.admit(draft, self._options.date_order)
        except AmbiguousDate:
            return self._anonymiser.admit(draft, date_order())

    def _drafts(self, file: IO[bytes], path: Path) -> Iterator[_Drafted | Problem | None]:
        """None stands for a row that is not meant as a post."""
        options = self._options
        layout_under = lru_cache(maxsize=256)(lambda header: layout_of(header, path, options.columns))
        refused = None
        for row in scan_table(file, path, (*NAMES, *options.columns.values()), options.encoding):
            if not isinstance(row, Row):
                yield _problem(path, row.line, row.reason) if isinstance(row, BadRow) else None
            elif row.header is not refused:
                try:
                    draft = layout_under(row.header)(row)
                    yield None if draft is None else _Drafted(row.line, row.header.sheet, draft)
                except BadRecord as error:
                    if isinstance(error, MissingColumn) and row.header.format != "json":
                        refused = row.header  # said once for the whole table
                    yield _problem(path, None if refused is row.header else row.line, error, row.header.sheet)

    def _date_order_of(self, path: Path) -> DateOrder | None:
        """The one order of day, month and year that fits every date in the file, if there is one."""
        orders = possible_orders(None)
        with path.open("rb") as file, suppress(BadFile):
            for entry in self._drafts(file, path):
                if isinstance(entry, _Drafted):
                    orders &= possible_orders(entry.draft.created_at)
        return orders.pop() if len(orders) == 1 else None

    def _reject_folder(self, error: OSError) -> None:
        self._reject(_problem(Path(error.filename), None, error.strerror))

    def _reject(self, problem: Problem) -> None:
        self._receipt.reject(problem)
        self._report(problem)

    def _mention(self, path: Path, reason: str) -> None:
        problem = Notice(file=_shown(path), reason=reason)
        if len(self._receipt.problems) < PROBLEMS_LISTED:
            self._receipt.problems.append(problem)
        self._report(problem)


def _problem(path: Path, line: int | None, reason: object, sheet: str | None = None) -> Problem:
    return Problem(file=f"{_shown(path)} [{sheet}]" if sheet else _shown(path), line=line, reason=str(reason))


def _shown(path: Path) -> str:
    # A name from another system's archive may not be text in this one's encoding.
    return os.fsencode(path).decode(errors="replace")
