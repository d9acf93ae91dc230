"""Where a chart's marks go, in percent of its panel.

Templates draw them as plain SVG, which stretches to any width, takes the theme's colours from the
style sheet, and needs no script in a printed report.
"""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from itertools import count, groupby
from typing import Final, NamedTuple

from tingchao.core.clock import floor_time
from tingchao.core.teaching import Checkpoint
from tingchao.dashboard.language import interval, percent
from tingchao.dashboard.legends import NEUTRAL, Legend, largest_labels
from tingchao.dashboard.queries.scope import DAY, HOUR, MINUTE, Scope
from tingchao.dashboard.queries.timeline import Bucket

FEWEST_FOR_A_SHARE: Final = 5  # with fewer, a single flagged post could draw a spike to 100%

_MOST_SERIES: Final = 10
_UNSCORED: Final = "var(--line)"
_MOST_TICKS: Final = 8
_TICK_STEPS: Final = (
    *(n * MINUTE for n in (1, 2, 5, 10, 15, 30)),
    *(n * HOUR for n in (1, 2, 3, 6, 12)),
    *(n * DAY for n in (1, 2, 4, 7, 14, 30, 60, 120, 365, 1825, 18250)),
)
_BAR_WIDTH: Final = 0.76  # of its bucket


class Series(NamedTuple):
    name: str
    colour: str  # as CSS spells one
    values: Sequence[int]  # one for each of the scope's buckets


class Box(NamedTuple):
    colour: str
    x: float
    width: float
    y: float = 0
    height: float = 100


class Tick(NamedTuple):
    at: float
    label: str


class Bars(NamedTuple):
    boxes: list[Box]
    grid: list[Tick]


class Target(NamedTuple):
    """The area that shows one bucket's figures when the pointer is over it."""

    x: float
    width: float
    start: str
    tip: str  # its time, and a figure for each name in the legend, between bars


class ShareLines(NamedTuple):
    """SVG paths in a box of 100 by 100."""

    share: str
    dots: str
    usual: str
    band: str
    grid: list[Tick]


class LearningCurve(NamedTuple):
    """SVG paths in a box of 100 by 100."""

    accuracy: str
    baseline: str
    grid: list[Tick]


def label_series(legend: Legend, counts: Sequence[dict[str, int]], rest: str = "") -> list[Series]:
    """Of a task with too many labels to tell apart, the rarer ones are drawn as one, named `rest`."""
    shown = largest_labels({label: sum(b[label] for b in counts) for label in legend.swatches}, _MOST_SERIES)
    series = [
        Series(legend.swatches[label].title, legend.swatches[label].colour, [b[label] for b in counts])
        for label in shown
    ]
    others = [sum(bucket.values()) - sum(bucket[label] for label in shown) for bucket in counts]
    return [*series, Series(rest, NEUTRAL, others)] if any(others) or not series else series


def volume_series(bullying: Legend, buckets: Sequence[Bucket], unscored: str) -> list[Series]:
    series = label_series(bullying, [bucket.bullying for bucket in buckets])
    others = [bucket.posts - bucket.abusive.total for bucket in buckets]
    return [*series, Series(unscored, _UNSCORED, others)] if any(others) else series


def targets(scope: Scope, series: Sequence[Series], buckets: Sequence[Bucket] | None) -> Iterator[Target]:
    starts = scope.starts
    slot = 100 / len(starts)
    for place, start in enumerate(starts):
        figures = [interval(start, start + scope.step), *(f"{each.values[place]:,}" for each in series)]
        if buckets:
            share, usual = buckets[place].abusive, buckets[place].usual
            figures += f"{percent(share.value)} ({share.count:,}/{share.total:,})", percent(usual)
        yield Target(round(place * slot, 2), round(slot + 0.01, 2), start.isoformat()[:16], "|".join(figures))


def position(scope: Scope, moment: datetime) -> float:
    return round(min(max((moment - scope.start) / (scope.end - scope.start), 0), 1) * 100, 2)


def time_ticks(scope: Scope) -> list[Tick]:
    length = scope.end - scope.start
    step = next((s for s in _TICK_STEPS if s >= scope.step and length <= _MOST_TICKS * s), _TICK_STEPS[-1])
    times = (floor_time(scope.start, step) + n * step for n in range(_MOST_TICKS + 1))
    return [
        Tick(position(scope, time), _tick_label(time, step))
        for time in times
        if scope.start <= time < scope.end
    ]


def stacked(series: Sequence[Series]) -> Bars:
    """One bar a bucket, with the first series at the bottom."""
    columns = list(zip(*(each.values for each in series), strict=True))
    top = _round_up(max(map(sum, columns)))
    slot = 100 / len(columns)
    width = min(_BAR_WIDTH * slot, 8)
    boxes = []
    for number, column in enumerate(columns):
        x, y = (number + 0.5) * slot - width / 2, 100.0
        for each, value in zip(series, column, strict=True):
            if height := 100 * value / top:
                y -= height
                boxes.append(Box(each.colour, *(round(n, 2) for n in (x, width, y, height))))
    return Bars(boxes, [Tick(100 - 50 * n, _short(top * n // 2)) for n in range(3)])


def split(legend: Legend, counts: dict[str, int], shown: Iterable[str]) -> Iterator[Box]:
    """One whole bar, divided between labels. Those that are not shown leave its end empty."""
    x, whole = 0.0, sum(counts.values())
    for label in shown:
        colour, part = legend.swatches[label].colour, counts[label]
        if part:
            yield Box(colour, round(x, 2), round(100 * part / whole, 2))
            x += 100 * part / whole


def share_lines(buckets: Sequence[Bucket]) -> ShareLines:
    shares = [b.abusive.value if b.abusive.total >= FEWEST_FOR_A_SHARE else None for b in buckets]
    highest = max(share or 0 for share in (*shares, *(bucket.tolerated for bucket in buckets)))
    top = next(top for top in (0.1, 0.2, 0.3, 0.4, 0.6, 0.8, 1.0) if top >= min(1.1 * highest, 1))
    slot = 100 / len(buckets)

    def point(place: float, share: float) -> str:
        return f"{place * slot:.2f} {100 - 100 * min(share / top, 1):.2f}"

    def steps(run: list[tuple[int, float]]) -> str:
        return "L".join(point(place + edge, share) for place, share in run for edge in (0, 1))

    points = [[point(place + 0.5, share) for place, share in run] for run in _runs(shares)]
    return ShareLines(
        share="".join("M" + "L".join(run) for run in points),
        dots="".join(f"M{run[0]}h0" for run in points if len(run) == 1),
        usual="".join(f"M{steps(run)}" for run in _runs([bucket.usual for bucket in buckets])),
        band="".join(
            f"M{point(run[0][0], 0)}L{steps(run)}V100Z"
            for run in _runs([bucket.tolerated for bucket in buckets])
        ),
        grid=[Tick(100 - 50 * n, f"{top * n / 2:.0%}") for n in range(3)],
    )


def learning_curve(history: Sequence[Checkpoint]) -> LearningCurve:
    """From the first checkpoint's number of examples to the last one's."""
    first, reach = history[0].examples, max(history[-1].examples - history[0].examples, 1)

    def path(shares: Iterable[float]) -> str:
        places = (min(max((point.examples - first) / reach, 0), 1) for point in history)
        points = (f"{100 * x:.2f} {100 - 100 * y:.2f}" for x, y in zip(places, shares, strict=True))
        return "M" + "L".join(points)

    return LearningCurve(
        accuracy=path(point.accuracy for point in history),
        baseline=path(point.baseline for point in history),
        grid=[Tick(100 - 50 * n, f"{n / 2:.0%}") for n in range(3)],
    )


def _runs(values: Sequence[float | None]) -> Iterator[list[tuple[int, float]]]:
    """The unbroken stretches of known values, with their places. A line does not bridge a gap."""
    for _, neighbours in groupby(enumerate(values), lambda pair: pair[1] is None):
        if run := [(place, value) for place, value in neighbours if value is not None]:
            yield run


def _round_up(value: int) -> int:
    """The top of an axis whose middle is a round number too."""
    tops: Iterator[int] = (n * 10**power for power in count() for n in (2, 4, 6, 8, 10, 12, 16))
    return next(top for top in tops if top >= value)


def _short(number: int) -> str:
    for unit, suffix in ((10**6, "M"), (10**3, "k")):
        if number >= unit:
            return f"{number / unit:g}{suffix}"
    return str(number)


def _tick_label(time: datetime, step: timedelta) -> str:
    if step >= 60 * DAY:
        return f"{time:%Y-%m}"
    return f"{time:%H:%M}" if time.hour or time.minute else f"{time:%m-%d}"
