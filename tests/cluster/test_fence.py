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


def test_the_watchdog_barks_only_at_work_that_stands_still_for_no_reason():
    time = 0
    watchdog = Watchdog("live", patience=10, clock=lambda: time)

    def after(seconds, progress, has_work=True, is_busy=False):
        nonlocal time
        time += seconds
        watchdog.check(progress, has_work=has_work, is_busy=is_busy)

    after(1000, progress=0, has_work=False)
    after(9, progress=0)
    after(9, progress=1)
    after(9, progress=1)
    watchdog.excuse()
    after(9, progress=1)
    after(90, progress=1, is_busy=True)
    with pytest.raises(TingchaoError, match="no progress for 101 s"):
        after(2, progress=1, is_busy=True)
    watchdog.excuse()
    with pytest.raises(TingchaoError, match="no progress for 11 s"):
        after(11, progress=1)
