"""The checks of `tingchao doctor`. Each tries the real thing, and none stops the others."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from tingchao.app.installation import Installation
from tingchao.app.settings import settings_file
from tingchao.core.analysis import Passage
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter
from tingchao.store.elastic import ElasticStore
from tingchao.store.sqlite import SqliteStore
from tingchao.stream.kafka.topics import CHANNELS, LANES

Status = Literal["ok", "warn", "fail"]
Remarks = Iterator[tuple[Status, str]]

_LOW_DISK_BYTES = 10**9


class Diagnosis(NamedTuple):
    status: Status
    check: str
    detail: str


def examine() -> list[Diagnosis]:
    try:
        installation = Installation()
    except (TingchaoError, OSError) as error:
        return [Diagnosis("fail", "settings", str(error))]
    checks: dict[str, Callable[[Installation], Remarks]] = {
        "settings": _settings,
        "home": _home,
        "model": _model,
        "store": _store,
        "log": _kafka if installation.uses_kafka else _embedded_log,
    }
    diagnoses: list[Diagnosis] = []
    with installation:
        for name, check in checks.items():
            try:
                diagnoses.extend(Diagnosis(status, name, detail) for status, detail in check(installation))
            except (TingchaoError, OSError) as error:
                diagnoses.append(Diagnosis("fail", name, str(error)))
            except Exception as error:  # damage can raise anything, and its message may quote a post
                detail = f"It fails with {type(error).__name__}. If its files are damaged, restore a backup."
                diagnoses.append(Diagnosis("fail", name, detail))
    return diagnoses


def _settings(installation: Installation) -> Remarks:
    settings = installation.settings
    yield "ok", str(settings_file() or "no settings file: defaults and TINGCHAO_* variables")
    if installation.uses_kafka and not settings.elasticsearch.url:
        yield "warn", "Kafka with a SQLite store: every worker must use this same home folder."
    if settings.kibana.url and not settings.elasticsearch.url:
        yield "warn", "Kibana cannot show a SQLite store. Set TINGCHAO_ELASTICSEARCH__URL."


def _home(installation: Installation) -> Remarks:
    tempfile.TemporaryFile(dir=installation.home).close()
    free = shutil.disk_usage(installation.home).free
    yield "warn" if free < _LOW_DISK_BYTES else "ok", f"{installation.home}, {free / 10**9:.1f} GB free"


def _model(installation: Installation) -> Remarks:
    (analysis,) = installation.model.analyze([Passage("今天天气不错", ("天气",))])
    yield "ok", f"{analysis.model} loads and answers"


def _store(installation: Installation) -> Remarks:
    if isinstance(store := installation.store, ElasticStore):
        yield "ok", store.describe()
    elif isinstance(store, SqliteStore):
        store.verify()
        yield "ok", f"SQLite, {store.count(Filter()):,} live posts"


def _embedded_log(installation: Installation) -> Remarks:
    installation.embedded_log.verify()
    yield "ok", f"SQLite, {installation.log.backlog():,} live posts wait"
    yield from _dead_letters(installation)


def _kafka(installation: Installation) -> Remarks:
    log = installation.kafka_log
    partitions = log.topics.partitions()
    yield "ok", f"Kafka at {log.settings.bootstrap_servers}, {log.topics.brokers()} broker(s)"
    if missing := [log.topics.name(channel) for channel in CHANNELS if channel not in partitions]:
        raise TingchaoError(f"Kafka has no topic {missing[0]}. Run `tingchao setup`.")
    for lane in LANES:
        workers = log.topics.workers(lane)
        state = (
            f"{lane}: {partitions[lane]} partition(s), {workers} worker(s), {log.backlog(lane):,} posts wait"
        )
        if not workers:
            yield "warn", f"{state}. Start `tingchao worker`."
        elif workers > partitions[lane]:
            yield "warn", f"{state}. Some workers are idle: raise kafka.partitions and run `tingchao setup`."
        else:
            yield "ok", state
    yield from _dead_letters(installation)


def _dead_letters(installation: Installation) -> Remarks:
    if count := installation.dead_letters.count():
        yield "warn", f"{count:,} dead letter(s). See `tingchao dead-letters list`."
