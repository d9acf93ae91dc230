"""What the dashboard, the API and the report work with."""

import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tingchao.alerts.backtest import StoreBacktester
from tingchao.app.importing import accept_posts, checked_options, import_paths, preview_file
from tingchao.app.installation import Installation
from tingchao.core.errors import TingchaoError
from tingchao.core.filter import Filter
from tingchao.core.receipt import ImportChoices, Preview, Receipt
from tingchao.core.runs import require_run
from tingchao.dashboard.backend import Backend


def open_backend(installation: Installation, demo: bool = False) -> Backend:
    store = installation.store
    return Backend(store, StoreBacktester(store), _Intake(installation), demo, teacher=installation.teacher)


def backend_with_posts(installation: Installation, where: Filter) -> Backend:
    require_run(installation.store.state, where.run)
    installation.store.refresh()
    if not installation.store.span(where):
        raise TingchaoError("No stored post matches. Check the filters, or see `tingchao status`.")
    return open_backend(installation)


class _Intake:
    def __init__(self, installation: Installation) -> None:
        self._installation = installation
        self._importing = threading.Lock()  # two imports would only share the cores, and double the memory

    def import_file(self, path: Path, choices: ImportChoices) -> Receipt:
        with self._importing:
            return import_paths(self._installation, [path], checked_options(choices))

    def preview_file(self, path: Path, choices: ImportChoices) -> Preview:
        return preview_file(path, choices)

    def accept_posts(self, rows: Sequence[Any]) -> Receipt:
        return accept_posts(self._installation, rows)
