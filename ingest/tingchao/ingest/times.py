"""When a post was written, from the spellings of Weibo, crawlers and spreadsheets.

Nothing here reads the machine's clock or time zone, so a file means the same wherever and whenever
it is imported.
"""

import re
import unicodedata
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from typing import Literal, get_args

from tingchao.core.clock import BEIJING, in_beijing
from tingchao.core.errors import BadRecord
from tingchao.core.post import Precision

DateOrder = Literal["ymd", "dmy", "mdy"]

_YEARS = range(2000, 2100)
_LONGEST = 120
_CLOCK_ERROR = timedelta(minutes=15)  # by which two machines may honestly differ
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=BEIJING)

_NUMBER = re.compile(r"\d+(?:[.,]\d+)?(?:e\+\d\d)?")
_AS_EXCEL_SAVES_IT = re.compile(r"(\d{4})/(\d\d?)/(\d\d?) ([01]?\d|2[0-3]):(\d\d)(?::(\d\d))?")  # for speed
_PACKED = re.compile(r"(20\d\d)(\d\d)(\d\d)(?:[t _]?(\d\d)(\d\d)(\d\d)?(z|[+-]\d{4})?)?")
_AGO = re.compile(r"(\d{1,4}|半) ?(秒|分|小时|小時|天)[钟鐘]?前")
_SECONDS_IN = {"秒": 1, "分": 60, "小时": 3600, "小時": 3600, "天": 86_400}
_DAYS_BACK = {"今天": 0, "昨天": 1, "前天": 2}
_CLOCK = re.compile(
    r"(?:(?P<half>凌晨|清晨|早上|早晨|上午|中午|下午|傍晚|晚上|夜里|深夜|半夜) ?|(?<=\d)t|(?<![\d:+]))"
    r"(?P<hour>\d\d?)(?:[:时点時點](?P<minute>\d\d?|半)|[时点時點][整钟]?)"
    r"(?:[:分](?P<second>\d\d?)(?P<fraction>[.,]\d+)?秒?|分)?"
    r" ?(?P<meridiem>[ap]\.?m\.?|[上下]午)?"
    r" ?[(\[]?(?P<utc>z\b|utc?|gmt)? ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_NOISE = re.compile(
    r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?:星期|周)[一二三四五六日天]"
    r"|(?<=\d)(?:st|nd|rd|th)\b|\bat\b|\b(?:cst|hkt|asia/shanghai)\b"
    r"|北京时间|中国标准时间|china standard time|[()\[\]]"
)
# What sites print round a time: "发布于 03-14 02:05 来自 iPhone", "编辑于 昨天 12:30 · IP 属地上海".
_CAPTIONS = re.compile(
    r"^(?:发布|发表|编辑|更新|回答)(?:于|时间):? ?|[ ·]*(?:来自|來自|ip ?属地|转赞人数|发布于).*"
)
_DASHED = re.compile(r"(20\d\d)[-_.](\d\d)[-_.](\d\d)[-_. t](\d\d)[-_.](\d\d)(?:[-_.](\d\d))?()")
_ZONE_NAME = re.compile(
    r"(?<![a-z])(?!sat|oct)(?:[a-z]{2,3}t|[a-z]+ time|[a-z]+/[a-z_]+)\b|[\u4e00-\u9fff]时间"
)
_DATE_PART = re.compile(r"\d+|[^\d\s,./年月日号-]+")


class AmbiguousDate(BadRecord):
    def __init__(self, text: str) -> None:
        super().__init__(
            f"the date {text!r} can be read in more than one order. Pass --date-order dmy, mdy or ymd"
        )


def read_time(
    value: object, crawled_at: datetime | None = None, order: DateOrder | None = None
) -> tuple[datetime, Precision]:
    """The moment at +08:00, and how exactly it is known. Raises `BadRecord`.

    Relative and year-less dates are counted back from `crawled_at`. `order` settles 01/02/2026.
    """
    try:
        moment, precision = _read(value, crawled_at, order)
        moment = in_beijing(moment)
    except (ValueError, OverflowError, OSError):
        raise BadRecord(f"the time{_shown(value)} is not a date. Write it like 2026-03-14 02:05:09") from None
    if moment.year not in _YEARS:
        raise BadRecord(f"the time{_shown(value)} is not between {_YEARS[0]} and {_YEARS[-1]}")
    return moment, precision


def refuse_future(moment: datetime, present: datetime) -> None:
    """Raises `BadRecord`. Such a post would head every list, and no rule would see it in time."""
    if (lead := moment - present) > _CLOCK_ERROR:
        remedy = (
            "If Beijing time was written as UTC, as pandas' to_json does, write times as text with +08:00."
            " Otherwise check this machine's clock"
            if lead <= timedelta(hours=8) + _CLOCK_ERROR
            else "Check its year, the order of day and month, and this machine's clock"
        )
        raise BadRecord(f"the time {moment:%Y-%m-%d %H:%M} (Beijing) is in the future. {remedy}")


def with_clock(day: object, clock: object) -> object:
    """Joins a day and a time of day that have a column each, in a form that `read_time` takes."""
    if clock == 0 or re.fullmatch(r"0\.\d+", str(clock)):  # a spreadsheet's fraction of a day
        clock = timedelta(seconds=min(round(float(str(clock)) * 86_400), 86_399))
    day_text, clock_text = _plain(str(day)), _plain(str(clock))
    day_text = re.sub(r"[ t]0?0:00(?::00)?$", "", day_text)
    if day is None or _CLOCK.search(day_text) or not (found := _CLOCK.search(clock_text)):
        return day or clock
    if found[0].strip() != clock_text and not clock_text.startswith(("1899", "1900")):
        return clock  # it holds the day as well
    if _NUMBER.fullmatch(day_text):  # 20260314, or a spreadsheet's count of days
        with suppress(BadRecord):
            day_text = read_time(day_text.removesuffix(".0"))[0].date().isoformat()
    return f"{day_text} {found[0]}"


def possible_orders(value: object) -> set[DateOrder]:
    """The orders in which a date can be read. Over a whole column, usually only one is left."""
    orders: set[DateOrder] = set(get_args(DateOrder))
    if isinstance(value, str):
        parts = _date_parts(_CLOCK.sub(" ", _plain(value), count=1))
        if len(parts) == 3 and len(parts[0]) <= 2 and all(map(str.isdecimal, parts)):
            return set(_readings(parts)) or orders
    return orders


def _read(value: object, crawled_at: datetime | None, order: DateOrder | None) -> tuple[datetime, Precision]:
    if isinstance(value, str):
        if len(value) >= 16 and value[13] == ":" and value[4] == "-":
            try:
                return datetime.fromisoformat(value), "second" if value[16:17] == ":" else "minute"
            except ValueError:
                pass
        if usual := _AS_EXCEL_SAVES_IT.fullmatch(value):
            year, month, day, hour, minute, second = map(int, usual.groups("0"))
            moment = datetime(year, month, day, hour, minute, second, tzinfo=BEIJING)
            return moment, "second" if usual[6] else "minute"
        return _from_text(_plain(value), crawled_at, order)
    if isinstance(value, datetime):
        return value, "second" if value.second else "minute"  # a workbook does not say which
    if isinstance(value, date):
        return datetime.combine(value, time()), "day"
    if isinstance(value, int | float):
        return _from_text(f"{value:f}".rstrip("0").rstrip("."), crawled_at, order)
    if value is None:
        raise BadRecord("the row has no time")
    raise ValueError


def _plain(text: str) -> str:
    text = " ".join(unicodedata.normalize("NFKC", text[:_LONGEST]).lower().split()).lstrip("'")
    return _CAPTIONS.sub("", text)


def _from_text(text: str, crawled_at: datetime | None, order: DateOrder | None) -> tuple[datetime, Precision]:
    if not text:
        raise BadRecord("the row has no time")
    if packed := _PACKED.fullmatch(text) or _DASHED.fullmatch(text):
        clock = ":".join(filter(None, packed.group(4, 5, 6)))
        text = f"{packed[1]}-{packed[2]}-{packed[3]} {clock}{packed[7] or ''}"
    elif _NUMBER.fullmatch(text):
        return _from_number(text)
    elif text in ("刚刚", "剛剛"):
        return _crawl_time(text, crawled_at), "rough"
    elif ago := _AGO.fullmatch(text):
        seconds = (0.5 if ago[1] == "半" else int(ago[1])) * _SECONDS_IN[ago[2]]
        moment = _crawl_time(text, crawled_at) - timedelta(seconds=seconds)
        return (datetime.combine(moment, time()), "day") if ago[2] == "天" else (moment, "rough")
    found = _CLOCK.search(text)
    if not found:
        return datetime.combine(_day(text, crawled_at, order), time()), "day"
    rest = f"{text[: found.start()]} {text[found.end() :]}"
    if found["sign"]:  # a zone's name in brackets only repeats the offset
        rest = re.sub(r"\(\D*\)", "", rest)
    rest = _NOISE.sub(" ", rest).strip()
    if _ZONE_NAME.search(rest):
        raise BadRecord("the time names its zone, and such names are ambiguous. Write an offset like -08:00")
    moment = datetime.combine(_day(rest, crawled_at, order), time(), _zone(found)) + _since_midnight(found)
    return moment, "second" if found["second"] else "minute" if found["minute"] else "rough"


def _from_number(text: str) -> tuple[datetime, Precision]:
    if "e" in text and len(text.partition("e")[0]) < 11:
        raise BadRecord(f"a spreadsheet has rounded the time to {text.upper()}. Import the original file")
    number = float(text.replace(",", "."))
    if number < 100_000:  # a spreadsheet's count of days
        moment = _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
        return _read(moment.date() if number.is_integer() else moment, None, None)
    while number > 1e11:  # milliseconds or finer
        number /= 1000
    return datetime.fromtimestamp(number, UTC), "second"


def _since_midnight(clock: re.Match[str]) -> timedelta:
    """A whole day or more for 24:00 and for 晚上12:30, which belong to the night that ends their date."""
    hour, second = int(clock["hour"]), int(clock["second"] or 0)
    minute = 30 if clock["minute"] == "半" else int(clock["minute"] or 0)
    if minute > 59 or second > 59 or (hour, minute, second) > (24, 0, 0):
        raise ValueError
    half = clock["half"] or clock["meridiem"] or ""
    if half.startswith(("a", "凌晨", "清晨", "早", "上午")):
        hour -= 12 * (hour == 12)
    elif half.startswith(("晚", "夜", "深夜", "半夜")) and (hour < 5 or hour == 12):
        hour = hour % 12 + 24
    elif half and hour < (11 if half == "中午" else 12):
        hour += 12
    fraction = int((clock["fraction"] or "")[1:7].ljust(6, "0"))
    return timedelta(hours=hour, minutes=minute, seconds=second, microseconds=fraction)


def _zone(clock: re.Match[str]) -> tzinfo:
    if not clock["sign"]:
        return UTC if clock["utc"] else BEIJING
    offset = timedelta(hours=int(clock["hours"]), minutes=int(clock["minutes"] or 0))
    return timezone(-offset if clock["sign"] == "-" else offset)


def _day(text: str, crawled_at: datetime | None, order: DateOrder | None) -> date:
    if text in _DAYS_BACK:
        return _crawl_time(text, crawled_at).date() - timedelta(days=_DAYS_BACK[text])
    parts = _date_parts(text)
    if named := next((part for part in parts if part[:3] in _MONTHS), None):
        parts.remove(named)
        month = str(_MONTHS.index(named[:3]) + 1)
        if parts and len(parts[0]) == 4:
            parts.insert(1, month)
        else:
            parts, order = [month, *parts], "mdy"
    if len(parts) == 2:
        return _latest(int(parts[0]), int(parts[1]), text, crawled_at)
    readings = _readings(parts)
    if "年" in text or len(parts[0]) == 4:
        order = "ymd"
    elif not order and "." in text and len(parts[2]) == 4:
        order = "dmy"  # nobody writes the month first with dots
    days = {day for reading, day in readings.items() if order in (None, reading)}
    if len(days) > 1:
        raise AmbiguousDate(text)
    (day,) = days
    return day


def _date_parts(text: str) -> list[str]:
    return _DATE_PART.findall(_NOISE.sub(" ", text))


def _readings(parts: list[str]) -> dict[DateOrder, date]:
    first, second, third = map(int, parts)
    candidates: dict[DateOrder, tuple[int, int, int]] = {
        "ymd": (first, second, third),
        "dmy": (third, second, first),
        "mdy": (third, first, second),
    }
    readings = {}
    for order, (year, month, day) in candidates.items():
        if len(parts[0 if order == "ymd" else 2]) > 1:
            with suppress(ValueError):
                readings[order] = date(year + 2000 if year < 100 else year, month, day)
    return readings


def _latest(month: int, day: int, text: str, crawled_at: datetime | None) -> date:
    """The last such day up to the crawl."""
    date(2000, month, day)  # in a leap year, so this fails only for a day that never comes
    today = _crawl_time(text, crawled_at).date()
    return date(today.year - ((month, day) > (today.month, today.day)), month, day)


def _crawl_time(text: str, crawled_at: datetime | None) -> datetime:
    if crawled_at is None:
        raise BadRecord(f"the date {text!r} depends on when it was crawled. Pass --crawled-at")
    return in_beijing(crawled_at)


def _shown(value: object) -> str:
    # Reasons are logged, and a cell from the wrong column may hold a name or a uid.
    text = value if isinstance(value, str) else ""
    return f" {text!r}" if re.fullmatch(r"\d{1,4}[-/.:年][\d\s:./+年月日TZ-]{1,30}", text) else ""
