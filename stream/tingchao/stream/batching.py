"""When a micro-batch closes: at a token budget, or at a deadline."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, Field

from tingchao.core.post import Post

Item = TypeVar("Item")
Result = TypeVar("Result")

_BATCHES_IN_FLIGHT = 2
_TOKENS_PER_POST = 8  # special tokens, and the fixed cost of storing it
_LONGEST_READING = 2000  # the models read no further


class BatchLimits(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    tokens: int = Field(default=32_768, ge=1, le=4_194_304)
    deadline_seconds: float = Field(default=0.1, ge=0, le=60)


# Checking a claim takes far longer than labelling a post.
CLAIM_LIMITS = BatchLimits(tokens=1024, deadline_seconds=0)


def tokens_of(post: Post) -> int:
    """An estimate that needs no tokenizer: Chinese takes at most one token a character."""
    return min(len(post.text), _LONGEST_READING) + _TOKENS_PER_POST


def in_batches(posts: Iterable[Post], limits: BatchLimits) -> Iterator[list[Post]]:
    """Posts that are all at hand, so that only the token budget closes a batch."""
    return batches_of(posts, limits, tokens_of)


def batches_of(
    items: Iterable[Item], limits: BatchLimits, size: Callable[[Item], int]
) -> Iterator[list[Item]]:
    batch: list[Item] = []
    tokens = 0
    for item in items:
        batch.append(item)
        tokens += size(item)
        if tokens >= limits.tokens:
            yield batch
            batch, tokens = [], 0
    if batch:
        yield batch


def overlapped(process: Callable[[Item], Result], batches: Iterable[Item]) -> Iterator[Result]:
    """Results in order. One batch is read or written while another is scored."""
    with ThreadPoolExecutor(_BATCHES_IN_FLIGHT, "step") as pool:
        pending: deque[Future[Result]] = deque()
        for batch in batches:
            pending.append(pool.submit(process, batch))
            if len(pending) > _BATCHES_IN_FLIGHT:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
