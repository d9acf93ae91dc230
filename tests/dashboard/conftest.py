import queue
import threading
from contextlib import ExitStack

import httpx
import pytest

from tests.dashboard.night import MORNING, fill_night
from tingchao.alerts.backtest import StoreBacktester
from tingchao.core.receipt import Receipt
from tingchao.dashboard.backend import Backend
from tingchao.dashboard.server import serve
from tingchao.dashboard.settings import DashboardSettings
from tingchao.dashboard.sharing import SharedAnswers


class RecordingIntake:
    def __init__(self):
        self.files, self.rows = [], []

    def import_file(self, path, topic):
        self.files.append((path, path.read_bytes(), topic))
        return Receipt(accepted=1)

    def accept_posts(self, rows):
        self.rows += rows
        return Receipt(accepted=len(rows))


class Unshared(SharedAnswers):
    """Lets a test read what it has just written."""

    def get(self, question, compute, patience=0):
        return compute()


def backend_of(store, clock=lambda: MORNING, **fields):
    fields = {"intake": RecordingIntake(), "answers": Unshared()} | fields
    return Backend(store, StoreBacktester(store), clock=clock, **fields)


@pytest.fixture
def backend(store):
    """On each store in turn."""
    return backend_of(store)


@pytest.fixture
def empty(sqlite_store):
    return backend_of(sqlite_store)


@pytest.fixture
def night(empty):
    fill_night(empty.store)
    return empty


@pytest.fixture
def connect():
    """Serves a backend on loopback, and gives a client of it."""
    with ExitStack() as stack:

        def connect(backend, **settings):
            stop, address = threading.Event(), queue.SimpleQueue()
            arguments = (backend, DashboardSettings(port=0, **settings), stop, address.put)
            server = threading.Thread(target=serve, args=arguments)
            server.start()
            stack.callback(server.join)
            stack.callback(stop.set)
            return stack.enter_context(httpx.Client(base_url=address.get(timeout=60), timeout=60))

        yield connect
