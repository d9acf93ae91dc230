"""The job that serves the dashboard."""

import gc
import threading
from collections.abc import Callable

from tingchao.app.backend import open_backend
from tingchao.app.installation import Installation
from tingchao.app.rules import seed_rules
from tingchao.dashboard.server import serve


def dashboard_until(
    installation: Installation,
    stop: threading.Event,
    *,
    announce: Callable[[str], None],
    host: str | None = None,
    port: int | None = None,
    demo: bool = False,
) -> None:
    """Serve the pages, /api/v1, /healthz and /metrics. `announce` is given the URL once it answers."""
    chosen = {name: value for name, value in (("host", host), ("port", port)) if value not in (None, "")}
    settings = installation.settings.dashboard.model_copy(update=chosen)
    seed_rules(installation)
    gc.freeze()  # or every full collection walks all the loaded libraries, and holds up a page
    serve(open_backend(installation, demo), settings, stop, announce)
