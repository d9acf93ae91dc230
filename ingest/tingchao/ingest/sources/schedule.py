"""Keeps every source polled, each on a thread of its own, so that a slow one delays no other."""

import logging
import queue
import threading
from collections.abc import Sequence
from datetime import UTC, datetime

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from tingchao.core.errors import Outage
from tingchao.ingest.sources.crawler import Crawler

logger = logging.getLogger(__name__)

# Whether a poll is due is in the store, so a look this often also finds a resumed or abandoned source.
_TICK_SECONDS = 5.0

# It warns of each tick that falls during a poll, and such ticks are meant to be skipped.
logging.getLogger("apscheduler").setLevel(logging.ERROR)


def keep_crawling(crawlers: Sequence[Crawler], stop: threading.Event) -> None:
    """Until `stop` is set, which the crawlers must share. A bug in one sets it, and is raised."""
    bugs: queue.SimpleQueue[Exception] = queue.SimpleQueue()

    def tick(crawler: Crawler, seconds: float) -> None:
        try:
            crawler.poll(early_seconds=seconds / 2)
        except Outage as outage:
            logger.warning("%s waits for the store. %s", crawler.settings.name, outage)
        except Exception as bug:
            bugs.put(bug)
            stop.set()

    scheduler = BackgroundScheduler(
        executors={"default": ThreadPoolExecutor(len(crawlers))},
        job_defaults={"misfire_grace_time": None},  # by default, a tick one second late is dropped
        timezone=UTC,
    )
    for crawler in crawlers:
        seconds = min(crawler.settings.interval_seconds, _TICK_SECONDS)
        scheduler.add_job(
            tick, "interval", (crawler, seconds), seconds=seconds, next_run_time=datetime.now(UTC)
        )
    scheduler.start()
    stop.wait()
    scheduler.shutdown()
    if not bugs.empty():
        raise bugs.get()
