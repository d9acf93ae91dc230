"""Results go to standard output; progress and remarks go to standard error."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, TYPE_CHECKING, Annotated

import typer

from tingchao.core.errors import TingchaoError

if TYPE_CHECKING:
    from rich.progress import Progress

AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

# Text from posts and files must not drive the terminal.
_CONTROL_CHARACTERS = {code: "\ufffd" for code in (*range(32), *range(127, 160)) if chr(code) not in "\n\t"}


def plain(text: object) -> str:
    return str(text).translate(_CONTROL_CHARACTERS)


def remark(text: object) -> None:
    print(plain(text), file=sys.stderr, flush=True)


def print_json(value: object) -> None:
    import orjson

    sys.stdout.buffer.write(orjson.dumps(value, option=orjson.OPT_APPEND_NEWLINE))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    from rich.console import Console
    from rich.table import Column, Table

    columns = (Column(heading, overflow="fold") for heading in headings)
    table = Table(*columns, box=None, pad_edge=False, show_header=any(headings))
    for row in rows:
        table.add_row(*("" if cell is None else plain(cell) for cell in row))
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 200).print(
        table
    )


def progress_bar() -> "Progress":
    """Draws only on a terminal."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    return Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        disable=not sys.stderr.isatty(),
    )


@contextmanager
def counting_bar(description: str) -> Iterator[Callable[[int, int], None]]:
    """A progress bar, as a function that is given how many are done and how many there are."""
    with progress_bar() as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


@contextmanager
def destination(path: Path | None) -> Iterator[IO[bytes]]:
    """A file is replaced only by a whole result, so that a failed one loses nothing."""
    if path is None or str(path) == "-":
        yield sys.stdout.buffer
    elif path.is_symlink() or (path.exists() and not path.is_file()):
        with path.open("wb") as device:
            yield device
    elif not path.parent.is_dir():
        raise TingchaoError(f"There is no folder {path.parent}. Create it, or name another file.")
    else:
        partial = path.with_name(f"{path.name}.part")
        try:
            with partial.open("wb") as file:
                yield file
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


def short_time(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M}" if moment else ""


def announce_dashboard(url: str) -> None:
    remark(f"Dashboard: {url}")
