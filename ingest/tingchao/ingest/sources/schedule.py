"""Keeps every source polled."""

import threading
from collections.abc import Sequence
from functools import partial

from tingchao.core.schedule import Recurring, every, run_schedule
from tingchao.ingest.sources.crawler import Crawler

# Whether a poll is due is in the store, so a look this often also finds a resumed or abandoned source.
_TICK_SECONDS = 5.0


def keep_crawling(crawlers: Sequence[Crawler], stop: threading.Event) -> None:
    """Until `stop` is set, which the crawlers must share. A bug in one sets it, and is raised."""
    run_schedule([_polling(crawler) for crawler in crawlers], stop)


def _polling(crawler: Crawler) -> Recurring:
    seconds = min(crawler.settings.interval_seconds, _TICK_SECONDS)
    return every(seconds, partial(crawler.poll, early_seconds=seconds / 2))
