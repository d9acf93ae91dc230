"""Which jobs each long-lived command runs. A new background job is one more line here."""

from collections.abc import Callable
from functools import partial

from tingchao.app.alerting import alert_until
from tingchao.app.crawling import crawl_until
from tingchao.app.installation import Installation
from tingchao.app.serving import dashboard_until
from tingchao.app.supervisor import Job
from tingchao.stream.batching import CLAIM_LIMITS
from tingchao.stream.embedded import drain
from tingchao.stream.retention import expire_until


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


def analysis_jobs(installation: Installation) -> list[Job]:
    """What a worker does: empty the log into the store, and the store of what has expired."""
    jobs = _kafka_jobs(installation) if installation.uses_kafka else _embedded_jobs(installation)
    if days := installation.settings.retention_days:
        jobs.append(partial(expire_until, installation.store, days))
    return jobs


def _embedded_jobs(installation: Installation) -> list[Job]:
    log = installation.embedded_log
    return [
        partial(drain, log, "live", installation.step.process, installation.settings.batch),
        partial(drain, log, "claims", installation.claim_step, CLAIM_LIMITS),
    ]


def _kafka_jobs(installation: Installation) -> list[Job]:
    from tingchao.app.kafka_work import work_until  # Faust takes half a second to import

    return [partial(work_until, installation)]
