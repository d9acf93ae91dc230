import queue
import re
import shutil
import threading
from contextlib import ExitStack
from functools import cache

import httpx
import pytest
from playwright.sync_api import sync_playwright

from tests.dashboard.night import MORNING, fill_night
from tingchao.alerts.backtest import StoreBacktester
from tingchao.app.teaching.learner import Learner
from tingchao.app.teaching.settings import LanguageModelSettings
from tingchao.app.teaching.teacher import StoreTeacher
from tingchao.core.receipt import Receipt
from tingchao.dashboard.backend import Backend
from tingchao.dashboard.server import serve
from tingchao.dashboard.settings import DashboardSettings
from tingchao.dashboard.sharing import SharedAnswers
from tingchao.models import load_analyzer


class RecordingIntake:
    def __init__(self):
        self.files, self.rows = [], []

    def import_file(self, path, choices):
        self.files.append((path, path.read_bytes(), choices))
        return Receipt(accepted=1)

    def accept_posts(self, rows):
        self.rows += rows
        return Receipt(accepted=len(rows))


class Unshared(SharedAnswers):
    """Lets a test read what it has just written."""

    def get(self, question, compute, patience=0):
        return compute()


shipped_model = cache(load_analyzer)


def teacher_of(store, **language_model):
    return StoreTeacher(Learner(store, shipped_model), LanguageModelSettings(**language_model))


def backend_of(store, clock=lambda: MORNING, **fields):
    fields = {"intake": RecordingIntake(), "answers": Unshared(), "teacher": teacher_of(store)} | fields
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


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    """Any console error, request to another host, or dialog where the page never `asks`, fails the test."""
    faults, contexts = [], []

    def visit(address, asks=False, **options):
        address = str(address)

        def stay_here(route):
            faults.append(route.request.url)
            route.abort()

        context = browser.new_context(base_url=address, timezone_id="America/Los_Angeles", **options)
        contexts.append(context)
        context.set_default_timeout(90_000)
        context.route(re.compile(f"^(?!{re.escape(address)}/)"), stay_here)
        context.on("console", lambda message: message.type == "error" and faults.append(message.text))
        context.on("weberror", lambda failure: faults.append(failure.error.message))
        if not asks:
            context.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        return context.new_page()

    yield visit
    for context in contexts:
        context.close()
    assert faults == []
