import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.ingest.reading import FAULTS, json_lines, merged, native, read, saved
from tingchao.app.claim_files import read_evidence

POST = "5900010070003458"
MORNING, EVENING = "2026-03-14 09:00:00", "2026-03-14 21:00:00"


@pytest.mark.parametrize("names", [("day1.csv", "day2.csv"), ("x_sheets_numbered.xlsx",)])
def test_a_row_counter_is_no_id(names):
    posts = [post for name in names for post in read(FAULTS / name)[0]]
    assert [post.link for post in merged(posts).values()] == [None, None]


def test_a_counter_that_starts_again_is_no_id_and_gives_way_to_a_real_one(tmp_path):
    rows = [f"{number},2026-03-14,{text}" for number, text in zip("1212", "甲乙丙丁", strict=True)]
    posts, _ = read(saved(tmp_path / "a.csv", "\n".join(["ID,时间,内容", *rows])))
    assert len(merged(posts)) == 4 and all(post.id.startswith("row-") for post in posts)
    (post,), _ = read(saved(tmp_path / "a.csv", f"id,mid,时间,内容\n1,{POST},2026-03-14,甲"))
    assert post.id == POST


def test_numbered_rows_of_unknown_authors_are_not_taken_for_copies(tmp_path):
    path = saved(tmp_path / "a.csv", "序号,时间,内容\n1,2026-03-14 09:00,支持\n2,2026-03-14 09:00,支持\n")
    assert len(merged(read(path, path)[0])) == 2


@pytest.mark.parametrize(
    ("column", "cell"), [("微博id", POST), ("id", POST), ("链接", "https://weibo.com/9900000001/X00gf00TM")]
)
def test_an_id_that_many_authors_share_is_their_parents(column, cell, tmp_path):
    table = (FAULTS / "comments_postid.csv").read_text("utf-8").replace("微博id", column).replace(POST, cell)
    posts = merged(read(saved(tmp_path / "a.csv", table))[0]).values()
    assert [(post.kind, post.conversation) for post in posts] == [("comment", POST)] * 3


def test_people_who_write_the_same_are_different_voices():
    posts = merged(read(FAULTS / "04c_people_merged.csv")[0]).values()
    assert len({post.voice for post in posts}) == 3


def test_a_nickname_under_the_name_id_is_not_stored(tmp_path):
    (post,), _ = read(saved(tmp_path / "a.csv", "ID,时间,内容\n纸船,2026-03-14,好\n"))
    assert post.voice and "纸船" not in repr(post)


def test_weibo_cns_spelling_of_an_id_is_the_same_post():
    assert list(merged(read(FAULTS / "12_weibo_cn_id.csv")[0])) == ["5900030000000121"]


@pytest.mark.parametrize(
    ("post_id", "text", "moment", "count"),
    [
        (POST, "#夜市#完全不同的另一条", EVENING, 2),
        (POST, "改过之后的话", MORNING, 1),
        (POST, "#夜市#今天的夜市真热闹，大家...全文", EVENING, 1),
        (POST, "#NAME?", EVENING, 1),
        ("1", "#夜市#今天的夜市真热闹，大家都来了", EVENING, 2),
        ("1", "#夜市#今天的夜市真热闹", "2026-03-14", 1),
        ("1", "同一天的另一条", "2026-03-14", 2),
    ],
)
def test_one_id_is_one_post_unless_text_and_time_say_otherwise(post_id, text, moment, count, tmp_path):
    rows = native(post_id, "#夜市#今天的夜市真热闹，大家都来了", MORNING), native(post_id, text, moment)
    posts, receipt = read(saved(tmp_path / "a.jsonl", json_lines(*rows, *rows)))
    assert len(merged(posts)) == count and posts[:2] == posts[2:]
    assert any("id of a different post" in problem.reason for problem in receipt.problems) == (count == 2)


@given(st.lists(st.tuples(st.sampled_from(["1", "2", "a", POST]), st.integers(0, 3)), min_size=1, max_size=9))
def test_different_posts_never_merge(tmp_path_factory, rows):
    texts = ["渡口停航", "夜市搬迁", "票价涨了", "电梯坏了"]
    lines = json_lines(*(native(post_id, texts[n], f"2026-03-14 0{n}:00") for post_id, n in rows))
    posts, _ = read(saved(tmp_path_factory.mktemp("ids") / "a.jsonl", lines))
    assert len(merged(posts)) == len(set(rows))


def test_a_later_import_does_not_overwrite_an_earlier_one(tingchao, tmp_path):
    first = saved(tmp_path / "a.csv", f"ID,时间,内容\n1,{MORNING},渡口停航\n")
    second = saved(tmp_path / "b.csv", f"ID,时间,内容\n1,{EVENING},今天的夜市真热闹\n")
    receipts = [
        json.loads(tingchao("import", *paths, "--json").stdout) for paths in ([first], [second, second])
    ]
    assert [(receipt["accepted"], receipt["duplicates"]) for receipt in receipts] == [(1, 0), (1, 1)]
    rows = map(json.loads, tingchao("export").stdout.splitlines())
    assert [(row["created_at"][11:13], row["text"]) for row in rows] == [
        ("09", "渡口停航"),
        ("21", "今天的夜市真热闹"),
    ]


def test_evidence_is_replaced_by_its_revision_and_never_by_another_files_row(tingchao, tmp_path):
    def add(*paths):
        done = tingchao("evidence", "add", *paths, "--json", env={"TINGCHAO_CLAIMS__NEURAL": "false"})
        return [json.loads(done.stdout)[name] for name in ("added", "replaced", "unchanged")]

    def numbered(name, title, text):
        return saved(tmp_path / name, f"id,title,text\n1,{title},{text}\n")

    fire = numbered("b.csv", "消防通报", "夜市没有起火。")
    assert add(FAULTS / "ev_march.csv", numbered("a.csv", "水务通报", "水质合格。")) == [2, 0, 0]
    assert add(FAULTS / "ev_april.csv", fire) == [2, 0, 0]
    assert add(numbered("a.csv", "水务通报", "复检仍然合格。"), fire) == [0, 1, 1]


def test_a_sheet_that_holds_no_evidence_is_named_and_left_out(caplog):
    assert [document.text for document in read_evidence([FAULTS / "ev_summary.xlsx"])] == ["水质合格。"]
    assert "[统计]" in caplog.text
