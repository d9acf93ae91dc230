"""A folder that another crawler writes to. New files, and new rows of old ones, are read as by `import`."""

import hashlib
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import count, islice, pairwise
from pathlib import Path
from typing import Any, Final

from pydantic import BaseModel

from tingchao.core.errors import Outage, TingchaoError
from tingchao.core.post import Post
from tingchao.core.receipt import Problem, Receipt
from tingchao.core.source import Page
from tingchao.ingest.importer import ImportOptions, read_posts
from tingchao.ingest.sources.context import Context, fingerprint
from tingchao.ingest.sources.settings import FolderSettings
from tingchao.ingest.tables import SUFFIXES, suffix_of

SETTLE_SECONDS: Final = 2.0
BLOCK_POSTS: Final = 1000

_REST_PER_READ = 4  # so that rereading a large, growing file takes at most a fifth of a core


class _Bookmark(BaseModel):
    """Crawlers append to some files and rewrite others, so a place in one is kept by content, not offset."""

    version: tuple[int, int] | None = None  # size and time of change when it was last read to its end
    blocks: dict[int, tuple[int, str]] = {}  # how many posts of each block are in the log, and their digest
    rejected: int = 0
    fault: str | None = None  # why it cannot be read
    rest_until: float = 0.0


class FolderSource:
    def __init__(self, settings: FolderSettings, context: Context) -> None:
        self._folder = settings.path
        self._options = ImportOptions(topic=settings.topic, source=settings.name)
        self._context = context

    def poll(self, cursors: Mapping[str, Any]) -> Iterator[Page]:
        # Files are often named after people: neither cursors nor messages hold a name.
        files = {fingerprint(self._context.key, str(path)): path for path in self._files()}
        for name, path in files.items():
            bookmark = _Bookmark.model_validate(cursors.get(name, {}))
            with suppress(OSError, TingchaoError):  # it has been moved away since it was listed
                yield from self._read(name, path, bookmark)
            if bookmark.fault:
                yield Page(
                    missed=f"a file cannot be read, and `tingchao import` will name it: {bookmark.fault}"
                )
        yield Page(cursors=dict.fromkeys(cursors.keys() - files.keys()))

    def _files(self) -> list[Path]:
        try:
            next(self._folder.iterdir(), None)  # `rglob` would pass over a folder that it cannot open
            found = [
                path for path in self._folder.rglob("*") if suffix_of(path) in SUFFIXES and path.is_file()
            ]
        except OSError as error:
            raise Outage(f"the folder cannot be read: {error.strerror}") from None
        return sorted(path for path in found if not _is_hidden(path.relative_to(self._folder)))

    def _read(self, name: str, path: Path, bookmark: _Bookmark) -> Iterator[Page]:
        status, now = path.stat(), self._context.clock().timestamp()
        version = (status.st_size, max(status.st_mtime_ns, status.st_ctime_ns))
        if version == bookmark.version or now < bookmark.rest_until:
            return
        started = time.thread_time()
        receipt = Receipt()
        posts = read_posts([path], self._context.key, receipt, self._options)
        is_settled = abs(now - status.st_mtime) >= SETTLE_SECONDS
        if not is_settled:
            posts = (post for post, _ in pairwise(posts))  # the last row may be half written
        for number in count():
            if not (block := list(islice(posts, BLOCK_POSTS))):
                break
            known, digest = bookmark.blocks.get(number, (0, ""))
            fresh = block[known:] if _digest(block[:known]) == digest else block
            if fresh:
                bookmark.blocks[number] = (len(block), _digest(block))
            yield Page(fresh, {name: bookmark})
        if is_settled:
            self._close(bookmark, version, receipt)
        bookmark.rest_until = now + _REST_PER_READ * (time.thread_time() - started)
        yield Page(cursors={name: bookmark})

    def _close(self, bookmark: _Bookmark, version: tuple[int, int], receipt: Receipt) -> None:
        problems = receipt.problems if receipt.rejected else []
        bookmark.fault = next((_cause(problem) for problem in problems if problem.line is None), None)
        if receipt.rejected > bookmark.rejected and not bookmark.fault:
            self._context.rejected[_cause(problems[-1])] += receipt.rejected - bookmark.rejected
        bookmark.version, bookmark.rejected = version, receipt.rejected


def _cause(problem: Problem) -> str:
    """Without the listing of columns: it quotes the file, and a key or a first row may name a person."""
    return problem.reason.partition(". Its ")[0]


def _is_hidden(path: Path) -> bool:
    return any(part.startswith((".", "~$")) for part in path.parts)


def _digest(posts: Sequence[Post]) -> str:
    facts = [(post.key, post.text, post.likes, post.reposts, post.comments) for post in posts]
    return hashlib.blake2b(repr(facts).encode(), digest_size=8).hexdigest()
