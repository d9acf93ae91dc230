"""Takes a source's listings in turn, so that neither a rate limit nor a broken one starves the others."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from tingchao.core.errors import Outage
from tingchao.core.source import Page, Throttled

Listing = Callable[[], Iterator[Page]]

_NEXT = "next listing"
_FAILURES_BORNE = 3  # after this many, the service is taken to be down


def in_turn(listings: Mapping[str, Listing], cursors: Mapping[str, Any]) -> Iterator[Page]:
    """Each listing once, starting with the one at which the last poll was cut off."""
    names = list(listings)
    start = names.index(cursors[_NEXT]) if cursors.get(_NEXT) in names else 0
    names = names[start:] + names[:start]
    failures: list[tuple[str, Outage]] = []
    for name, following in zip(names, [*names[1:], None], strict=False):
        try:
            yield from listings[name]()
        except Throttled:
            raise
        except Outage as outage:
            failures.append((name, outage))
        yield Page(cursors={_NEXT: following})
        if len(failures) == min(len(names), _FAILURES_BORNE):
            raise failures[-1][1]
    for name, failure in failures:
        yield Page(missed=f"{name}: {failure}")
