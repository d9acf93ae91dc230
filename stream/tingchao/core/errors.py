"""Failures that are not bugs. Anything else that is raised stops the process."""


class TingchaoError(Exception):
    """A failure that the user can mend. The message names the cause and the remedy."""


class BadRecord(TingchaoError):
    """One record cannot be used: set it aside with this reason, and go on with the rest."""


class Outage(TingchaoError):
    """A server is unreachable or overloaded: try again, and acknowledge nothing meanwhile."""
