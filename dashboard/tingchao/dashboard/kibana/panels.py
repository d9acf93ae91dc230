"""What the dashboard shows, row by row."""

from collections.abc import Iterable
from typing import Final, NamedTuple

from tingchao.core.filter import spell_label
from tingchao.core.tasks import BUILT_IN, BULLYING, STANCE, Task
from tingchao.core.teaching import digest
from tingchao.dashboard.kibana.lens import (
    Chart,
    Series,
    count,
    donut,
    figure,
    over_time,
    share,
    table,
    top,
    xy,
)

# The only indices that Kibana is pointed at, each with its time field.
VIEWS: Final = {"posts": "created_at", "incidents": "started_at", "verdicts": "created_at"}


class Panel(NamedTuple):
    title: str
    view: str
    content: Chart | tuple[str, ...]  # a chart, or the columns of a list of documents
    query: str = ""
    id: str = ""  # where the title is a user's, and so cannot serve as one


class Row(NamedTuple):
    height: int
    panels: tuple[Panel, ...]  # of equal width


_POSTS = count("Posts")
_BULLYING_SHARE = share("Bullying share of scored posts", "abusive")
_TIMED = "timed: true"  # a post of which only the day is known would show as a spike at midnight
_RAISED = "shadow: false and opened_at: *"
_SPREADING = "verdict: refuted and role: spreads"  # a post that debunks a claim does not spread it
_PANELS_A_ROW = 3
_MOST_SLICES = 6

_TOTALS: Final = (
    Row(
        6,
        (
            Panel("Posts", "posts", figure(_POSTS)),
            Panel("Bullying", "posts", figure(_BULLYING_SHARE)),
            Panel("Gender bullying", "posts", figure(_POSTS), "bullying: gender"),
            Panel("Incidents", "incidents", figure(count("Incidents")), _RAISED),
        ),
    ),
    Row(
        12,
        (
            Panel(
                "Volume", "posts", xy("bar_stacked", Series(over_time(), _POSTS, top("Kind", "kind"))), _TIMED
            ),
            Panel("Bullying share", "posts", xy("line", Series(over_time(), _BULLYING_SHARE)), _TIMED),
        ),
    ),
)
_DETAILS: Final = (
    Row(
        13,
        (
            Panel("Top topics", "posts", xy("bar_horizontal", Series(top("Topic", "topics"), _POSTS))),
            Panel(
                "Conversations with most bullying",
                "posts",
                table(top("Conversation", "conversation"), metric=_POSTS),
                "abusive: 1",
            ),
        ),
    ),
    Row(
        12,
        (
            Panel(
                "Incidents by rule",
                "incidents",
                xy("bar_stacked", Series(over_time("started_at"), count("Incidents"), top("Rule", "rule"))),
                _RAISED,
            ),
            Panel("Latest incidents", "incidents", ("status", "rule", "group", "flagged", "posts"), _RAISED),
        ),
    ),
    Row(
        12,
        (
            Panel(
                "Spread of refuted claims",
                "verdicts",
                xy("bar_stacked", Series(over_time(), _POSTS, top("Subject", "subject_title", 5))),
                _SPREADING,
            ),
            Panel(
                "Claims",
                "verdicts",
                table(
                    top("Subject", "subject_title"),
                    top("Verdict", "verdict"),
                    top("Role", "role"),
                    metric=_POSTS,
                ),
            ),
        ),
    ),
    Row(20, (Panel("Latest posts", "posts", ("text", "topics", "bullying", "ethics", "likes", "link")),)),
)


def rows(tasks: Iterable[Task]) -> list[Row]:
    """Bullying is among the totals. Every other task has a panel of its own."""
    panels = [_panel_of(task) for task in tasks if task != BULLYING]
    # It needs no descriptions, so it also shows what is taught after the dashboard was installed.
    panels.append(
        Panel("Your own labels", "posts", xy("bar_horizontal", Series(top("Label", "labels", 20), _POSTS)))
    )
    starts = range(0, len(panels), _PANELS_A_ROW)
    return [*_TOTALS, *(Row(13, tuple(panels[at : at + _PANELS_A_ROW])) for at in starts), *_DETAILS]


def _panel_of(task: Task) -> Panel:
    if task == STANCE:
        sides = (
            Series(
                top("Target", f"taught_stance.{label.name}", 20), count(label.title.en), color=label.colour
            )
            for label in task.labels
        )
        return Panel("Stance by taught target", "posts", xy("bar_horizontal_stacked", *sides))
    title, size = task.title.en, len(task.labels)
    if task.name in BUILT_IN:
        labels = top(title, task.name, size)
    else:
        labels = top(title, "labels", size, [spell_label(task.name, label) for label in task.label_names])
    chart = donut(labels, _POSTS) if size <= _MOST_SLICES else xy("bar_horizontal", Series(labels, _POSTS))
    return Panel(title, "posts", chart, id=f"task-{digest(task.name)}")
