"""How posts divide between the labels of any task, in all and over time."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from tingchao.core.errors import TingchaoError
from tingchao.core.store import Tally
from tingchao.core.tasks import Task, tasks_in_force
from tingchao.dashboard.backend import Backend
from tingchao.dashboard.queries.counts import Share, tallies, total
from tingchao.dashboard.queries.scope import Scope


@dataclass
class LabelBucket:
    start: datetime
    labels: dict[str, int]


@dataclass
class LabelCourse:
    task: str
    total: int  # the posts that have a label of this task
    labels: dict[str, int]
    buckets: list[LabelBucket]


def post_tasks(backend: Backend) -> dict[str, Task]:
    """The tasks in force that give a post one label: all but stance."""
    return {name: task for name, task in tasks_in_force(backend.store.state).items() if not task.takes_target}


def by_label(task: Task, counts: Counter[str]) -> dict[str, int]:
    """Every label of the task, in its fixed order."""
    return {label: counts[label] for label in task.label_names}


def flagged_share(task: Task, tally: Tally) -> Share:
    counts = tally.of(task.name)
    return Share(sum(counts[label] for label in task.flagged), counts.total())


def label_course(backend: Backend, scope: Scope, name: str) -> LabelCourse:
    tasks = post_tasks(backend)
    if (task := tasks.get(name)) is None:
        raise TingchaoError(f"There is no task named {name!r} to chart. There are: {', '.join(tasks)}.")
    overall = by_label(task, total(backend, scope.where).of(name))
    counted = {tally.start: tally.of(name) for tally in tallies(backend, scope.where, every=scope.step)}
    buckets = [LabelBucket(start, by_label(task, counted.get(start, Counter()))) for start in scope.starts]
    return LabelCourse(name, sum(overall.values()), overall, buckets)
