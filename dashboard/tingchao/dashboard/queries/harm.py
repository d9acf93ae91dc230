"""Which text is blurred on a page and left out of a report: abuse, threats and doxxing."""

from collections.abc import Mapping

from tingchao.core.record import Record
from tingchao.core.tasks import BULLYING, DANGER


def harmful(labels: Mapping[str, str]) -> bool:
    """Takes a post's labels, by task."""
    return any(labels.get(task.name) in task.flagged for task in (BULLYING, DANGER))


def is_harmful(record: Record) -> bool:
    predictions = record.analysis.predictions if record.analysis else {}
    return harmful({task: found.label for task, found in predictions.items()})
