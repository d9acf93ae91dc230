"""What the dashboard shows, row by row."""

from typing import Final, NamedTuple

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


class Row(NamedTuple):
    height: int
    panels: tuple[Panel, ...]  # of equal width


_POSTS = count("Posts")
_BULLYING_SHARE = share("Bullying share of scored posts", "abusive")
_TIMED = "timed: true"  # a post of which only the day is known would show as a spike at midnight
_RAISED = "shadow: false and opened_at: *"
_SPREADING = "verdict: refuted and role: spreads"  # a post that debunks a claim does not spread it
_STANCE_COLORS = {"favor": "#209280", "against": "#cc5642", "none": "#98a2b3"}
_STANCES = [
    Series(top("Target", f"stance.{label}", 20), count(label), color=color)
    for label, color in _STANCE_COLORS.items()
]

ROWS: Final = (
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
    Row(
        13,
        (
            Panel("Ethics", "posts", donut(top("Ethics", "ethics"), _POSTS)),
            Panel("Stance by target", "posts", xy("bar_horizontal_stacked", *_STANCES)),
            Panel("Category", "posts", xy("bar_horizontal", Series(top("Category", "category"), _POSTS))),
        ),
    ),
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
