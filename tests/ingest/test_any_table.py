import json
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ingest.reading import FAULTS, faults, json_lines, read, saved, workbook
from tingchao.app.claim_files import read_evidence
from tingchao.app.importing import preview_file
from tingchao.app.labelled_files import labelled_rows
from tingchao.core.errors import TingchaoError
from tingchao.core.receipt import FIELDS, ImportChoices
from tingchao.ingest.column_names import sense_of
from tingchao.ingest.column_values import Sample
from tingchao.ingest.columns import KNOWN_NAMES, find_columns, parse_column_map

MEANT = {
    "text": "笔记内容 回复内容 一级评论内容 抖音评论文本 留言 commentText 評論內容",
    "created_at": "回复发布时间 笔记发布时间 发布时间(北京) pub_ts postedAt",
    "author": "评论人昵称 微博作者 用户标识符 UP主 user_nickname 评论者ID",
    "id": "评论标识号 笔记ID rpid",
    "parent_id": "上级评论 父评论ID reply_to_id",
    "likes": "笔记点赞数量 评论点赞数 diggCount",
    "comments": "子评论数 回复数量 reply_count",
    None: "用户注册时间 更新时间 被回复用户昵称 评论者粉丝数 评论者IP归属地"
    " 城市id 艾特用户 用户简介 dislike_count",
}


@pytest.mark.parametrize(
    ("field", "name"), [(field, name) for field in MEANT for name in MEANT[field].split()]
)
def test_a_name_is_read_by_its_parts(field, name):
    assert sense_of(name).field == field


names = st.sampled_from(sorted({*KNOWN_NAMES, *" ".join(MEANT.values()).split()})) | st.text(max_size=4)
cells = st.sampled_from(
    ["", "1", "2026-03-14", "渡口今天停航了", "5900010070003458", None, 0.5, True, {}, [1]]
)


@given(st.dictionaries(names, st.tuples(cells, cells), max_size=12))
def test_no_column_serves_two_fields(table):
    rows = [{name: pair[line] for name, pair in table.items()} for line in range(2)]
    columns = find_columns(list(table), {}, Sample(rows)).columns
    assert set(columns) <= set(FIELDS) and len(set(columns.values()) & set(table)) == len(columns)


def test_home_made_names():
    (note,), _ = read(FAULTS / "03_column_names.csv")
    assert (str(note.created_at.date()), note.precision, note.likes) == ("2026-04-02", "day", 4)
    assert [(post.id, post.parent_id, post.likes) for post in read(FAULTS / "04a_ids_dropped.csv")[0]] == [
        ("5900030000000011", None, 12),
        ("5900030000000027", "5900030000000011", 3),
    ]


def test_a_comment_takes_nothing_of_the_post_beside_it_but_its_id(tmp_path):
    header = "视频ID,博主昵称,视频发布时间,视频点赞数,视频标题,回复日期,回复内容,上级评论"
    row = "BV1invented1,纸船,2026-03-01 08:00,900,渡口,2026-03-14,好看,这是上一条的话"
    (post,), _ = read(saved(tmp_path / "a.csv", f"{header}\n{row}\n"))
    assert (post.text, post.created_at.day, post.link) == (
        "好看",
        14,
        "https://www.bilibili.com/video/BV1invented1",
    )
    assert (post.voice, post.likes, post.parent_id) == (None, None, None)


def test_values_show_the_time_and_the_text_where_names_do_not(tmp_path):
    (post,), _ = read(
        saved(tmp_path / "a.csv", "甲,乙,丙,丁\n1775124000,江苏,2026/3/14 2:05,渡口排队的人很多\n")
    )
    assert (post.text, post.created_at.hour) == ("渡口排队的人很多", 2)


@pytest.mark.parametrize(("name", "time"), [("x_intday_time", "14:05:09"), ("x_serialday_time", "02:05:09")])
def test_a_day_kept_as_a_number_is_joined_to_its_time(name, time):
    assert f"{read(FAULTS / f'{name}.xlsx')[0][0].created_at:%F %T}" == f"2026-03-14 {time}"


def test_an_authors_name_does_not_lead_the_text():
    assert read(FAULTS / "05_author_in_text.csv")[0][0].text == "今天没赶上船"


def test_a_post_from_the_future_is_set_aside():
    posts, receipt = read(FAULTS / "skew.jsonl")
    assert [post.id for post in posts] == ["s0", "s1"] and "future" in receipt.problems[0].reason


def test_a_refusal_lists_the_columns_and_all_that_is_needed(tmp_path):
    ((_, reason),) = faults(read(saved(tmp_path / "a.csv", "地区,金额\n北,3\n南,4\n"))[1])
    assert "地区, 金额" in reason and "--map text=COLUMN,created_at=COLUMN" in reason


def test_a_table_with_no_header_is_read_by_the_positions_that_its_refusal_gives():
    ((_, reason),) = faults(read(FAULTS / "09_no_header.csv")[1])
    assert reason.endswith("--map created_at=2,text=3") and "渡口" not in reason
    posts, _ = read(FAULTS / "09_no_header.csv", columns=parse_column_map(["created_at=2,text=3"]))
    assert [post.text for post in posts] == ["渡口排队的人很多", "改坐公交过桥了"]


def test_dotted_paths(tmp_path):
    path = saved(
        tmp_path / "a.jsonl", json_lines({"n": {"said": ["好"], "when": "2026-03-14", "by": "纸船"}})
    )
    assert "n.said, n.when" in read(path)[1].problems[0].reason
    (post,), _ = read(path, columns=parse_column_map(["text=n.said.0,created_at=n.when,author=n.by"]))
    assert post.text == "好" and post.voice


def test_a_table_without_times_is_dated_on_request(tmp_path):
    path = saved(tmp_path / "a.csv", "id,text,likes\n4840000000000000,甲,赞[12]\na,乙,\n")
    assert "--map created_at= and --crawled-at" in read(path)[1].problems[0].reason
    crawled_at = datetime.fromisoformat("2026-03-14T09:00+08:00")
    posts, _ = read(path, columns={"created_at": ""}, crawled_at=crawled_at)
    assert [(str(post.created_at.date()), post.precision, post.likes) for post in posts] == [
        ("2022-11-26", "second", 12),
        ("2026-03-14", "day", None),
    ]


def test_a_hidden_sheet_is_named():
    posts, receipt = read(FAULTS / "x_hidden.xlsx")
    assert len(posts) == 1 and "hidden" in receipt.problems[0].reason and receipt.problems[0].sheet


def test_a_preview_shows_each_sheet_and_follows_corrections():
    path = FAULTS / "two_sheets_bad_rows.xlsx"
    march, april = preview_file(path, ImportChoices()).tables
    assert (march.mapping["text"], march.missing, len(march.rows)) == ("微博内容", ["id"], 5)
    assert [(problem.sheet, problem.line) for problem in april.problems] == [("四月", 4), ("四月", 6)]
    choices = ImportChoices(columns={"text": "3", "likes": ""}, platform="zhihu")
    post = preview_file(path, choices).tables[1].posts[0]
    assert (post.text, post.likes, post.platform, post.voice) == ("a", None, "zhihu", None)
    with pytest.raises(TingchaoError, match="no field 'words'"):
        preview_file(path, ImportChoices(columns={"words": "3"}))


def test_the_receipt_says_which_column_became_which_field(tingchao):
    done = tingchao("import", FAULTS / "day1.csv")
    assert "text=内容, created_at=发布时间. No column for id, author, platform." in done.stderr
    done = tingchao("import", FAULTS / "day1.csv", FAULTS / "day2.csv", "--platform", "tieba", "--json")
    (table,) = json.loads(done.stdout)["tables"]
    assert (table["mapping"]["text"], table["missing"], table["platform"]) == (
        "内容",
        ["id", "author"],
        "tieba",
    )


@pytest.mark.parametrize("command", ["import", "classify"])
def test_reading_no_rows_is_a_failure(tingchao, command, tmp_path):
    done = tingchao(command, saved(tmp_path / "a.csv", "id,created_at,text\n"), check=False)
    assert done.returncode == 1 and "no rows" in done.stderr


def test_teaching_and_evidence_find_the_columns_that_import_finds(tmp_path):
    table = [["三月汇总"], ["序号", "评论时间", "回复内容", "人工标签"], [1, "2026-03-14", 666, "是"]]
    book = workbook(tmp_path / "a.xlsx", 统计=[["类别", "数量", "占比"], ["是", 1, 1]], 数据=table)
    assert (
        [post.text for post in read(book)[0]]
        == [document.text for document in read_evidence([book])]
        == ["666"]
    )
    assert [(row.text, row.label) for row in labelled_rows(book)] == [("666", "是")]
    with pytest.raises(TingchaoError, match=r"no column for label\. Its columns are 编号, 发布时间, 内容"):
        list(labelled_rows(FAULTS / "day1.csv"))


@pytest.mark.parametrize(
    ("name", "scored"), [("cls_cn", [True]), ("cls_blank", [True, False, True]), ("cls_num", [True] * 3)]
)
def test_classify_gives_a_result_for_each_row_of_a_sheet(tingchao, name, scored):
    results = tingchao("classify", FAULTS / f"{name}.xlsx").stdout.splitlines()
    assert [bool(json.loads(result)["bullying"]) for result in results] == scored


def test_classify_takes_the_map_that_its_refusal_asks_for(tingchao, tmp_path):
    path = saved(tmp_path / "a.csv", "甲,乙\n1,好\n")
    assert "--map text=COLUMN" in tingchao("classify", path, check=False).stderr
    assert json.loads(tingchao("classify", path, "--map", "text=2").stdout)["bullying"]
