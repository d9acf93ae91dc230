"""The reader of tables by itself: shapes, sheets, encodings and JSON documents."""

import io
import json
from datetime import datetime
from pathlib import Path, PurePath

import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from tingchao.ingest.tables import BadFile, Row, scan_table

COLUMNS = ("id", "created_at", "text")


def scanned(content, name="a.csv", **options):
    content = content if isinstance(content, bytes) else content.encode()
    return list(scan_table(io.BytesIO(content), PurePath(name), COLUMNS, **options))


@pytest.mark.parametrize("title", ["", "四月汇总\n\n"])
def test_a_table_with_no_header_has_its_columns_by_position(title):
    rows = scanned(f"{title}0,2026-04-02 08:48,人很多\n1,不详,改坐公交\n0,2026-04-02 08:48,人很多\n")
    assert [row.fields["3"] for row in rows] == ["人很多", "改坐公交", "人很多"]
    assert rows[0].header.by_position


@pytest.mark.parametrize("top", ["号,何时,留言", ",何时,留言", "周报\n导出于,2026-04-03\n号,何时,留言"])
def test_a_header_of_unknown_names_is_found_by_its_shape(top):
    (row,) = scanned(f"{top}\n0,2026-04-02 08:48,人很多\n")
    assert (row.fields["留言"], row.header.by_position) == ("人很多", False)


def texts_of(rows):
    return [row.fields["text"] if isinstance(row, Row) else row.line for row in rows]


@pytest.mark.parametrize("encoding", ["gbk", "utf-8", "big5"])
@pytest.mark.parametrize("at", [0, 250, 499])
@pytest.mark.parametrize("damage", [lambda line: line[:-1], lambda line: line + b"\xff"])
def test_a_damaged_character_costs_only_its_row(encoding, at, damage):
    texts = [f"第{number}個人說攤位費要漲十倍" for number in range(500)]
    lines = [f"1,2026-03-14,{text}".encode(encoding) for text in texts]
    lines[at], texts[at] = damage(lines[at]), at + 2
    assert texts_of(scanned(b"\n".join([b"id,created_at,text", *lines]))) == texts


def test_a_row_in_another_encoding_is_set_aside_and_not_garbled():
    table = "id,text\na,夜市真热闹大家来\n".encode("gbk") + "b,支持搬迁\n".encode()
    assert texts_of(scanned(table)) == ["夜市真热闹大家来", 3]


def test_two_stray_quotes_do_not_join_the_rows_between_them():
    texts = ['"开头有引号', "正常", '屏幕是27"']
    table = "id\tcreated_at\ttext\n" + "".join(f"a\t2026-03-14 02:06\t{text}\n" for text in texts)
    assert texts_of(scanned(table)) == texts


def test_an_old_workbook():
    (row,) = scanned((Path(__file__).parent / "tables/old_workbook.xls").read_bytes(), "a.xls")
    assert (row.sheet, row.line, row.fields["text"]) == ("s", 2, "轮渡公告")


def test_a_web_page_saved_as_a_workbook():
    page = (
        "<html><table><tr><th colspan=3>周报<tr><td>id<td>created_at<td>text"
        "<tr><td>a<td rowspan=2>2026-03-14<td>夜市<br>a&lt;b<tr><td>b<td><b>搬迁</b></table>"
    )
    assert [row.cells for row in scanned(page.encode("gbk"), "a.xls")] == [
        ["a", "2026-03-14", "夜市\na<b"],
        ["b", "2026-03-14", "搬迁"],
    ]
    with pytest.raises(BadFile, match="Save it as xlsx"):
        scanned('<?xml version="1.0"?><Workbook><Table><Row/></Table></Workbook>', "a.xls")


def book_of(fill):
    saved = io.BytesIO()
    with xlsxwriter.Workbook(saved, {"default_date_format": "yyyy/m/d h:mm"}) as book:
        sheet = book.add_worksheet("帖子")
        sheet.write_row("B3", COLUMNS)
        fill(book, sheet)
    return saved.getvalue()


def test_sheets_that_are_left_out_are_named():
    def fill(book, sheet):
        sheet.write_row("B4", ["a", "2026-03-14", "夜市"])
        book.add_worksheet("说明").write_column("A1", ["数据来自三月", "请勿外传"])
        hidden = book.add_worksheet("草稿")
        hidden.write_column("A1", ["text", "别读"])
        hidden.hide()

    heard = {}
    assert texts_of(scanned(book_of(fill), left_out=heard.__setitem__)) == ["夜市"]
    assert list(heard) == ["说明", "草稿"] and "hidden" in heard["草稿"]


def test_a_cell_that_is_merged_downwards_belongs_to_each_of_its_rows():
    def fill(book, sheet):
        sheet.merge_range("C4:C6", "2026-03-14")
        sheet.write_column("D4", ["一", "二", None, "三"])

    assert [(row.line, row.fields["created_at"], row.fields["text"]) for row in scanned(book_of(fill))] == [
        (4, "2026-03-14", "一"),
        (5, "2026-03-14", "二"),
        (7, "", "三"),
    ]


def test_a_formula_gives_its_value_or_else_its_text():
    def fill(book, sheet):
        for line, (formula, value) in enumerate([('="夜"&"市"', "夜市"), ("=_=", "#NAME?"), ("=。=", 0)], 4):
            sheet.write_formula(f"D{line}", formula, value=value)

    assert texts_of(scanned(book_of(fill))) == ["夜市", "=_=", "=。="]


def test_midnight_among_times_of_day_is_a_time():
    moments = [datetime.fromisoformat(f"2026-03-14 {hour:02}:00") for hour in range(3)]
    rows = scanned(book_of(lambda book, sheet: sheet.write_column("C4", moments)))
    assert [row.fields["created_at"] for row in rows] == moments


def test_a_small_workbook_cannot_ask_for_all_the_memory():
    with pytest.raises(BadFile, match="too many cells"):
        scanned(book_of(lambda book, sheet: sheet.write("XFD1048576", "远")))


@pytest.mark.parametrize(
    "document",
    [
        {"RECORDS": [{"id": "a", "text": "一"}, {"id": "b", "text": "二"}]},
        {"tags": ["x"], "posts": [{"text": "一"}], "replies": [{"id": "b", "text": "二"}]},
    ],
)
def test_records_are_found_under_any_key(document):
    assert texts_of(scanned(json.dumps(document), "a.json")) == ["一", "二"]


def test_a_garbled_record_in_a_document_costs_only_itself():
    document = b'{"RECORDS": [\n{"id": "a", "text": "\xff"},\n{"id": "b", "text": "raw\ttab"}]}'
    assert texts_of(scanned(document, "a.json")) == [2, "raw tab"]


def test_a_record_is_not_taken_for_a_wrapper_of_its_own_lists():
    record = {"pics": [{"url": "a"}], "id": "a", "text": "一", "replies": [{"id": "b", "text": "二"}]}
    assert [row.fields for row in scanned(json.dumps(record, indent=1), "a.json")] == [record]


def test_what_python_writes_beyond_json():
    document = json.dumps([{"text": 'a\ud83d一😀\\ud83d": NaN,', "likes": float("nan"), "id": 10**20 + 1}])
    (row,) = scanned(document, "a.json")
    assert row.fields == {"text": 'a一😀\\ud83d": NaN,', "likes": None, "id": 10**20 + 1}


values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text('{}[]"\\,:\n😀字u'),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("a{"), inner, max_size=3),
    max_leaves=6,
)


@given(st.lists(values, max_size=4), st.sampled_from([None, 2]), st.booleans())
def test_any_record_survives_a_document(texts, indent, escaped):
    document = json.dumps([{"text": text} for text in texts], indent=indent, ensure_ascii=escaped)
    assert texts_of(scanned(document, "a.json")) == texts
