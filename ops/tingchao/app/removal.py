"""Removes posts from the store, and from what may hold a copy: embedded dead letters and taught heads."""

import logging
from collections.abc import Sequence
from datetime import timedelta

from tingchao.app.installation import Installation
from tingchao.app.teaching.examples import forget_copies
from tingchao.core.clock import now
from tingchao.core.filter import Filter
from tingchao.core.runs import delete_run
from tingchao.stream.embedded import SqliteDeadLetters
from tingchao.stream.retention import erase

logger = logging.getLogger(__name__)


def delete_posts(installation: Installation, platform: str, ids: Sequence[str]) -> int:
    where = Filter(ids=tuple(ids), platform=platform)
    if not installation.uses_kafka:
        SqliteDeadLetters(installation.embedded_log).forget_posts(
            f"{where.platform}:{id}" for id in where.ids
        )
    return _erase(installation, where)


def expire_posts(installation: Installation, days: int) -> None:
    """Erase what was posted more than `days` ago. Any number of processes may."""
    oldest = now() - timedelta(days=days)
    if not installation.uses_kafka:
        SqliteDeadLetters(installation.embedded_log).forget_before(oldest)
    if erased := _erase(installation, Filter(until=oldest)):
        logger.info("Removed %d posts older than %d days", erased, days)


def delete_replay(installation: Installation, name: str) -> int:
    """Rows from files stay: it is a copy of the posts that goes, and no writer asked for it."""
    try:
        return delete_run(installation.store, name)
    finally:
        installation.learner.learn_changes()  # always, so that an interrupted deletion can be repeated


def _erase(installation: Installation, where: Filter) -> int:
    forget_copies(installation.store, where)
    erased = erase(installation.store, where)
    installation.learner.learn_changes()  # always, so that an interrupted deletion can be repeated
    if not installation.uses_kafka:
        installation.embedded_log.empty_journal()
    return erased
