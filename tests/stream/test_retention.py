from datetime import timedelta

from tests.factories import make_record
from tingchao.app.installation import Installation
from tingchao.app.removal import expire_posts
from tingchao.app.settings import Settings
from tingchao.core.clock import now
from tingchao.core.filter import Filter
from tingchao.core.runs import Run, runs
from tingchao.stream.retention import erase


def ids(store, run="live"):
    store.refresh()
    return sorted(record.post.id for record in store.scan(Filter(run=run)))


def test_a_deleted_post_leaves_live_data_and_every_replay(store):
    runs(store.state).put("trial", Run(name="trial", started_at=now()))
    for run in ("live", "trial"):
        store.upsert([make_record(1), make_record(2)], run)
    assert erase(store, Filter(ids=("1",), platform="weibo")) == 2
    assert ids(store) == ids(store, "trial") == ["2"]


def test_only_posts_older_than_the_retention_expire(store, tmp_path):
    store.upsert([make_record(days, created_at=now() - timedelta(days=days)) for days in (0, 29, 31)])
    with Installation(Settings(home=tmp_path)) as installation:
        installation.store = store
        expire_posts(installation, 30)
    assert ids(store) == ["0", "29"]
