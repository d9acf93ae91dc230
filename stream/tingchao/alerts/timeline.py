"""The recent past of every group, held so that any window is counted by bisection."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Final, NamedTuple

from tingchao.core.clock import BEIJING
from tingchao.core.measurement import Group
from tingchao.core.store import Mark

# Inside the engine, times are epoch seconds.
MINUTE: Final = 60
HOUR: Final = 3600

# A post, the groups that it counts in, and whether it is flagged there.
Sighting = tuple[Mark, Iterable[Group], bool]


def moment(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, BEIJING)


class Counts(NamedTuple):
    posts: int
    flagged: int


@dataclass(slots=True)
class Series:
    """One group's posts in time order. Of those that are not flagged, only the time is kept."""

    times: list[float] = field(default_factory=list)
    flagged_times: list[float] = field(default_factory=list)
    flagged: list[Mark] = field(default_factory=list)

    def counts(self, since: float, until: float) -> Counts:
        return Counts(
            bisect_left(self.times, until) - bisect_left(self.times, since),
            bisect_left(self.flagged_times, until) - bisect_left(self.flagged_times, since),
        )

    def flagged_in(self, since: float, until: float) -> list[Mark]:
        return self.flagged[_between(self.flagged_times, since, until)]

    def splice(self, since: float, until: float, fresh: "Series") -> None:
        self.times[_between(self.times, since, until)] = fresh.times
        stale = _between(self.flagged_times, since, until)
        self.flagged_times[stale] = fresh.flagged_times
        self.flagged[stale] = fresh.flagged


_NO_POSTS: Final = Series()


class Timeline:
    def __init__(self) -> None:
        self.groups: dict[Group, Series] = {}

    def __getitem__(self, group: Group) -> Series:
        return self.groups.get(group, _NO_POSTS)

    def replace(self, since: float, until: float, sightings: Iterable[Sighting] = ()) -> None:
        """Make these, which are in time order, all that happened in [since, until)."""
        fresh: dict[Group, Series] = defaultdict(Series)
        for mark, groups, is_flagged in sightings:
            for group in groups:
                series = fresh[group]
                series.times.append(mark.at)
                if is_flagged:
                    series.flagged_times.append(mark.at)
                    series.flagged.append(mark)
        emptied = []
        for group, series in self.groups.items():
            if group in fresh or (series.times[-1] >= since and series.times[0] < until):
                series.splice(since, until, fresh.pop(group, _NO_POSTS))
                if not series.times:
                    emptied.append(group)
        for group in emptied:
            del self.groups[group]
        self.groups.update(fresh)


def _between(times: list[float], since: float, until: float) -> slice:
    return slice(bisect_left(times, since), bisect_left(times, until))
