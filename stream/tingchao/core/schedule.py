"""Jobs that repeat by the clock."""

import logging
import threading
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, time
from functools import partial
from typing import Any, NamedTuple

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler

from tingchao.core.clock import BEIJING, now
from tingchao.core.errors import Outage
from tingchao.core.jobs import Supervisor

logger = logging.getLogger(__name__)

# It warns of each turn that falls due while the last still runs, and such turns are meant to be skipped.
logging.getLogger("apscheduler").setLevel(logging.ERROR)


class Recurring(NamedTuple):
    action: Callable[[], object]
    timing: dict[str, Any]  # arguments of APScheduler's `add_job`


def every(seconds: float, action: Callable[[], object]) -> Recurring:
    """At once, and then at this interval."""
    return Recurring(action, {"trigger": "interval", "seconds": seconds, "next_run_time": now()})


def daily(beijing_time: time, action: Callable[[], object]) -> Recurring:
    at = datetime.combine(now(), beijing_time, BEIJING).astimezone(UTC)
    return Recurring(action, {"trigger": "cron", "hour": at.hour, "minute": at.minute, "second": at.second})


def run_schedule(schedule: Sequence[Recurring], stop: threading.Event) -> None:
    """Block until `stop` is set. Each action has a thread of its own, so a slow one delays no other.

    After an `Outage` an action waits for its next turn. Any other failure sets `stop` and is raised.
    """
    supervisor = Supervisor(stop)
    scheduler = BackgroundScheduler(
        executors={"default": ThreadPoolExecutor(len(schedule))},
        job_defaults={"misfire_grace_time": None},  # by default, a turn that is a second late is skipped
        timezone=UTC,
    )
    for action, timing in schedule:
        scheduler.add_job(supervisor.run, args=(partial(_take_turn, action),), **timing)
    scheduler.start()
    stop.wait()
    scheduler.shutdown()
    supervisor.raise_failure()


def _take_turn(action: Callable[[], object]) -> None:
    try:
        action()
    except Outage as outage:
        logger.warning("%s Trying again.", outage)
