import pytest
from hypothesis import given
from hypothesis import strategies as st

from tingchao.core.errors import TingchaoError
from tingchao.stream.kafka.positions import Position
from tingchao.stream.kafka.watchdog import Watchdog


@given(start=st.integers(0, 5), order=st.permutations(range(12)))
def test_the_fence_stands_at_the_first_record_that_is_not_stored(start, order):
    position = Position("posts", 0, start)
    unstored = set(range(start, start + 13))
    for step in order:
        position.mark_stored(start + step)
        unstored.remove(start + step)
        assert position.stored == min(unstored)


def test_a_repeat_is_passed_over_and_a_gap_is_refused():
    position = Position("posts", 0, start=5)
    assert [position.admit(offset) for offset in (4, 5, 6, 5, 7)] == [False, True, True, False, True]
    with pytest.raises(TingchaoError, match="from offset 8 to 9"):
        position.admit(9)


def test_the_first_record_must_be_the_committed_one():
    with pytest.raises(TingchaoError, match="from offset 0 to 100"):
        Position("posts", 0, start=0).admit(100)


class Watched:
    def __init__(self):
        self.time = 0
        self.watchdog = Watchdog("live", patience=10, clock=lambda: self.time)

    def at(self, time, progress, has_work=True, busy_since=None):
        self.time = time
        self.watchdog.check(progress, has_work=has_work, busy_since=busy_since)


def test_the_watchdog_barks_only_at_work_that_stands_still_for_no_reason():
    lane = Watched()
    lane.at(1000, progress=0, has_work=False)
    lane.at(1009, progress=0)
    lane.at(1018, progress=1)
    lane.at(1027, progress=1)
    lane.watchdog.excuse()
    lane.at(1036, progress=1)
    with pytest.raises(TingchaoError, match="stuck for 11 s"):
        lane.at(1038, progress=1)


def test_the_watchdog_barks_at_a_batch_that_hangs_while_others_pass_it():
    lane = Watched()
    lane.at(99, progress=1, busy_since=0)
    with pytest.raises(TingchaoError, match="stuck for 101 s"):
        lane.at(101, progress=2, busy_since=0)
