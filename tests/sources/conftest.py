from datetime import timedelta

import pytest
from pydantic import TypeAdapter

from tests.factories import NOON
from tests.sources import servers
from tingchao.core.errors import Outage
from tingchao.core.health import source_health
from tingchao.ingest.sources.crawler import Crawler
from tingchao.ingest.sources.settings import SourceSettings


class Time:
    """A clock, and a stop event whose waits move that clock."""

    def __init__(self):
        self.moment = NOON
        self.is_stopping = False

    def __call__(self):
        return self.moment

    def wait(self, seconds):
        self.moment += timedelta(seconds=seconds)
        return self.is_stopping

    def is_set(self):
        return self.is_stopping


class ListLog:
    def __init__(self):
        self.posts = []
        self.appends_left = 10**9

    def append(self, posts):
        if self.appends_left == 0:
            raise Outage("the log is away")
        self.appends_left -= 1
        self.posts.extend(posts)


class Rig:
    """Each poll is made by a new crawler, as after a restart: only the store and the log last."""

    def __init__(self, state, time):
        self.state = state
        self.time = time
        self.log = ListLog()
        self.settings = {"name": "news"}

    def configure(self, **settings):
        self.settings |= settings

    def crawler(self):
        settings = TypeAdapter(SourceSettings).validate_python(self.settings)
        return Crawler(settings, self.state, self.log, b"a key for voices", self.time, self.time)

    def poll(self, after=1000):
        self.time.wait(after)
        return self.crawler().poll()

    def ids(self):
        """With any repeats."""
        return sorted(post.id for post in self.log.posts)

    def post(self, post_id):
        return next(post for post in self.log.posts if post.id == post_id)

    @property
    def health(self):
        return source_health(self.state).get(self.settings["name"]).as_of(self.time())

    def is_(self, condition, cause=""):
        trouble = self.health.trouble
        assert self.health.condition == condition, trouble
        return trouble is None or cause in trouble.cause


@pytest.fixture
def time():
    return Time()


@pytest.fixture
def rig(sqlite_store, time, tmp_path, caplog):
    caplog.set_level("DEBUG", "tingchao")
    rig = Rig(sqlite_store.state, time)
    yield rig
    # Whatever a test did, it must have left no secret and nobody's name behind.
    logged = [record.getMessage() for record in caplog.get_records("call")]
    stored = b"".join(path.read_bytes() for path in tmp_path.glob("store.db*")).decode(errors="ignore")
    assert [word for word in servers.PRIVATE if word in f"{rig.log.posts}{logged}{stored}"] == []


@pytest.fixture
def site(rig, time):
    with servers.WeiboSite(time) as server:
        rig.configure(kind="weibo", url=server.url, cookie=servers.COOKIE, keywords=["夜市"])
        yield server
