"""Fact checking: the evidence library, `check`, and the wiring of the claims lane."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import typer

if TYPE_CHECKING:
    from tingchao.cli.wiring import Installation
    from tingchao.core.post import Post

commands = typer.Typer()


def referrer(installation: "Installation") -> "Callable[[Sequence[Post], str], None]":
    """Appends the posts that match the library to the claims lane."""
    from tingchao.core.claims import Library
    from tingchao.stream.claims import Referrer

    return Referrer(Library(installation.store.state), lambda: installation.log)


def claim_step(installation: "Installation") -> "Callable[[Sequence[Post], str], None]":
    """Checks a batch from the claims lane, and stores the verdicts."""

    def process(posts: "Sequence[Post]", run: str) -> None:
        raise NotImplementedError("nothing can add evidence yet, so nothing reaches this lane")

    return process
