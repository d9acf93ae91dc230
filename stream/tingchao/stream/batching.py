"""When a micro-batch closes: at a token budget, or at a deadline."""

from collections.abc import Iterable, Iterator

from pydantic import BaseModel, ConfigDict, Field

from tingchao.core.post import Post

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
    batch: list[Post] = []
    tokens = 0
    for post in posts:
        batch.append(post)
        tokens += tokens_of(post)
        if tokens >= limits.tokens:
            yield batch
            batch, tokens = [], 0
    if batch:
        yield batch
