"""Times, ids and counts."""

import string
from datetime import date, datetime, time, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tingchao.core.clock import BEIJING
from tingchao.core.errors import BadRecord
from tingchao.ingest.counts import read_count
from tingchao.ingest.ids import DamagedId, decimal_id, mended_id, read_id
from tingchao.ingest.times import AmbiguousDate, read_time, refuse_future, with_clock

CRAWL = datetime(2026, 1, 6, 0, 3, tzinfo=BEIJING)


def beijing(text):
    return datetime.fromisoformat(text).replace(tzinfo=BEIJING)


@pytest.mark.parametrize(
    "spelling",
    [
        "2026-03-14T14:05:09",
        "2026-03-14t06:05:09z",
        "2026-03-14 11:35:09+05:30",
        "2026-03-14 06:05:09 UTC",
        "2026-03-14 14:05:09 +0800",
        " 2026/3/14  14:05:09 ",
        "2026.03.14 14:05:09",
        "２０２６／３／１４　１４：０５：０９",
        "2026年3月14日 14时05分09秒",
        "2026年3月14日 星期六 下午2:05:09",
        "2026/3/14 下午 02:05:09",
        "3/14/2026 2:05:09 PM",
        "3/14/26 14:05:09",
        "14/03/2026 14:05:09",
        "14-Mar-2026 14:05:09",
        "14-Mar-26 14:05:09",
        "March 14th, 2026 at 2:05:09 p.m.",
        "Sat Mar 14 14:05:09 +0800 2026",
        "Sat Mar 14 14:05:09 CST 2026",
        "Sat, 14 Mar 2026 06:05:09 GMT",
        "Sat Mar 14 2026 14:05:09 GMT+0800 (中国标准时间)",
        "2026-03-14 06:05:09 (UTC)",
        "2026-03-14 06:05:09 [GMT]",
        "2026-03-14 14:05:09 (UTC+8)",
        "2026-03-14 14:05:09（北京时间）",
        "Fri Mar 13 2026 23:05:09 GMT-0700 (Pacific Daylight Time)",
        "2026-03-14 14:05:09 来自 iPhone 15",
        "发布于 2026-03-14 14:05:09 · IP 属地上海",
        "2026-03-14-14-05-09",
        "20260314140509",
        "20260314T060509Z",
        "1773468309",
        1773468309,
        1773468309000.0,
        "1.773468309E+09",
        46095.58690972222,
        "46095,58690972",
    ],
)
def test_spellings_of_one_second(spelling):
    moment, precision = read_time(spelling)
    assert (moment.isoformat(), precision) == ("2026-03-14T14:05:09+08:00", "second")


@pytest.mark.parametrize(
    ("spelling", "moment", "precision"),
    [
        ("2026-03-14 02:15", "2026-03-14 02:15", "minute"),
        ("2026/3/14 12:15 AM", "2026-03-14 00:15", "minute"),
        ("2026/3/14 中午12:15", "2026-03-14 12:15", "minute"),
        ("2026年03月14日 晚上12:30", "2026-03-15 00:30", "minute"),
        ("2026年03月14日 晚上8点半", "2026-03-14 20:30", "minute"),
        ("2026-03-14 24:00:00", "2026-03-15 00:00", "second"),
        ("2026年3月14日 14时", "2026-03-14 14:00", "rough"),
        ("编辑于 昨天 12:30", "2026-01-05 12:30", "minute"),
        ("5分钟前 来自微博网页版", "2026-01-05 23:58", "rough"),
        ("2020-01-05", "2020-01-05", "day"),
        ("01.02.2026", "2026-02-01", "day"),
        ("26年3月4日", "2026-03-04", "day"),
        (20200105, "2020-01-05", "day"),
        (date(2020, 1, 5), "2020-01-05", "day"),
        ("刚刚", "2026-01-06 00:03", "rough"),
        ("30秒前", "2026-01-06 00:02:30", "rough"),
        ("5分钟前", "2026-01-05 23:58", "rough"),
        ("2小时前", "2026-01-05 22:03", "rough"),
        ("3天前", "2026-01-03", "day"),
        ("今天 00:01", "2026-01-06 00:01", "minute"),
        ("昨天12:30", "2026-01-05 12:30", "minute"),
        ("昨天", "2026-01-05", "day"),
        ("01-06", "2026-01-06", "day"),
        ("12-30", "2025-12-30", "day"),
        ("30-Dec", "2025-12-30", "day"),
        ("12-30 08:15", "2025-12-30 08:15", "minute"),
        ("12月30日 08:15", "2025-12-30 08:15", "minute"),
        ("01月02日08:15", "2026-01-02 08:15", "minute"),
    ],
)
def test_less_exact_times(spelling, moment, precision):
    assert read_time(spelling, CRAWL) == (beijing(moment), precision)


@pytest.mark.parametrize("zone", ["PST", "(JST)", "(美东时间)", "America/New_York", "(Pacific Time)"])
def test_a_named_zone_is_never_taken_for_beijing(zone):
    with pytest.raises(BadRecord, match="-08:00"):
        read_time(f"2026-03-14 02:05:09 {zone}")


@pytest.mark.parametrize(
    "day", [date(2026, 3, 14), 20260314, 46095, "46095.0", "2026/3/14 0:00", "2026-03-14 00:00:00", "3月14日"]
)
@pytest.mark.parametrize(
    "clock", [time(14, 5, 9), "14:05:09", "下午2:05:09", "14时05分09秒", 0.58690972, "1899-12-30 14:05:09"]
)
def test_a_day_and_a_time_in_cells_of_their_own(day, clock):
    assert read_time(with_clock(day, clock), beijing("2026-04-01"))[0] == beijing("2026-03-14 14:05:09")


def test_a_time_in_the_future_is_named_with_its_likely_cause():
    refuse_future(CRAWL + timedelta(minutes=5), CRAWL)
    with pytest.raises(BadRecord, match=r"2026-01-06 08:00 .* future.*pandas"):
        refuse_future(beijing("2026-01-06 08:00"), CRAWL)
    with pytest.raises(BadRecord, match=r"2099-12-31 .* future.*year"):
        refuse_future(beijing("2099-12-31"), CRAWL)


def test_yesterday_is_beijings():
    late_in_london = datetime.fromisoformat("2026-01-05T16:03:00+00:00")
    assert read_time("昨天 12:30", late_in_london)[0] == beijing("2026-01-05 12:30")


@pytest.mark.parametrize("spelling", ["刚刚", "5分钟前", "昨天 12:30", "01-02"])
def test_the_import_clock_is_never_used(spelling):
    with pytest.raises(BadRecord, match="--crawled-at"):
        read_time(spelling)


def test_an_ambiguous_date_is_not_guessed():
    with pytest.raises(AmbiguousDate, match="01/02/2026"):
        read_time("01/02/2026 08:00")
    assert read_time("01/02/2026", order="mdy")[0] == beijing("2026-01-02")
    assert read_time("2026/01/02", order="dmy")[0] == beijing("2026-01-02")


@pytest.mark.parametrize(
    "spelling",
    [
        None,
        "",
        "12:30",
        "2026-02-30",
        "2026-03",
        "2026-03-14 25:00",
        "2026-03-14 02:05 PST",
        "1.77347E+12",
        "1970-01-01",
        0,
        2026,
        True,
        [],
        float("nan"),
        10**400,
    ],
    ids=lambda spelling: str(spelling)[:24],
)
def test_what_is_not_a_time(spelling):
    with pytest.raises(BadRecord):
        read_time(spelling, CRAWL)


@pytest.mark.parametrize("cell", ["虚构路人14", "99000000011"])
def test_a_reason_does_not_quote_a_name_or_uid(cell):
    with pytest.raises(BadRecord) as refusal:
        read_time(cell)
    assert cell not in str(refusal.value)


@given(
    st.datetimes(beijing("2001-01-01").replace(tzinfo=None), beijing("2098-01-01").replace(tzinfo=None)),
    st.integers(-48, 56),
    st.sampled_from(
        ["%Y-%m-%dT%H:%M:%S%z", "%a %b %d %H:%M:%S %z %Y", "%Y/%m/%d %I:%M:%S %p %z", "%d.%m.%Y %H:%M:%S%z"]
    ),
)
def test_any_moment_in_any_zone(naive, quarter_hours, pattern):
    moment = naive.replace(microsecond=0, tzinfo=timezone(timedelta(minutes=15 * quarter_hours)))
    assert read_time(moment.strftime(pattern)) == (moment, "second")


@given(st.text("0123456789-/.:+ 年月日TZmar昨天前分", max_size=24) | st.text() | st.floats() | st.integers())
def test_any_cell_is_read_or_refused(cell):
    read_count(cell)
    for reader in (read_id, lambda value: read_time(value, CRAWL), lambda value: mended_id(value, value)):
        try:
            reader(cell)
        except BadRecord as refusal:
            assert str(refusal)


@given(st.integers(3_300_000_000_000_000, 9_999_999_999_999_999))
def test_base62_ids(mid):
    digits = string.digits + string.ascii_lowercase + string.ascii_uppercase
    groups = (mid // 10**14, mid // 10**7 % 10**7, mid % 10**7)
    bid = "".join(digits[group // 62**place % 62] for group in groups for place in (3, 2, 1, 0)).lstrip("0")
    assert decimal_id(bid) == str(mid) or bid.isdigit()


@pytest.mark.parametrize(
    "spelling",
    [
        5900010070003458,
        5900010070003458.0,
        "5900010070003458\t",
        "'5900010070003458",
        '="5900010070003458"',
        "5,900,010,070,003,458",
        "5900010070003458.0",
        "5.900010070003458E+15",
    ],
)
def test_spellings_of_one_id(spelling):
    assert read_id(spelling) == "5900010070003458"


@pytest.mark.parametrize(
    "damaged", ["5.90001E+15", "5,90001E+15", "5.90001007000346e+15", "6E+15", 5.90001e15]
)
def test_a_rounded_id_is_mended_or_refused(damaged):
    assert mended_id(damaged, "X00gf00TM") == "5900010070003458"
    assert mended_id(damaged, "https://weibo.com/9900000001/X00gf00TM?type=x") == "5900010070003458"
    with pytest.raises(DamagedId):
        read_id(mended_id(damaged, "https://example.org/news/X00gf00TM"))


def test_a_zeroed_digit_is_mended_only_from_the_same_post():
    assert mended_id("5900010070003450", "X00gf00TM") == "5900010070003458"
    assert mended_id("5900010490024200", "X00gf00TM") == "5900010490024200"


@pytest.mark.parametrize(
    ("spelling", "count"),
    [
        *[
            (spelling, 12_000)
            for spelling in ("12000", 12000.0, "1.2万", "1,2w", "12k", "１２０００", "1.2E+04")
        ],
        *[(spelling, 12_000) for spelling in ("12,000", "12.000", "12\xa0000", "12,000.00", "12000.0")],
        ("100万+", 1_000_000),
        ("1.5亿", 150_000_000),
        ("2.01万", 20_100),
        *[(spelling, None) for spelling in ("", "赞", "n/a", "-1", float("inf"), True, [1], 10**30)],
    ],
)
def test_counts(spelling, count):
    assert read_count(spelling) == count
