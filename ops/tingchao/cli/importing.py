"""The `import` command, and the way from files to the store that uploads and watched folders share."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from tingchao.cli.terminal import AsJson, print_json, progress_bar, remark

if TYPE_CHECKING:
    from tingchao.cli.wiring import Installation
    from tingchao.core.post import Post
    from tingchao.core.receipt import Problem, Receipt
    from tingchao.ingest.importer import ImportOptions

commands = typer.Typer()

CrawledAt = Annotated[
    str | None,
    typer.Option(metavar="TIME", help="When the files were crawled, for dates such as 5分钟前 and 01-02."),
]
ColumnMap = Annotated[
    list[str] | None,
    typer.Option("--map", metavar="FIELD=COLUMN", help="Which column holds a field, such as text=留言."),
]


@commands.command("import")
def import_files(
    paths: Annotated[list[Path], typer.Argument(help="CSV, JSON, JSON Lines or xlsx files, or folders.")],
    crawled_at: CrawledAt = None,
    topic: Annotated[str | None, typer.Option(help="A topic to give every post.")] = None,
    column_map: ColumnMap = None,
    conversation: Annotated[
        str | None, typer.Option(metavar="ID", help="The post commented on, where a file does not say.")
    ] = None,
    date_order: Annotated[
        Literal["dmy", "mdy", "ymd"] | None, typer.Option(help="How to read 01/02/2026, if no date shows it.")
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="For files not in Unicode, GBK or Big5.")] = None,
    as_json: AsJson = False,
) -> None:
    """Read posts from crawlers' exports or any table, score them and store them."""
    from tingchao.cli.wiring import Installation
    from tingchao.core.errors import TingchaoError
    from tingchao.ingest.importer import Notice

    options = import_options(crawled_at, topic, column_map, conversation, date_order, encoding)
    unread: list[str] = []

    def report(problem: "Problem") -> None:
        report_problem(problem)
        if problem.line is None and not isinstance(problem, Notice) and Path(problem.file) in paths:
            unread.append(problem.file)

    with Installation() as installation, progress_bar() as bar:
        task = bar.add_task("Importing", total=1)
        receipt = import_paths(
            installation,
            paths,
            options,
            report=report,
            progress=lambda done: bar.update(task, completed=done),
        )
    if as_json:
        print_json(receipt.model_dump(mode="json"))
    else:
        print(
            f"Read {receipt.read:,} rows: {receipt.accepted:,} accepted, {receipt.duplicates:,} duplicates, "
            f"{receipt.rejected:,} rejected, {receipt.skipped:,} skipped."
        )
    if receipt.rejected and not receipt.accepted + receipt.duplicates:
        raise TingchaoError("Nothing was imported. Mend what is listed above, and import again.")
    if unread:
        raise TingchaoError(f"{unread[0]} was not read to its end. Mend it, and import it again.")


def import_options(
    crawled_at: str | None = None,
    topic: str | None = None,
    column_map: Sequence[str] | None = None,
    conversation: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    encoding: str | None = None,
) -> "ImportOptions":
    """The options as typed, checked."""
    from tingchao.core.errors import BadRecord, TingchaoError
    from tingchao.ingest.columns import parse_column_map
    from tingchao.ingest.importer import ImportOptions
    from tingchao.ingest.times import read_time

    try:
        "".encode(encoding or "utf-8")
        moment = read_time(crawled_at)[0] if crawled_at else None
    except LookupError:
        raise TingchaoError(f"There is no encoding {encoding!r}. Try gb18030, big5 or cp1252.") from None
    except BadRecord:
        raise TingchaoError(f"--crawled-at takes a time like 2026-03-14T02:05, not {crawled_at!r}.") from None
    return ImportOptions(
        crawled_at=moment,
        topic=topic,
        conversation=conversation,
        columns=parse_column_map(column_map or ()),
        date_order=date_order,
        encoding=encoding,
    )


def report_problem(problem: "Problem") -> None:
    place = problem.file if problem.line is None else f"{problem.file}, line {problem.line}"
    remark(f"{place}: {problem.reason}.")


def import_paths(
    installation: "Installation",
    paths: Iterable[Path],
    options: "ImportOptions | None" = None,
    *,
    report: Callable[["Problem"], None] = lambda problem: None,
    progress: Callable[[float], None] = lambda share: None,
) -> "Receipt":
    """Returns once every post is stored or, on a cluster, once Kafka has it. Safe to repeat."""
    from itertools import chain

    from tingchao.core.receipt import Receipt
    from tingchao.ingest.importer import read_posts
    from tingchao.stream.batching import in_batches

    receipt = Receipt()
    posts = read_posts(paths, installation.voice_key, receipt, options, report=report, progress=progress)
    batches = in_batches(posts, installation.settings.batch)
    if first := next(batches, None):  # files that give no post need no model
        deliver = _to_log if installation.uses_kafka else _to_store
        for delivered, new in deliver(installation, chain([first], batches)):
            receipt.accepted += new
            receipt.duplicates += delivered - new
    return receipt


def _to_store(installation: "Installation", batches: Iterable[list["Post"]]) -> Iterator[tuple[int, int]]:
    # The file is already durable, so the posts need not pass through the log.
    for outcome in installation.step.process_all(batches):
        yield outcome.posts, outcome.new
    installation.finish_claims()
    installation.store.refresh()


def _to_log(installation: "Installation", batches: Iterable[list["Post"]]) -> Iterator[tuple[int, int]]:
    from contextlib import closing

    from tingchao.ingest.seen import SeenKeys

    with closing(SeenKeys()) as seen:
        for batch in batches:
            keys = seen.add(post.key for post in batch)
            new = len(keys) - len(installation.store.get(keys))
            # Copies go too: they may bring newer counts or the full text.
            installation.log.append(batch)
            yield len(batch), new
