"""The readings of a text that storing, matching and scoring must agree on."""

import re
import unicodedata
from functools import cache

import opencc

MASKED_HANDLE = "@用户"

_CHAIN = re.compile(r"[/／]{2}\s?[@＠]")
_REPLY_PREFIX = re.compile(r"^\s*回[复復覆]\s?[@＠][^\s:：]{1,40}\s?[:：]")
# What Weibo's apps fill in when a reposter writes nothing.
_NO_COMMENT = frozenset({"转发微博", "轉發微博", "转发", "轉發", "快转微博", "repost", "repost weibo"})
_INVISIBLE = re.compile("[\u00ad\u200b-\u200f\u202a-\u202e\u2060-\u2064\ufe0f\ufeff]")


def own_words(text: str) -> str:
    """What the author wrote, without the `//@` chain that they quote. Empty for a bare repost."""
    words = _REPLY_PREFIX.sub("", _CHAIN.split(text, maxsplit=1)[0]).strip()
    return "" if words.rstrip("。.").lower() in _NO_COMMENT else words


def fold(text: str) -> str:
    """The plain form of a text: simplified, half-width, lower case, without invisible characters."""
    return _INVISIBLE.sub("", unicodedata.normalize("NFKC", text)).lower().translate(_simplified())


@cache
def _simplified() -> dict[int, int]:
    # By character, not by phrase: many times faster, and a keyword folds alike alone and in a sentence.
    characters = [chr(code) for code in range(0x3400, 0xA000)]
    converted = opencc.OpenCC("t2s").convert("\n".join(characters)).split("\n")
    table = {ord(old): ord(new) for old, new in zip(characters, converted, strict=True) if old != new}
    return {old: table.get(new, new) for old, new in table.items()}
