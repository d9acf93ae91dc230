"""The way in for files and pushed rows, from the command line, an upload or the API."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Literal

from tingchao.app.installation import Installation
from tingchao.app.rescoring import catch_up
from tingchao.core.errors import BadRecord, TingchaoError
from tingchao.core.filter import Filter
from tingchao.core.platforms import PLATFORMS
from tingchao.core.post import Post
from tingchao.core.receipt import FIELDS, ImportChoices, Preview, Problem, Receipt
from tingchao.ingest.anonymiser import Anonymiser
from tingchao.ingest.columns import parse_column_map
from tingchao.ingest.importer import ImportOptions, read_posts
from tingchao.ingest.platform_signs import platform_named
from tingchao.ingest.preview import preview
from tingchao.ingest.seen import SeenKeys
from tingchao.ingest.sources.pushed import accept_rows
from tingchao.ingest.times import read_time
from tingchao.stream.batching import in_batches


def import_options(
    crawled_at: str | None = None,
    topic: str | None = None,
    column_map: Sequence[str] | None = None,
    conversation: str | None = None,
    date_order: Literal["dmy", "mdy", "ymd"] | None = None,
    encoding: str | None = None,
    platform: str | None = None,
) -> ImportOptions:
    """The options of a command line, checked."""
    choices = ImportChoices(
        columns=parse_column_map(column_map or ()),
        platform=platform,
        crawled_at=crawled_at,
        date_order=date_order,
        topic=topic,
        conversation=conversation,
        encoding=encoding,
    )
    return checked_options(choices)


def checked_options(choices: ImportChoices) -> ImportOptions:
    encoding, crawled_at = choices.encoding, choices.crawled_at
    if unknown := choices.columns.keys() - set(FIELDS):
        raise TingchaoError(f"There is no field {min(unknown)!r}. The fields are {', '.join(FIELDS)}.")
    platform = platform_named(choices.platform.strip()) if choices.platform else None
    if platform and platform not in PLATFORMS:
        raise TingchaoError(
            f"--platform takes one of {', '.join(PLATFORMS)}. For any other, add a column named platform."
        )
    try:
        "".encode(encoding or "utf-8")
        moment = read_time(crawled_at)[0] if crawled_at else None
    except LookupError:
        raise TingchaoError(f"There is no encoding {encoding!r}. Try gb18030, big5 or cp1252.") from None
    except BadRecord:
        raise TingchaoError(f"--crawled-at takes a time like 2026-03-14T02:05, not {crawled_at!r}.") from None
    return ImportOptions(
        crawled_at=moment,
        topic=choices.topic,
        conversation=choices.conversation,
        columns=choices.columns,
        platform=platform,
        date_order=choices.date_order,
        encoding=encoding or None,
    )


def preview_file(path: Path, choices: ImportChoices) -> Preview:
    """The first rows and the guessed mapping. Stores nothing: correct the choices, then import."""
    return preview(path, checked_options(choices))


def import_paths(
    installation: Installation,
    paths: Iterable[Path],
    options: ImportOptions | None = None,
    *,
    report: Callable[[Problem], None] = lambda problem: None,
    progress: Callable[[float], None] = lambda share: None,
) -> Receipt:
    """Returns once every post is stored or, on a cluster, once Kafka has it. Safe to repeat."""
    receipt = Receipt()
    posts = read_posts(
        paths,
        installation.voice_key,
        receipt,
        options,
        report=report,
        progress=progress,
        describe=receipt.describe,
        stored=lambda keys: installation.store.get(keys),  # files that give no post need no store
    )
    batches = in_batches(posts, installation.settings.batch)
    if first := next(batches, None):  # files that give no post need no model
        deliver = _to_log if installation.uses_kafka else _to_store
        for delivered, new in deliver(installation, chain([first], batches)):
            receipt.accepted += new
            receipt.duplicates += delivered - new
    return receipt


def _to_store(installation: Installation, batches: Iterable[list[Post]]) -> Iterator[tuple[int, int]]:
    if not installation.store.span(Filter()):
        catch_up(installation)  # free while nothing is stored, and spares these posts a second look
    # The file is already durable, so the posts need not pass through the log.
    for outcome in installation.step.process_all(batches):
        yield outcome.posts, outcome.new
    installation.finish_claims()
    installation.store.refresh()


def _to_log(installation: Installation, batches: Iterable[list[Post]]) -> Iterator[tuple[int, int]]:
    with closing(SeenKeys()) as seen:
        for batch in batches:
            keys = seen.add(post.key for post in batch)
            new = len(keys) - len(installation.store.get(keys))
            # Copies go too: they may bring newer counts or the full text.
            installation.log.append(batch)
            yield len(batch), new


def accept_posts(installation: Installation, rows: Iterable[object]) -> Receipt:
    """Take in decoded JSON rows, in any layout that `import` knows. Returns once they are durable."""
    return accept_rows(rows, Anonymiser(installation.voice_key), installation.store, installation.log)
