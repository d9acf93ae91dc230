"""Polling the live sources, once or until stopped."""

import logging
import math
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

from tingchao.app.installation import Installation
from tingchao.core.errors import TingchaoError
from tingchao.core.health import source_health
from tingchao.core.jobs import outlast
from tingchao.ingest.sources.crawler import Crawler
from tingchao.ingest.sources.reporting import forget_other_sources
from tingchao.ingest.sources.schedule import keep_crawling
from tingchao.ingest.sources.settings import SourceSettings

logger = logging.getLogger(__name__)

NO_SOURCES = "No source is set up. Add a [[sources]] table to tingchao.toml."


def sources_named(installation: Installation, names: Sequence[str]) -> list[SourceSettings]:
    by_name = {source.name: source for source in installation.settings.sources}
    if unknown := set(names) - by_name.keys():
        known = f"The settings have {', '.join(by_name)}." if by_name else NO_SOURCES
        raise TingchaoError(f"There is no source {min(unknown)!r}. {known}")
    return [source for name, source in by_name.items() if not names or name in names]


def crawl_until(
    installation: Installation, stop: threading.Event, sources: Sequence[SourceSettings] | None = None
) -> None:
    """Poll the sources, all by default, until `stop` is set. With none, it returns at once."""
    sources = installation.settings.sources if sources is None else sources
    if crawlers := outlast(partial(_crawlers, installation, sources, stop), stop):
        logger.info("Crawling %s", ", ".join(source.name for source in sources))
        keep_crawling(crawlers, stop)


def poll_each(
    installation: Installation, sources: Sequence[SourceSettings], stop: threading.Event
) -> list[dict[str, Any]]:
    def poll(crawler: Crawler) -> dict[str, Any]:
        result = crawler.poll(early_seconds=math.inf)
        health = source_health(installation.store.state).get(crawler.settings.name)
        cause = health.trouble.cause if health and health.trouble else None
        return {
            "name": crawler.settings.name,
            "posts": result.posts if result else 0,
            "rejected": result.rejected if result else 0,
            "condition": health.condition if health else "ok",
            "cause": cause or (None if result else "another process is polling it"),
        }

    with ThreadPoolExecutor(len(sources)) as pool:
        return list(pool.map(poll, _crawlers(installation, sources, stop)))


def _crawlers(
    installation: Installation, sources: Sequence[SourceSettings], stop: threading.Event
) -> list[Crawler]:
    state = installation.store.state
    if installation.seeds_store or sources:
        forget_other_sources(state, {source.name for source in installation.settings.sources})
    if not sources:
        return []
    return [Crawler(source, state, installation.log, installation.voice_key, stop) for source in sources]
