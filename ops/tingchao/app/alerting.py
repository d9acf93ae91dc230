"""The job that evaluates the rules and sends their alerts."""

import threading

from tingchao.alerts.service import AlertService
from tingchao.app.installation import Installation
from tingchao.app.rules import seed_rules


def local_dashboard_url(installation: Installation, port: int | None = None) -> str:
    """What messages link to unless `alerts.dashboard_url` is set."""
    return f"http://127.0.0.1:{port or installation.settings.dashboard.port}"


def alert_until(installation: Installation, stop: threading.Event, *, port: int | None = None) -> None:
    """`port` is the dashboard's, where it differs from the settings: messages link to it."""
    seed_rules(installation)
    url = local_dashboard_url(installation, port)
    AlertService(installation.store, installation.settings.alerts, url).run(stop)
