"""Runs long-lived jobs side by side until a signal, or the failure of one, stops them all."""

import logging
import queue
import signal
import threading
import time
from collections.abc import Callable

from prometheus_client import start_http_server

from tingchao.app.installation import Installation
from tingchao.core.errors import TingchaoError

logger = logging.getLogger(__name__)

Job = Callable[[threading.Event], object]  # returns soon after the event is set

STOP_SECONDS = 30.0


def supervise(installation: Installation, *jobs: Job, serve_metrics: bool = True) -> None:
    """Block until all jobs have returned, and raise the first failure. Call it from the main thread."""
    if serve_metrics and installation.settings.metrics.port:
        _serve_metrics(installation.settings.metrics.host, installation.settings.metrics.port)
    stop = threading.Event()
    failures: queue.SimpleQueue[BaseException] = queue.SimpleQueue()

    def guarded(job: Job) -> None:
        try:
            job(stop)
        except BaseException as failure:
            failures.put(failure)
            stop.set()

    threads = [threading.Thread(target=guarded, args=(job,), daemon=True) for job in jobs]
    # Both signals interrupt the main thread, so a second one ends the wait for a slow stop.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        for thread in threads:
            thread.start()
        while any(thread.is_alive() for thread in threads) and not stop.wait(0.2):
            pass
    except KeyboardInterrupt:
        logger.info("Stopping")
    stop.set()
    deadline = time.monotonic() + STOP_SECONDS
    for thread in filter(threading.Thread.is_alive, threads):
        thread.join(deadline - time.monotonic())
    if not failures.empty():
        raise failures.get()
    if any(thread.is_alive() for thread in threads):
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
