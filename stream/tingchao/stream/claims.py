"""The slow lane: posts that match the evidence library are referred to it, and checked there."""

from collections.abc import Callable, Sequence

from tingchao.core.claims import Library
from tingchao.core.log import Log
from tingchao.core.post import Post


class Referrer:
    def __init__(self, library: Library, log: Callable[[], Log]) -> None:
        self._library = library
        self._log = log

    def __call__(self, posts: Sequence[Post], run: str) -> None:
        if self._library.edition():
            self._log().append(posts, run, "claims")
