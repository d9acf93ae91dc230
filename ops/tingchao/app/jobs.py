"""Which jobs each long-lived command runs.

A job is a function that is given the stop event. One that repeats is `partial(run_schedule, [every(…)])`.
Add it to `analysis_jobs`, and `run`, `worker` and `demo` all run it.
"""

from collections.abc import Callable
from functools import partial

from tingchao.app.alerting import alert_until
from tingchao.app.crawling import crawl_until
from tingchao.app.installation import Installation
from tingchao.app.removal import expire_posts
from tingchao.app.rescoring import rescore_until
from tingchao.app.serving import dashboard_until
from tingchao.core.jobs import Job
from tingchao.core.schedule import every, run_schedule
from tingchao.stream.batching import CLAIM_LIMITS
from tingchao.stream.embedded import drain

_SWEEP_SECONDS = 3600


def all_jobs(installation: Installation, announce: Callable[[str], None], port: int | None) -> list[Job]:
    """Everything, for one process. `port` is the dashboard's, and `announce` is given its URL."""
    return [partial(crawl_until, installation), *monitoring_jobs(installation, announce, port)]


def monitoring_jobs(
    installation: Installation, announce: Callable[[str], None], port: int | None, *, demo: bool = False
) -> list[Job]:
    """All that happens to a post once it is in the log."""
    return [
        *analysis_jobs(installation),
        partial(alert_until, installation, port=port),
        partial(dashboard_until, installation, announce=announce, port=port, demo=demo),
    ]


def dashboard_jobs(
    installation: Installation, announce: Callable[[str], None], host: str | None, port: int | None
) -> list[Job]:
    """Without Kafka there may be no worker, and what is edited on the pages must still reach stored posts."""
    serving = partial(dashboard_until, installation, announce=announce, host=host, port=port)
    return [serving] if installation.uses_kafka else [serving, partial(rescore_until, installation)]


def analysis_jobs(installation: Installation) -> list[Job]:
    """What a worker does: empty the log into the store, keep stored posts up to date, and expire them."""
    jobs = _kafka_jobs(installation) if installation.uses_kafka else _embedded_jobs(installation)
    jobs.append(partial(rescore_until, installation))
    if days := installation.settings.retention_days:
        jobs.append(partial(run_schedule, [every(_SWEEP_SECONDS, partial(expire_posts, installation, days))]))
    return jobs


def _embedded_jobs(installation: Installation) -> list[Job]:
    share = installation.settings.kafka.dead_letter_share
    drain_lane = partial(drain, installation.embedded_log, dead_letter_share=share)
    return [
        partial(drain_lane, "live", installation.step.process, installation.settings.batch),
        partial(drain_lane, "claims", installation.claim_step, CLAIM_LIMITS),
    ]


def _kafka_jobs(installation: Installation) -> list[Job]:
    from tingchao.app.kafka_work import work_until  # Faust takes half a second to import

    return [partial(work_until, installation)]
