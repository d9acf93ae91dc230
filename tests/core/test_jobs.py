import threading

import pytest

from tingchao.core.errors import Outage
from tingchao.core.jobs import Supervisor, join_all, outlast
from tingchao.core.schedule import every, run_schedule


def unreachable():
    raise Outage("The store is away.")


def test_the_first_failure_stops_every_task_and_is_raised():
    supervisor = Supervisor(threading.Event())
    tasks = (lambda: supervisor.stop.wait() and {}["later"], lambda: 1 / 0)
    assert join_all([supervisor.start(task) for task in tasks], 60)
    with pytest.raises(ZeroDivisionError):
        supervisor.raise_failure()


def test_a_stop_during_an_outage_is_no_failure():
    supervisor = Supervisor(threading.Event())
    supervisor.run(lambda: outlast(unreachable, supervisor.stop, on_retry=supervisor.stop.set))
    assert supervisor.failure is None


def test_a_schedule_outlives_an_outage_and_ends_at_a_bug():
    turns = iter([unreachable, lambda: 1 / 0])
    with pytest.raises(ZeroDivisionError):
        run_schedule([every(0.01, lambda: next(turns)())], threading.Event())
