import csv
import gzip
import io
import json
import tracemalloc
import zipfile
from datetime import date, datetime, time
from itertools import count
from pathlib import PurePath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ingest.reading import faults, json_lines, native, read, saved, workbook
from tingchao.core.errors import TingchaoError
from tingchao.core.receipt import Receipt
from tingchao.ingest.columns import parse_column_map
from tingchao.ingest.importer import read_posts
from tingchao.ingest.tables import BadFile, read_table, scan_table

HEADER = "id,created_at,text\n"
TABLE = (
    f'{HEADER}1,2026-03-14 02:05:09,"摊主说""先试"", 再看\n明晚去"\n2,2026-03-14 02:06:00,老人走不了那么远\n'
)
RECORDS = [native("1", '摊主说"先试", 再看\n明晚去'), native("2", "老人走不了那么远", "2026-03-14 02:06:00")]


def scanned(content, name="a.csv", columns=("id", "text")):
    return list(scan_table(io.BytesIO(content), PurePath(name), columns))


def gist(posts):
    return [native(post.id, post.text, f"{post.created_at:%Y-%m-%d %H:%M:%S}") for post in posts]


SAVINGS = {
    **{f"{name}.csv": TABLE.encode(name) for name in ("utf-8-sig", "gbk", "utf-16", "utf-32")},
    "crlf.csv": TABLE.replace("\n", "\r\n"),
    "cr.CSV": TABLE.replace("\n", "\r"),
    "semicolons.csv": "sep=;\n" + TABLE.replace(",", ";").replace("; ", ", "),
    "bars.txt": TABLE.replace(",", "|").replace("| ", ", "),
    "spaced.csv": TABLE.replace(",", ", ").replace(",  ", ", "),
    "titled.csv": f"舆情周报,,\n时间,2026-03-15\n,,\n{TABLE}\n  \n,,\n",
    "words.csv": TABLE.replace(HEADER, "ＩＤ,Created At,TEXT,\n"),
    "chinese.csv": TABLE.replace(HEADER, "微博ID,发布时间,微博内容\n"),
    "lines.jsonl": f"\ufeff\n{json_lines(*RECORDS)} \n".replace("\n", "\r\n"),
    "gbk.jsonl": "\n".join(json.dumps(record, ensure_ascii=False) for record in RECORDS).encode("gbk"),
    "lines.json": json_lines(*RECORDS),
    "commas.jsonl": json_lines(*RECORDS).replace("}\n", "},\n"),
    "upper.jsonl": json_lines(*({key.upper(): value for key, value in row.items()} for row in RECORDS)),
    "nan.jsonl": json_lines(*(record | {"likes": float("nan")} for record in RECORDS)),
    "no-suffix": json_lines(*RECORDS),
    "list.jsonl": json.dumps(RECORDS),
    "list-by-line.json": json.dumps(RECORDS).replace("}, ", "},\n"),
    "pretty.jsonl": "\n".join(json.dumps(record, indent=2) for record in RECORDS),
    "wrapped.json": json.dumps({"ok": 1, "data": {"list": RECORDS, "total": 2}}, indent=1),
}


@pytest.mark.parametrize("name", SAVINGS)
def test_however_a_file_is_saved_it_gives_the_same_posts(name, tmp_path):
    posts, receipt = read(saved(tmp_path / name, SAVINGS[name]))
    assert (gist(posts), receipt) == (RECORDS, Receipt())


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("你好", "gbk"),
        ("真好??????!!!!????", "gbk"),
        ("這個說法沒有出處，聽說攤位費要漲十倍", "big5"),
        ("😂!!～" * 40, "utf-8"),
    ],
)
@pytest.mark.parametrize("rows", [1, 8_000])
def test_encodings(text, encoding, rows, tmp_path):
    table = HEADER + f"1,2026-03-14,{text}\n" * rows
    posts, receipt = read(saved(tmp_path / "a.csv", table.encode(encoding)))
    assert ({post.text for post in posts}, len(posts), receipt.rejected) == ({text}, rows, 0)


def test_any_other_encoding_can_be_named(tmp_path):
    path = saved(tmp_path / "a.csv", f"{HEADER}1,2026-03-14,café\n".encode("cp1252"))
    assert "--encoding" in read(path)[1].problems[0].reason
    assert read(path, encoding="cp1252")[0][0].text == "café"


cells = st.text(
    st.characters(exclude_categories=["Cs", "Cc"], exclude_characters="\ufeff") | st.sampled_from('",;\t\n')
)


@given(
    st.lists(cells, max_size=5), st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
)
def test_any_text_survives_a_table(texts, separator, quoting):
    table = io.StringIO()
    csv.writer(table, delimiter=separator, quoting=quoting).writerows([("id", "text"), *enumerate(texts)])
    assert [row.fields["text"] for row in scanned(table.getvalue().encode())] == [
        text.strip() for text in texts
    ]


@given(
    st.binary(max_size=40) | st.text('{}[]",:\n1a ', max_size=30).map(str.encode),
    st.sampled_from([b"", b"id,text\n", b"\x1f\x8b", b"PK\x03\x04", b'{"data":']),
    st.sampled_from(["a.csv", "a.json", "a.jsonl"]),
)
def test_any_bytes_are_read_or_refused(content, start, name):
    try:
        scanned(start + content, name)
    except BadFile as refusal:
        assert str(refusal)


def test_a_bad_csv_row_costs_only_itself(tmp_path):
    rows = [
        '"没有结尾',
        "好",
        '"也,好"',
        "多了,一格",
        "\udcff",
        '"引号"之后',
        "字" * 1_000_001,
        '"又没有结尾',
        "最后",
    ]
    table = (
        HEADER + "".join(f"{n},2026-03-14,{text}\n" for n, text in enumerate(rows, start=2)) + "11,2026-03-14"
    )
    posts, receipt = read(saved(tmp_path / "a.csv", table.encode(errors="surrogateescape")))
    assert [post.text for post in posts] == ["好", "也,好", "引号之后", "最后"]
    causes = {2: "quote", 5: "more cells", 6: "not text", 8: "1,000,000", 9: "quote", 11: "no text"}
    assert [line for line, _ in faults(receipt)] == list(causes)
    assert all(causes[line] in reason for line, reason in faults(receipt))


def test_a_bad_json_line_costs_only_itself(tmp_path):
    causes = {
        "x" * 1_000_001: "1,000,000",
        '{"id": "2", "text": "断': "not valid JSON",
        "[1, 2]": "not a JSON object",
        "[" * 100_000: "nested",
        json.dumps(dict.fromkeys(range(1_001))): "1,000 fields",
        '{"id": "2", "text": "\udcff"}': "not text",
        '{"id": "2", "created_at": "2026-03-14"}': "no field for text",
        '{"id": "3", "created_at": "2026-03-14"}': "no field for text",
    }
    content = "".join(f"{line}\n{json_lines(native())}" for line in causes)
    posts, receipt = read(saved(tmp_path / "a.jsonl", content.encode(errors="surrogateescape")))
    assert len(posts) == receipt.rejected == len(causes)
    for number, cause, (line, reason) in zip(count(1, 2), causes.values(), faults(receipt), strict=False):
        assert line == number and cause in reason


def test_a_json_document_is_read_up_to_its_damage(tmp_path):
    document = json.dumps([native(), native(created_at="?"), native()], indent=1)[:-20]
    posts, receipt = read(saved(tmp_path / "a.json", document))
    assert len(posts) == 1
    assert [line for line, _ in faults(receipt)] == [7, None] and "line 12" in receipt.problems[1].reason


def test_rows_above_the_header_are_not_lost_in_silence(tmp_path):
    _, receipt = read(saved(tmp_path / "a.csv", f"5900010070003458,2026-03-14,早\n{TABLE}"))
    assert faults(receipt) == [(1, "the row stands above the header")]


@pytest.mark.parametrize(
    ("telling", "first"), [("13/02/2026", date(2026, 2, 1)), ("2/13/2026", date(2026, 1, 2))]
)
def test_one_telling_date_settles_the_order_of_a_whole_file(telling, first, tmp_path):
    posts, _ = read(saved(tmp_path / "a.csv", HEADER + "1,01/02/2026,早\n" * 300 + f"2,{telling},晚\n"))
    assert (len(posts), posts[0].created_at.date()) == (301, first)


def test_without_one_the_order_is_asked_for(tmp_path):
    path = saved(tmp_path / "a.csv", f"{HEADER}1,01/02/2026,早\n")
    assert "--date-order" in read(path)[1].problems[0].reason
    assert read(path, date_order="dmy")[0][0].created_at.month == 2


def test_a_table_of_comments_is_not_taken_for_copies_of_their_post(tmp_path):
    table = "微博id,微博正文,发布时间,评论内容,评论时间\n" + "".join(
        f"X00gf00TM,原文,2026-03-01,{text},2026-03-14\n" for text in "甲乙甲"
    )
    posts, receipt = read(saved(tmp_path / "a.csv", table))
    assert "no id column" in receipt.problems[0].reason
    assert [(post.text, post.created_at.day, post.conversation) for post in posts] == [
        (text, 14, "5900010070003458") for text in "甲乙甲"
    ]
    assert posts[0].id == posts[2].id != posts[1].id


def test_posts_with_their_authors_profile_are_not_skipped_as_profiles(tmp_path):
    path = saved(
        tmp_path / "a.csv",
        "微博id,昵称,性别,发布日期,发布时间,留言,评论\n1,虚构,女,2026/3/14,2:05:09,你好,3\n",
    )
    (post,), _ = read(path, columns={"text": "留言"})
    assert (gist([post]), post.kind, post.comments) == ([native()], "post", 3)
    saved(path, path.read_bytes().replace("留言,评论".encode(), b"m,n"))
    assert "--map text=" in read(path)[1].problems[0].reason


def test_mapped_columns(tmp_path):
    path = saved(tmp_path / "a.csv", "标题\n单号,何时,留言,text\n7,2026-03-14,你好,别的\n")
    assert read(path)[0][0].text == "别的"
    columns = parse_column_map(["id=单号,created_at=何时", "留言=text"])
    assert gist(read(path, columns=columns)[0]) == [native("7", "你好", "2026-03-14 00:00:00")]
    assert "'谁'" in read(path, columns=columns | {"author": "谁"})[1].problems[0].reason
    with pytest.raises(TingchaoError, match="FIELD=COLUMN"):
        parse_column_map(["words=留言"])


@pytest.mark.parametrize("options", [{}, {"date_1904": True}, {"constant_memory": True}])
def test_a_workbook_as_people_make_one(options, tmp_path):
    moment = datetime.fromisoformat("2026-03-14 02:05:09")
    table = [[1, moment, 666], [], [2, moment, "=_= 又改了"], [3, moment, "一\r\n二_x0041_"], [4, moment]]
    book = workbook(
        tmp_path / "a.xlsx",
        options,
        说明=[["数据来自三月"]],
        数据=[["周报"], [], *([None, *row] for row in (["ID", "时间", "内容"], *table))],
    )
    posts, receipt = read(book)
    assert gist(posts) == [
        native("1", "666"),
        native("2", "=_= 又改了"),
        native("3", "一\n二_x0041_"),
        native("4", ""),
    ]
    assert receipt == Receipt()


def test_a_day_and_a_time_in_columns_of_their_own(tmp_path):
    rows = [["id", "日期", "时间", "内容"], [1, date(2026, 3, 14), time(2, 5, 9), "你好"]]
    table = saved(tmp_path / "a.csv", "id,date,time,content\n1,2026/3/14,2:05:09,你好\n")
    assert gist(read(workbook(tmp_path / "a.xlsx", 表=rows), table)[0]) == [native(), native()]


def test_ids_that_a_workbook_holds_as_numbers(tmp_path):
    def ids(*numbers):
        rows = [["id", "created_at", "text"], *([number, "2026-03-14", "好"] for number in numbers)]
        posts, receipt = read(workbook(tmp_path / "a.xlsx", 表=rows))
        return [int(post.id) for post in posts], [problem.file[-3:] for problem in receipt.problems]

    assert ids(5900010070003458, 5900010490024200) == ([5900010070003458, 5900010490024200], [])
    assert ids(5900010070003450, 5900010490024200) == ([], ["[表]", "[表]"])


def zipped(**parts):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return packed.getvalue()


UNREADABLE = {
    "cut.csv.gz": (lambda: gzip.compress(TABLE.encode())[:-9], "cut short"),
    "bomb.jsonl.gz": (lambda: gzip.compress(b"x" * 2**25), "500 times"),
    "bomb.xlsx": (lambda: zipped(**{"xl/workbook.xml": b" " * 2**25}), "500 times"),
    "broken.xlsx": (lambda: zipped(**{"xl/workbook.xml": b"<"}), "damaged"),
    "archive.xlsx": (lambda: zipped(posts=TABLE), "Unpack it"),
    "old.xlsx": (lambda: b"\xd0\xcf\x11\xe0....", "save it again as xlsx"),
    "no-mark.csv": (lambda: TABLE.encode("utf-16-le"), "--encoding utf-16-le"),
    "deep.json": (lambda: "[" * 100_000, "nested"),
    "long.json": (lambda: json.dumps([native(text="x" * 3_000_000)]), "1,000,000"),
    "sales.csv": (lambda: "region,amount\nnorth,3\nsouth,4\n", "--map text="),
}


@pytest.mark.parametrize("name", UNREADABLE)
def test_an_unreadable_file_is_named_and_the_next_is_read(name, tmp_path):
    content, cause = UNREADABLE[name]
    posts, receipt = read(saved(tmp_path / name, content()), saved(tmp_path / "good.csv", TABLE))
    (problem,) = receipt.problems
    assert gist(posts)[-2:] == RECORDS
    assert (problem.file, problem.line) == (str(tmp_path / name), None) and cause in problem.reason


def test_a_folder_is_read_whole_and_says_what_it_left(tmp_path):
    for name in ("a/b/1.csv", "2.CSV", ".hidden/3.csv", "~$4.xlsx", "5.jpg", "6.ods"):
        saved(tmp_path / name, TABLE)
    saved(tmp_path / "7.jsonl", "")
    posts, receipt = read(tmp_path)
    assert (len(posts), receipt.rejected) == (4, 0)
    assert [problem.file for problem in receipt.problems] == [
        str(tmp_path / "6.ods"),
        str(tmp_path / "7.jsonl"),
    ]


@pytest.mark.parametrize("name", ["a.csv", "a.jsonl", "a.json"])
def test_memory_does_not_grow_with_the_file(name, tmp_path):
    def peak(rows):
        record = native(padding="x" * 4_000)
        content = {
            "a.csv": "id,created_at,text,padding\n" + f"{','.join(record.values())}\n" * rows,
            "a.jsonl": json_lines(record) * rows,
            "a.json": json.dumps({"weibo": [record] * rows}),
        }
        path = saved(tmp_path / name, content[name])
        tracemalloc.start()
        try:
            assert sum(1 for _ in read_posts([path], b"key", Receipt())) == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    peak(1)  # libraries load their tables on first use, which is not growth
    assert peak(4_000) < 1.5 * peak(1_000)


def test_names_that_differ_only_in_spacing_keep_their_own_spelling():
    for name in ("nickname", "nick_name"):
        (row,) = scanned(f"id,{name}\n1,a".encode(), columns=("id", "nickname", "nick_name"))
        assert row.fields == {"id": "1", name: "a"}


def test_the_table_reader_gives_the_names_that_it_is_asked_for(tmp_path):
    path = saved(tmp_path / "a.csv", "标注\n\nTEXT;Label ;备注\n你好;none;\n坏;a;b;c\n".encode("gbk"))
    rows = read_table(path, ["text", "label"])
    assert next(rows)[:2] == (4, {"text": "你好", "label": "none", "备注": ""})
    with pytest.raises(TingchaoError, match=r"a\.csv, line 5: the row has more cells"):
        next(rows)
