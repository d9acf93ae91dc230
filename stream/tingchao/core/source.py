"""The seam between the product and wherever live posts come from."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from tingchao.core.errors import Outage, TingchaoError
from tingchao.core.post import Post


@dataclass(slots=True)
class Page:
    """Some posts, and where to resume once they are safe in the log."""

    posts: Sequence[Post] = ()
    cursors: Mapping[str, object] = field(default_factory=dict)  # JSON values or models; None removes one
    missed: str | None = None  # why some posts could not be fetched: the source is then capped


class Source(Protocol):
    def poll(self, cursors: Mapping[str, Any]) -> Iterator[Page]:
        """What is new since the stored cursors. Each page is durable before the next is asked for.

        Raise `Outage` or `Throttled` to be tried again later, and `Refused` to stop. Their messages are
        stored and shown, so they hold no secret and name nobody.
        """


class Throttled(Outage):
    """The service, or the source's own rate limit, asks for a pause."""

    def __init__(self, cause: str, retry_seconds: float | None = None) -> None:
        super().__init__(cause)
        self.retry_seconds = retry_seconds


class Refused(TingchaoError):
    """An expired login, a block or a captcha. No further request is made until the operator has acted."""
