"""Post ids: Weibo's two spellings of one, and what spreadsheets do to them."""

import re
import string
from datetime import date, datetime
from typing import Final

from tingchao.core.clock import BEIJING
from tingchao.core.errors import BadRecord
from tingchao.core.platforms import link_to
from tingchao.core.post import MAX_NAME_LENGTH

SPREADSHEET_DIGITS: Final = 15  # Excel turns any further digit into 0

_WEIBO_EPOCH = 515_483_463
_WEIBO_SEQUENCE_BITS = 22
_BASE62 = {digit: value for value, digit in enumerate(string.digits + string.ascii_letters)}
_BID = re.compile(r"(?!\d+$)[0-9A-Za-z]{8,10}")
_ROW_NUMBER = re.compile(r"\d{1,6}(?:\.0)?")
_SCIENTIFIC = re.compile(r"(\d)(?:[.,](\d+))?[Ee]\+?(\d\d)")
_LINK = re.compile(r"(?:https?://)?(?:\w+\.)?weibo\.c(?:om|n)/\w+/(\w+)(?:[?#].*)?")
# As spreadsheets show a number, or keep one as text: 1,234  1234.0  '1234  ="1234"
_DRESSED_NUMBER = re.compile(r"""(?:'|=")?(\d+|\d{1,3}(?:[,\s]\d{3})+)(?:\.0+)?"?""")


class DamagedId(BadRecord):
    def __init__(self) -> None:
        super().__init__(
            "a spreadsheet has rounded the id. Import the crawler's own file, or load the ids as text"
        )


def read_id(value: object) -> str | None:
    """An id as it is stored, or None for an empty cell. Raises `BadRecord`."""
    if isinstance(value, str) and value.isalnum() and len(value) <= MAX_NAME_LENGTH:
        return value  # as nearly all are
    if isinstance(value, float):
        was_rounded = abs(value) >= 2**53 or (abs(value) >= 10**SPREADSHEET_DIGITS and value % 10**6 == 0)
        if was_rounded or not value.is_integer():
            raise DamagedId
        value = int(value)
    if value is None:
        return None
    if not isinstance(value, str | int) or isinstance(value, bool):
        raise BadRecord("an id must be a string or a whole number")
    text = str(value).strip()
    if len(text) > MAX_NAME_LENGTH or not text.isprintable():
        raise BadRecord(f"an id must be at most {MAX_NAME_LENGTH} printable characters")
    if text.isalnum():
        return text
    if text.startswith("M_") and (decimal := decimal_id(text[2:])) != text[2:]:  # as weibo.cn's pages have it
        return str(decimal)
    if scientific := _SCIENTIFIC.fullmatch(text):
        digits = scientific[1] + (scientific[2] or "")
        if len(digits) != int(scientific[3]) + 1 or int(digits) >= 2**53:
            raise DamagedId
        return digits
    if number := _DRESSED_NUMBER.fullmatch(text):
        return re.sub(r"\D", "", number[1])
    return text or None


def is_row_number(value: object) -> bool:
    """Whether it is too small a number to be any platform's id, so that other tables will have it too."""
    return _ROW_NUMBER.fullmatch(str(value)) is not None


def decimal_id(value: object) -> object:
    """Weibo's decimal id for its base62 one (`bid`, `mblogid`). Anything else is left as it is."""
    if not isinstance(value, str) or not _BID.fullmatch(bid := value.strip()):
        return value
    # Counted from the right, every four characters spell seven digits.
    groups = [_from_base62(bid[max(end - 4, 0) : end]) for end in range(len(bid), 0, -4)]
    if max(groups) >= 10**7:
        return value
    return str(sum(group * 10 ** (7 * place) for place, group in enumerate(groups)))


def mended_id(value: object, spare: object) -> object:
    """The id or, where a spreadsheet has damaged it, the one in `spare`: a base62 id or the post's link."""
    try:
        found = read_id(value)
    except DamagedId:
        found = None
    if (found and not found.endswith("0")) or not isinstance(spare, str):
        return value
    mended = str(decimal_id(link[1] if (link := _LINK.fullmatch(spare)) else spare))
    if not (mended.isascii() and mended.isdigit() and SPREADSHEET_DIGITS < len(mended) < 20):
        return value
    if found is None:
        return mended
    # Rounding may carry into the last digit that is kept.
    lost = len(found) - len(found.rstrip("0"))
    return mended if found.isdecimal() and abs(int(found) - int(mended)) < 10**lost else value


def issued_at(platform: str, post_id: str) -> date | None:
    """The time that an id holds: a Weibo id its second, and a Xiaohongshu id the day of its first draft."""
    if not link_to(platform, post_id):
        return None
    if platform == "weibo":
        return datetime.fromtimestamp((int(post_id) >> _WEIBO_SEQUENCE_BITS) + _WEIBO_EPOCH, BEIJING)
    return datetime.fromtimestamp(int(post_id[:8], 16), BEIJING).date() if platform == "xiaohongshu" else None


def _from_base62(group: str) -> int:
    number = 0
    for digit in group:
        number = number * 62 + _BASE62[digit]
    return number
