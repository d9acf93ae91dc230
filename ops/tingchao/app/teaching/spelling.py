"""People write one label in several ways: Yes, yes and ＹＥＳ, or 1 and 1.0."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from tingchao.core.text import fold

_WHOLE_NUMBER = re.compile(r"\A(-?\d+)\.0+\Z")


def plain_spelling(name: str) -> str:
    return _WHOLE_NUMBER.sub(r"\1", " ".join(fold(name).split()))


def respell(written: Iterable[str], known: Collection[str]) -> dict[str, str]:
    """The label that each spelling stands for: a known one, or else the commonest spelling like it."""
    counts = Counter(written)
    chosen: dict[str, str] = {}
    for label in (*known, *(label for label, _ in counts.most_common())):
        chosen.setdefault(plain_spelling(label), label)
    return {label: label if label in known else chosen[plain_spelling(label)] for label in counts}
