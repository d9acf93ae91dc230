from contextlib import closing

import pytest

from tests.cluster.rig import Broker, Rig


@pytest.fixture
def rig(cluster_env, search_store, tmp_path):
    with closing(Rig(cluster_env, search_store, tmp_path)) as rig:
        yield rig


@pytest.fixture
def own_broker(tmp_path):
    broker = Broker(tmp_path / "services")
    yield broker
    broker("down")
