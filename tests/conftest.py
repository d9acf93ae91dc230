import os
import shutil
import subprocess
import sys
import uuid
from contextlib import closing

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

KAFKA = os.environ.get("TINGCHAO_KAFKA__BOOTSTRAP_SERVERS")
SEARCH = os.environ.get("TINGCHAO_ELASTICSEARCH__URL")
# Tests run side by side, and torch's threads crawl when they have to share cores.
os.environ["OMP_NUM_THREADS"] = "1"


def pytest_runtest_setup(item):
    if item.get_closest_marker("cluster") and not (KAFKA and SEARCH):
        pytest.skip('needs Kafka and a search server: eval "$(ops/services up)"')
    if item.get_closest_marker("browser") and not shutil.which("chromium"):
        pytest.skip("needs chromium on the PATH")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("CI") and not hasattr(session.config, "workerinput") and reporter.stats.get("skipped"):
        reporter.write_line("\nIn CI, a skipped test is a failure.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def _without_outer_settings():
    """So that only the tests that ask for the servers use them."""
    for name in [name for name in os.environ if name.startswith("TINGCHAO_")]:
        del os.environ[name]


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty installation, and a working folder with no settings file."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TINGCHAO_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


class Command:
    """The real `tingchao`, in a process of its own."""

    def __init__(self):
        self.started = []

    def __call__(self, *arguments, env=None, input="", check=True):
        done = subprocess.run(
            **self._invocation(arguments, env),
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=300,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert not check or done.returncode == 0, done.stderr
        return done

    def start(self, *arguments, env=None, **options):
        self.started.append(subprocess.Popen(**self._invocation(arguments, env), **options))
        return self.started[-1]

    def _invocation(self, arguments, env):
        return {
            "args": [sys.executable, "-m", "tingchao.cli", *map(str, arguments)],
            # A zone far from Beijing shows any use of the machine's own.
            "env": os.environ | {"TZ": "America/Los_Angeles"} | (env or {}),
        }


@pytest.fixture
def tingchao(home):
    command = Command()
    yield command
    for process in command.started:
        process.kill()
        process.wait()


@pytest.fixture
def sqlite_store(tmp_path):
    from tingchao.store.sqlite import SqliteStore

    with closing(SqliteStore(tmp_path / "store.db")) as store:
        yield store


@pytest.fixture
def prefix():
    """Keeps a test's indices and topics apart from all others."""
    return f"test-{uuid.uuid4().hex[:12]}"


@pytest.fixture
def search_store(prefix):
    from tingchao.store.elastic import ElasticStore
    from tingchao.store.settings import ElasticsearchSettings

    with closing(ElasticStore(ElasticsearchSettings(url=SEARCH, prefix=prefix))) as store:
        store.setup()
        yield store
        store.drop()


@pytest.fixture(params=["sqlite_store", pytest.param("search_store", marks=pytest.mark.cluster)])
def store(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def cluster_env(prefix, search_store):
    """Settings for a cluster of the test's own, whose store is `search_store`."""
    from tingchao.stream.kafka.producer import KafkaLog
    from tingchao.stream.settings import KafkaSettings

    yield {
        "TINGCHAO_KAFKA__BOOTSTRAP_SERVERS": KAFKA,
        "TINGCHAO_KAFKA__PREFIX": prefix,
        "TINGCHAO_KAFKA__PARTITIONS": "2",
        "TINGCHAO_ELASTICSEARCH__URL": SEARCH,
        "TINGCHAO_ELASTICSEARCH__PREFIX": prefix,
    }
    with closing(KafkaLog(KafkaSettings(bootstrap_servers=KAFKA, prefix=prefix))) as log:
        log.drop()
