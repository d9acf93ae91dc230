"""Likes, reposts and comments, as Weibo and spreadsheets spell them."""

import re
import unicodedata
from functools import lru_cache

_UNITS = {"": 1, "千": 10**3, "k": 10**3, "万": 10**4, "萬": 10**4, "w": 10**4, "亿": 10**8, "億": 10**8}
_GROUPED = re.compile(r"(\d{1,3}(?:([,. '’])\d{3})(?:\2\d{3})*)(?:[.,]0{1,2})?\+?")
_SCALED = re.compile(rf"(\d+(?:[.,]\d+)?(?:e\+?\d\d?)?) ?([{''.join(_UNITS)}]?)\+?")
_LABELLED = re.compile(r"(?:点?赞同?|转发|评论|回复) ?[\[(]?([^\[\]()]+)[\])]?")  # as a page shows it: 赞[12]
_LARGEST = 2**31 - 1


def read_count(value: object) -> int | None:
    """`100万+` gives its floor. None where there is no count: that is no reason to lose a post."""
    if isinstance(value, str):
        if value.isdecimal() and len(value) < 10:
            return int(value)
        value = _spelled(value[:40])
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 <= value <= _LARGEST:
        return None
    return round(value)


@lru_cache(maxsize=4096)
def _spelled(text: str) -> float | None:
    text = unicodedata.normalize("NFKC", text).strip().lower()
    if labelled := _LABELLED.fullmatch(text):
        text = labelled[1]
    # Counts are integers, so the dot in "1.234" separates thousands.
    if grouped := _GROUPED.fullmatch(text):
        return int(grouped[1].replace(grouped[2], ""))
    if scaled := _SCALED.fullmatch(text):
        return float(scaled[1].replace(",", ".")) * _UNITS[scaled[2]]
    return None
