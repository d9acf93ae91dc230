"""Labels that an analyst gave. They are kept apart from posts, so that scoring again cannot erase them."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from tingchao.core.analysis import LABELS, Task
from tingchao.core.clock import Moment, now
from tingchao.core.filter import Filter, Name, RunName
from tingchao.core.record import LIVE
from tingchao.core.state import Shelf, State
from tingchao.core.store import Store

_KEYS_AT_ONCE = 1000


def _label_of(task: Task) -> AfterValidator:
    def check(label: str) -> str:
        if label not in LABELS[task]:
            raise ValueError(f"{label!r} is not one of {', '.join(LABELS[task])}")
        return label

    return AfterValidator(check)


class Review(BaseModel):
    """Holds no text, so a deleted post leaves none behind. A task that was not judged is None."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    platform: Name = "weibo"
    id: Name
    run: RunName = LIVE  # where the post was read
    bullying: Annotated[str, _label_of("bullying")]
    ethics: Annotated[str, _label_of("ethics")] | None = None
    category: Annotated[str, _label_of("category")] | None = None
    stance: dict[Name, Annotated[str, _label_of("stance")]] = {}  # by target
    drawn_from: Filter | None = None  # the posts that it is a random sample of, if it is one
    reviewed_at: Moment = Field(default_factory=now)

    @property
    def key(self) -> str:
        return f"{self.platform}:{self.id}"


def reviews(state: State) -> Shelf[Review]:
    """By post key. A post has one review, whichever runs hold it."""
    return Shelf(state, "reviews", Review)


def training_rows(store: Store) -> Iterator[dict[str, str]]:
    """`{"text", "task", "label"}` for each judgement of a stored post, with `"target"` for a stance."""
    by_run: dict[str, list[Review]] = defaultdict(list)
    for review in reviews(store.state).all().values():
        by_run[review.run].append(review)
    for run, judged in by_run.items():
        for start in range(0, len(judged), _KEYS_AT_ONCE):
            batch = judged[start : start + _KEYS_AT_ONCE]
            keys = [review.key for review in batch]
            records = store.get(keys) | store.get(keys, run)
            for review in batch:
                if record := records.get(review.key):
                    yield from _rows_of(review, record.post.own_text)


def _rows_of(review: Review, text: str) -> Iterator[dict[str, str]]:
    for task in ("bullying", "ethics", "category"):
        if label := getattr(review, task):
            yield {"text": text, "task": task, "label": label}
    for target, label in review.stance.items():
        yield {"text": text, "task": "stance", "target": target, "label": label}
