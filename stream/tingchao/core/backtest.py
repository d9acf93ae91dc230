"""Questions about what rules would have done, answered from stored scores with no inference."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import NamedTuple, Protocol

from pydantic import BaseModel

from tingchao.core.filter import Filter
from tingchao.core.incident import Incident
from tingchao.core.measurement import Group, Measurement
from tingchao.core.record import LIVE
from tingchao.core.rules import Rule


class Trial(BaseModel):
    """How a set of rules does against the incidents that the analyst marked."""

    incidents: list[Incident]  # those that would have paged, oldest first; not stored
    days: float
    real: int  # incidents marked real in the period
    caught: int
    false_pages: int  # pages that match no real incident
    unmarked: int  # of those, how many match no marked incident at all
    false_pages_a_day: float
    minutes_to_detect: float | None  # the median, from the onset of each one caught


class BandPoint(NamedTuple):
    start: datetime
    usual: float  # the abusive share to expect, from the day before
    tolerated: float  # the spike rule fires once it is sure that the share is above this


class Backtester(Protocol):
    """Every method blocks, and writes nothing."""

    def backtest(self, candidates: Sequence[Sequence[Rule]], where: Filter) -> list[Trial]:
        """One trial for each set of rules, from one reading of the posts."""

    def explain(self, rule: Rule, group: Group, at: datetime, run: str = LIVE) -> Measurement:
        """Why the rule fires or keeps an incident open in that minute or, in `Measurement.unmet`, why not."""

    def band(self, where: Filter, every: timedelta) -> list[BandPoint]:
        """The baseline of `bullying-spike` for the buckets of `floor_time` in each hour that has posts."""
