"""Posts from files and folders, with an account of every row that gave none."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from functools import cache
from itertools import islice
from pathlib import Path
from typing import IO, Final

from tingchao.core.clock import now
from tingchao.core.errors import BadRecord, TingchaoError
from tingchao.core.post import Post
from tingchao.core.receipt import PROBLEMS_LISTED, Problem, Receipt, TableReading
from tingchao.ingest.anonymiser import Anonymiser
from tingchao.ingest.door import Draft
from tingchao.ingest.drafts import Drafted, ImportOptions, Notice, drafts_in, problem_in, shown
from tingchao.ingest.identity import Identities, Stored
from tingchao.ingest.tables import SUFFIXES, BadFile, suffix_of
from tingchao.ingest.times import AmbiguousDate, DateOrder, possible_orders, refuse_future

__all__ = ["NO_ROWS", "ImportOptions", "Notice", "admitting", "read_posts"]

NO_ROWS: Final = "it has no rows under a header"

# Skipping one of these is reported, since it may hold posts. Pictures and videos are skipped silently.
_UNREAD_SUFFIXES = (".txt", ".xlsb", ".ods", ".et", ".zip", ".rar", ".7z", ".tar", ".db")
_ROWS_AT_ONCE = 256


def read_posts(
    paths: Iterable[Path],
    voice_key: bytes,
    receipt: Receipt,
    options: ImportOptions | None = None,
    *,
    report: Callable[[Problem], None] = lambda problem: None,
    progress: Callable[[float], None] = lambda share: None,
    describe: Callable[[TableReading], None] = lambda reading: None,
    stored: Stored | None = None,
) -> Iterator[Post]:
    """The posts in file order, copies included, in flat memory. A wrong path fails before any is read.

    Rejected and skipped rows are counted in `receipt`; whoever stores the posts counts the others.
    `report` hears of every problem, however many, and `progress` of the share of bytes read.
    `describe` hears how each table is read. No post takes the id of a different one, read or `stored`.
    """
    reading = _Reading(voice_key, receipt, options or ImportOptions(), report, describe)
    files = [file for path in paths for file in reading.files_at(path)]
    return reading.posts(files, progress, stored)


def admitting(anonymiser: Anonymiser, path: Path, options: ImportOptions) -> Callable[[Draft], Post]:
    """Admits the drafts of one file, which is searched for its order of dates only if one needs it."""
    date_order = cache(lambda: _date_order_of(path, options))
    started = now()

    def admit(draft: Draft) -> Post:
        try:
            post = anonymiser.admit(draft, options.date_order)
        except AmbiguousDate:
            post = anonymiser.admit(draft, date_order())
        if post.created_at > started:  # spares most rows a look at the clock
            refuse_future(post.created_at, now())
        return post

    return admit


def _date_order_of(path: Path, options: ImportOptions) -> DateOrder | None:
    """The one order of day, month and year that fits every date in the file, if there is one."""
    orders = possible_orders(None)
    with path.open("rb") as file, suppress(BadFile):
        for entry in drafts_in(file, path, options):
            if isinstance(entry, Drafted):
                orders &= possible_orders(entry.draft.created_at)
    return orders.pop() if len(orders) == 1 else None


class _Reading:
    def __init__(
        self,
        voice_key: bytes,
        receipt: Receipt,
        options: ImportOptions,
        report: Callable[[Problem], None],
        describe: Callable[[TableReading], None],
    ) -> None:
        self._describe = describe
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
            self._mention(path, "it holds no CSV, JSON or Excel file")
        return files

    def _files_under(self, path: Path) -> Iterator[Path]:
        for folder, subfolders, names in os.walk(path, onerror=self._reject_folder):
            subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
            # Hidden files, and the locks that Excel leaves beside an open workbook, hold no rows.
            for file in (Path(folder, name) for name in sorted(names) if not name.startswith((".", "~$"))):
                if suffix_of(file) in SUFFIXES and file.is_file():
                    yield file
                elif suffix_of(file) in (*SUFFIXES, *_UNREAD_SUFFIXES):
                    self._mention(file, "not read: only CSV, JSON and Excel files are taken from a folder")

    def posts(
        self, files: list[Path], progress: Callable[[float], None], stored: Stored | None
    ) -> Iterator[Post]:
        sizes = [path.stat().st_size for path in files]
        total, done = sum(sizes) or 1, 0
        with closing(Identities(stored)) as identities:
            for path, size in zip(files, sizes, strict=True):
                for posts, position in self._batches_in(path):
                    progress((done + position) / total)
                    yield from identities.kept_apart(posts)
                if renamed := identities.take_count_of_renamed():
                    self._mention(
                        path, f"{renamed:,} of its rows have the id of a different post, and get their own"
                    )
                done += size

    def _batches_in(self, path: Path) -> Iterator[tuple[list[Post], int]]:
        """Each with the place in the file up to which it has been read."""
        try:
            with path.open("rb") as file:
                posts = self._posts_in(file, path)
                while batch := list(islice(posts, _ROWS_AT_ONCE)):
                    yield batch, path.stat().st_size if file.closed else file.tell()
        except OSError as error:
            self._reject(problem_in(path, None, error.strerror))

    def _posts_in(self, file: IO[bytes], path: Path) -> Iterator[Post]:
        admit = admitting(self._anonymiser, path, self._options)
        is_empty, lacks_ids = True, False
        entries = drafts_in(
            file,
            path,
            self._options,
            on_table=lambda reading, _: self._describe(reading),
            on_notice=self._note,
        )
        try:
            for entry in entries:
                is_empty = False
                if entry is None:
                    self._receipt.skipped += 1
                elif isinstance(entry, Drafted):
                    lacks_ids |= entry.draft.invents_id and entry.draft.id is None
                    try:
                        yield admit(entry.draft)
                    except BadRecord as error:
                        self._reject(problem_in(path, entry.row.line, error, entry.row.sheet))
                else:
                    self._reject(entry)
        except BadFile as error:
            self._reject(problem_in(path, None, error))
            return
        if is_empty:
            self._mention(path, NO_ROWS)
        if lacks_ids:
            self._mention(path, "no id column was found, so rows alike in time, author and text are one post")

    def _reject_folder(self, error: OSError) -> None:
        self._reject(problem_in(Path(error.filename), None, error.strerror))

    def _reject(self, problem: Problem) -> None:
        self._receipt.reject(problem)
        self._report(problem)

    def _mention(self, path: Path, reason: str) -> None:
        self._note(Notice(file=shown(path), reason=reason))

    def _note(self, notice: Notice) -> None:
        if len(self._receipt.problems) < PROBLEMS_LISTED:
            self._receipt.problems.append(notice)
        self._report(notice)
