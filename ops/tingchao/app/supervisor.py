"""Runs a process's jobs until a signal, or the failure of one, stops them all."""

import logging
import signal
import threading
from functools import partial

from prometheus_client import start_http_server

from tingchao.app.installation import Installation
from tingchao.core.errors import TingchaoError
from tingchao.core.jobs import Job, Supervisor, join_all

logger = logging.getLogger(__name__)


STOP_SECONDS = 30.0


def supervise(installation: Installation, *jobs: Job, serve_metrics: bool = True) -> None:
    """Block until all jobs have returned, and raise the first failure. Call it from the main thread."""
    if serve_metrics and installation.settings.metrics.port:
        _serve_metrics(installation.settings.metrics.host, installation.settings.metrics.port)
    stop = threading.Event()
    supervisor = Supervisor(stop)
    threads: list[threading.Thread] = []
    # Both signals interrupt the main thread, so a second one ends the wait for a slow stop.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        threads += (supervisor.start(partial(job, stop)) for job in jobs)
        while any(thread.is_alive() for thread in threads) and not stop.wait(0.2):
            pass
    except KeyboardInterrupt:
        logger.info("Stopping")
    stop.set()
    have_ended = join_all(threads, STOP_SECONDS)
    supervisor.raise_failure()
    if not have_ended:
        raise TingchaoError(
            f"Work went on for {STOP_SECONDS:.0f} s after the stop. The next start redoes it."
        )


def _serve_metrics(host: str, port: int) -> None:
    try:
        # It answers on every path, so /healthz tells that the process is alive.
        start_http_server(port, host)
    except OSError as error:
        raise TingchaoError(
            f"Cannot serve metrics on {host}:{port}: {error.strerror}. Set another TINGCHAO_METRICS__PORT."
        ) from error
