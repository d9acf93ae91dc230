"""Chinese and English: sentences, the names of labels, numbers and times.

Templates are written in English. Each file in `translations/` maps English sentences to Chinese ones
and, under `[names.<kind>]`, gives both names of things such as labels.
"""

import tomllib
from collections.abc import Iterator
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from string import Formatter
from typing import Any

from tingchao.core.clock import in_beijing
from tingchao.core.measurement import Language as Code


class _Counting(Formatter):
    """Groups digits, and reads `{n:post|posts}` as a number with the right noun."""

    def format_field(self, value: Any, format_spec: str) -> str:
        one, counted, many = format_spec.partition("|")
        if counted:
            return f"{value:,} {one if value == 1 else many}"
        return format(value, format_spec or ("," if isinstance(value, int) else ""))


class Language:
    def __init__(self, code: Code) -> None:
        self.code = code
        self._sentences: dict[str, str] = {}
        self._names: dict[tuple[str, str], str] = {}
        for translation in _translations():
            for kind, names in translation.pop("names", {}).items():
                self._names |= {(kind, key): pair[code == "zh"] for key, pair in names.items()}
            if code == "zh":
                self._sentences |= translation

    def translate(self, text: str) -> str:
        return self._sentences.get(text, text)

    def say(self, sentence: str, **values: object) -> str:
        return _Counting().format(self.translate(sentence), **values)

    def name(self, kind: str, key: str) -> str:
        return self._names[kind, key]

    def platform(self, key: str) -> str:
        """A file may name any platform."""
        return self._names.get(("platform", key), key)

    def duration(self, length: timedelta) -> str:
        minutes = max(round(length / timedelta(minutes=1)), 1)
        if minutes < 120 and minutes != 60:
            return self.say("{n} min", n=minutes)
        if minutes < 2880 and minutes != 1440:
            return self.say("{n} h", n=round(minutes / 60))
        return self.say("{n:day|days}", n=round(minutes / 1440))


@cache
def language(code: Code) -> Language:
    return Language(code)


def percent(share: float | None) -> str:
    """A share above zero is never shown as 0%."""
    if share is None:
        return "–"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}".replace(".0%", "%")


def moment(time: datetime | str) -> str:
    """To the minute, in Beijing time."""
    return f"{in_beijing(datetime.fromisoformat(time) if isinstance(time, str) else time):%Y-%m-%d %H:%M}"


def interval(since: datetime, until: datetime) -> str:
    """Whole days are given as dates, the last one included. A date is not repeated."""
    first, last = moment(since), moment(until)
    if first.endswith("00:00") and last.endswith("00:00") and since < until:
        return " – ".join(dict.fromkeys((first[:10], moment(until - timedelta(days=1))[:10])))
    return first if first == last else f"{first} – {last.removeprefix(first[:11])}"


def _translations() -> Iterator[dict[str, Any]]:
    for path in sorted((Path(__file__).parent / "translations").glob("*.toml")):
        yield tomllib.loads(path.read_text("utf-8"))
