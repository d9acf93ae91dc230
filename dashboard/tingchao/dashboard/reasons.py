"""Why a row or a file was set aside, in the reader's language.

Reasons arrive as finished English sentences, so each is recognised by its pattern in `reasons.toml`.
"""

import re
import tomllib
from functools import cache
from pathlib import Path

from tingchao.core.measurement import Language


def reason_in(language: Language, reason: str) -> str:
    """One that has no translation stays in English."""
    if language == "zh":
        for pattern, chinese in _patterns():
            if found := pattern.fullmatch(reason):
                return chinese.format(*(reason_in(language, part) for part in found.groups()))
    return reason


@cache
def _patterns() -> list[tuple[re.Pattern[str], str]]:
    translations = tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))
    # Each part ends at the first place that it can, so no name in a file can make matching slow.
    return [
        (re.compile(_pattern(*map(re.escape, english.split("{}"))), re.DOTALL), chinese)
        for english, chinese in translations.items()
    ]


def _pattern(first: str, *rest: str) -> str:
    return (
        first + "".join(f"(?>(.*?){words})" for words in rest[:-1]) + "".join(f"(.*){w}" for w in rest[-1:])
    )
