"""The seam between the product and where it keeps things."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Literal, NamedTuple, Protocol

from tingchao.core.analysis import Stance
from tingchao.core.filter import Filter
from tingchao.core.post import Post
from tingchao.core.record import LIVE, Record
from tingchao.core.state import State
from tingchao.core.tasks import BULLYING

Grouping = Literal["topic", "conversation", "platform", "target"]
# "uncertain": nearest the line between abusive and not. "random": shuffled the same way each time.
# Both leave out posts that have no analysis.
Order = Literal["newest", "oldest", "likes", "uncertain", "random"]


@dataclass(slots=True)
class Tally:
    """How many posts of one group and time bucket carry each label."""

    group: str | None = None
    start: datetime | None = None
    posts: int = 0
    labels: dict[str, Counter[str]] = field(default_factory=dict)  # by task, for those that a post has
    stance: Counter[str] = field(default_factory=Counter)
    taught_stance: Counter[str] = field(default_factory=Counter)  # the part of `stance` that was taught

    def of(self, task: str) -> Counter[str]:
        """Its total is the denominator of the task's shares: any task may be absent from a post."""
        return self.labels.get(task) or Counter()

    def add(self, other: "Tally") -> None:
        self.posts += other.posts
        self.stance += other.stance
        self.taught_stance += other.taught_stance
        for task, counts in other.labels.items():
            self.labels[task] = self.of(task) + counts

    @property
    def scored(self) -> int:
        """The denominator of the bullying share: bare reposts are counted, and not scored."""
        return self.of(BULLYING.name).total()

    @property
    def abusive(self) -> int:
        return sum(self.of(BULLYING.name)[label] for label in BULLYING.flagged)


class Mark(NamedTuple):
    """The little of a record that rules read, cheap enough to scan by the million."""

    key: str
    at: float  # epoch seconds
    topics: tuple[str, ...]
    conversation: str | None
    voice: str | None
    source: str | None
    labels: Mapping[str, str]  # by task; empty where the post is not scored
    scores: Mapping[str, Mapping[str, float]]  # by task and label; a store decodes them at each use
    stance: tuple[Stance, ...]

    def score(self, task: str, labels: Iterable[str]) -> float:
        """The sum of the scores of some labels. Zero where the post lacks the task."""
        scores = self.scores.get(task, {})
        return sum(scores.get(label, 0.0) for label in labels)


class Span(NamedTuple):
    first: datetime
    last: datetime  # inclusive


class Store(Protocol):
    """Safe to share between threads and processes. Any method may raise `Outage`."""

    @property
    def state(self) -> State: ...

    def upsert(self, records: Sequence[Record], run: str = LIVE) -> int:
        """Merge each record into what its key holds, durably. Returns how many keys were new."""

    def revise(self, records: Sequence[Record], run: str = LIVE) -> list[Record]:
        """Replace the analysis and the matched topics of stored posts, durably. All else stays as stored.

        Give records that were read and then redone. A deleted post stays deleted. A post that has since got
        a fuller text, another topic of its own or a later scoring is left alone, and returned to be redone.
        It does not count in `hours_written`: new labels on an old post are no news.
        """

    def refile(self, posts: Sequence[Post], run: str = LIVE, *, news: bool = True) -> None:
        """Give stored posts the conversation that these copies have, durably. All else stays as stored.

        A deleted post stays deleted. Only `news` counts in `hours_written`.
        """

    def filed_under(self, keys: Sequence[str], run: str = LIVE) -> list[Post]:
        """The other posts whose conversation is that of one of these keys. Sees every finished write."""

    def get(self, keys: Sequence[str], run: str = LIVE) -> dict[str, Record]:
        """The records that exist, by key. Sees every finished write."""

    def refresh(self) -> None:
        """Make every finished write visible to the queries below, which may otherwise lag by a second."""

    def count(self, where: Filter) -> int: ...

    def span(self, where: Filter) -> Span | None:
        """The creation times of the oldest and newest matching posts."""

    def tally(
        self,
        where: Filter,
        *,
        by: Grouping | None = None,
        every: timedelta | None = None,
        top: int | None = None,
    ) -> list[Tally]:
        """Exact counts for each group and bucket that has posts: largest group first, then by time.

        Buckets are those of `floor_time`, in whole minutes; under a day long, they leave out posts
        of which only the day is known. `top` keeps the largest groups. By target, the stance counts
        are filled; otherwise `labels`, which may hold tasks and labels that have since been forgotten.
        """

    def page(
        self, where: Filter, *, order: Order = "newest", limit: int = 50, offset: int = 0
    ) -> list[Record]:
        """Up to the first 10,000 matches."""

    def scan(self, where: Filter) -> Iterator[Record]:
        """Every match, by time and then key, in flat memory."""

    def marks(self, where: Filter) -> Iterator[Mark]:
        """As `scan`, several times faster."""

    def hours_written(self, since: datetime, run: str = LIVE) -> list[datetime]:
        """The hours of event time that hold a post written or changed since a wall-clock time."""

    def delete(self, where: Filter) -> int:
        """Remove the matching posts for good. Returns how many."""

    def close(self) -> None: ...
