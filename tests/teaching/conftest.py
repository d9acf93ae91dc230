import pytest

from tests.teaching.classroom import Classroom
from tingchao.models import load_analyzer


@pytest.fixture(scope="session")
def model():
    return load_analyzer(backend="onnx")


@pytest.fixture
def classroom(store, model):
    """On each store in turn."""
    return Classroom(store, model)


@pytest.fixture
def local(sqlite_store, model):
    return Classroom(sqlite_store, model)
