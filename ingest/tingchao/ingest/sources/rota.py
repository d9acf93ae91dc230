"""Takes a source's listings in turn, so that a rate limit does not always starve the same ones."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

from tingchao.core.source import Page

_NEXT = "next listing"


def in_turn(
    listings: Mapping[str, Callable[[], Iterator[Page]]], cursors: Mapping[str, Any]
) -> Iterator[Page]:
    """Each listing once, starting with the one at which the last poll was cut off."""
    names = list(listings)
    start = names.index(cursors[_NEXT]) if cursors.get(_NEXT) in names else 0
    names = names[start:] + names[:start]
    for name, following in zip(names, [*names[1:], None], strict=False):
        yield from listings[name]()
        yield Page(cursors={_NEXT: following})
