"""What every `State` promises."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from pydantic import BaseModel

from tingchao.core.state import Shelf


class Count(BaseModel):
    value: int = 0


@pytest.fixture
def state(store):
    return store.state


def test_a_document_is_read_back_at_once_and_to_the_letter(state):
    body = '{"b": 1.50,  "a": "夜\\u0000", "c": [1, "mixed"]}'
    assert state.read("notes", "x") is None
    state.write("notes", {})
    state.write("notes", {"x": body, "名" * 400: "7"})
    state.write("others", {"x": "1"})
    assert state.read("notes", "x").body == body
    assert state.read_all("notes") == {"x": body, "名" * 400: "7"}


def test_a_prefix_is_taken_literally_and_names_come_in_order(state):
    names = ["a", "a%/1", "a*/1", "a/1", "a/10", "a/2", "a/夜", "a/😀", "a/\U0010ffff!", "a0", "A/1"]
    state.write("notes", dict.fromkeys(reversed(names), "0"))
    for prefix in ("", "a/", "a%", "a*", "a_", "A", "a/夜", "b"):
        assert list(state.read_all("notes", prefix)) == sorted(n for n in names if n.startswith(prefix))


def test_swap_needs_the_current_revision(state):
    assert state.swap("notes", "x", "1", None)
    assert not state.swap("notes", "x", "2", None)
    first = state.read("notes", "x").revision
    assert state.swap("notes", "x", "1", first)
    assert not state.swap("notes", "x", "3", first)
    second = state.read("notes", "x").revision
    state.write("notes", {"x": "1"})
    assert not state.swap("notes", "x", "4", second)
    assert state.read("notes", "x").body == "1"


def test_a_revision_does_not_come_back_with_a_removed_document(state):
    state.write("notes", {"x": "1"})
    revision = state.read("notes", "x").revision
    assert state.remove("notes", "x")
    assert not state.remove("notes", "x")
    assert not state.swap("notes", "x", "2", revision)
    assert state.swap("notes", "x", "1", None)
    assert not state.swap("notes", "x", "2", revision)


def test_updates_that_race_are_all_applied(state):
    shelf = Shelf(state, "counts", Count)
    with ThreadPoolExecutor(4) as pool:
        list(
            pool.map(lambda _: shelf.update("n", lambda n: Count(value=(n or Count()).value + 1)), range(24))
        )
    assert shelf.get("n").value == 24


def test_a_large_collection_is_read_and_removed_whole(state):
    bodies = {f"run/{n:05}": str(n) for n in range(10_100)} | {"run/big": f'"{"字" * 2_000_000}"'}
    state.write("notes", bodies | {"kept": "0"})
    state.write("others", {"run/1": "0"})
    assert state.read_all("notes", "run/") == bodies
    assert state.remove_all("notes", "run/") == len(bodies)
    assert state.read_all("notes") == {"kept": "0"}
    assert state.read_all("others") == {"run/1": "0"}
