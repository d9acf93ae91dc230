"""Failures that are not bugs. Anything else that is raised stops the process."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class TingchaoError(Exception):
    """A failure that the user can mend. The message names the cause and the remedy."""


class BadRecord(TingchaoError):
    """One record cannot be used: set it aside with this reason, and go on with the rest."""


class Outage(TingchaoError):
    """A server is unreachable or overloaded: try again, and acknowledge nothing meanwhile."""


def explain(error: "ValidationError") -> str:
    """A validation error as one line that names the fields and not their values, which may be secret."""
    return "; ".join(
        ": ".join(
            filter(None, (".".join(map(str, fault["loc"])), fault["msg"].removeprefix("Value error, ")))
        )
        for fault in error.errors(include_input=False)
    )
