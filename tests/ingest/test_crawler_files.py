import csv
import gzip
import io
import json
from dataclasses import asdict
from datetime import datetime

import pytest

from tests.ingest.reading import EXPECTED, EXPORTS, NOTES, faults, json_lines, merged, read, saved, workbook

CHECKS = {
    "likes": lambda post: post.likes,
    "reposts": lambda post: post.reposts,
    "comments": lambda post: post.comments,
    "topics": lambda post: list(post.topics),
    "kind": lambda post: post.kind,
    "own_text": lambda post: post.own_text,
    "truncated": lambda post: post.truncated,
    "time_precision": lambda post: post.precision,
    "repost_of": lambda post: post.kind == "repost" and post.parent_id,
    "comment_on": lambda post: post.conversation,
    "reply_to": lambda post: post.parent_id,
    "bare_repost": lambda post: post.own_text == "",
    "empty_text": lambda post: post.text == "",
}
CSV_SAMPLES = [name for name in EXPECTED if name.endswith(".csv")]


def options_for(name):
    crawled_at = NOTES[name].get("crawled_at")
    return {"crawled_at": crawled_at and datetime.fromisoformat(crawled_at)}


def cells_of(name):
    text = (EXPORTS / name).read_bytes().decode(NOTES[name].get("encoding", "utf-8-sig"))
    return list(csv.reader(io.StringIO(text, newline="")))


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.mark.parametrize("name", EXPECTED)
def test_each_sample_gives_the_right_posts(name):
    copies, receipt = read(EXPORTS / name, **options_for(name))
    posts, notes = merged(copies), NOTES[name]
    assert faults(receipt) == []
    assert [(post.id, post.created_at.isoformat()) for post in posts.values()] == [
        (row["id"], row["created_at"]) for row in EXPECTED[name]
    ]
    assert all(row["text_contains"] in posts[row["id"]].text for row in EXPECTED[name])
    assert receipt.skipped == notes.get("non_posts", 0) + notes.get("repeated_headers", 0)
    if "duplicates" in notes:
        assert len(copies) - len(posts) == notes["duplicates"]
    for post_id, facts in notes["posts"].items():
        post = posts[post_id]
        assert {fact: CHECKS[fact](post) for fact in facts if fact in CHECKS} == {
            fact: value for fact, value in facts.items() if fact in CHECKS
        }
        assert not any(words in post.own_text for words in facts.get("own_text_excludes", ()))
        assert not any(words in post.text for words in facts.get("text_excludes", ()))


@pytest.mark.parametrize("name", EXPECTED)
def test_gzip_changes_nothing(name, tmp_path):
    packed = saved(tmp_path / f"{name}.gz", gzip.compress((EXPORTS / name).read_bytes()))
    assert read(packed, **options_for(name)) == read(EXPORTS / name, **options_for(name))


@pytest.mark.parametrize("name", CSV_SAMPLES)
def test_a_table_gives_the_same_posts_as_a_workbook(name, tmp_path):
    book = workbook(tmp_path / f"{(EXPORTS / name).stem}.xlsx", {"strings_to_urls": False}, 表=cells_of(name))
    assert read(book, **options_for(name)) == read(EXPORTS / name, **options_for(name))


@pytest.mark.parametrize("name", CSV_SAMPLES)
def test_a_resaved_table_gives_the_same_posts(name, tmp_path):
    header, *rows = cells_of(name)
    table = [["导出结果"], [], [f" {cell.upper()} " for cell in header], *rows, [""] * len(header)]
    resaved = saved(tmp_path / name, as_csv(table, delimiter="\t").encode("utf-16"))
    assert read(resaved, **options_for(name)) == read(EXPORTS / name, **options_for(name))


def test_one_post_is_the_same_whichever_way_it_was_saved():
    table, document = (read(EXPORTS / f"weibo-crawler/9900000001.{kind}")[0] for kind in ("csv", "json"))
    assert table[:4] == document


@pytest.mark.parametrize("older", ["9900000002.csv", "9900000003.csv"])
def test_new_rows_under_an_old_weibo_crawler_header(older, tmp_path):
    rows = [cells_of(f"weibo-crawler/{older}")[0], *cells_of("weibo-crawler/9900000001.csv")[1:]]
    appended = saved(tmp_path / "9900000001.csv", as_csv(rows))
    assert read(appended) == read(EXPORTS / "weibo-crawler/9900000001.csv")


def test_a_weibo_crawler_header_without_the_full_date(tmp_path):
    header, *rows = cells_of("weibo-crawler/9900000002.csv")
    table = [[name for name in header if "完整日期" not in name], *(row[:6] + row[7:] for row in rows)]
    shifted = saved(tmp_path / "9900000002.csv", as_csv(table))
    assert read(shifted) == read(EXPORTS / "weibo-crawler/9900000002.csv")


def test_a_byte_order_mark_before_each_batch(tmp_path):
    header, *rows = cells_of("weibo-crawler/9900000003.csv")
    batches = b"".join(as_csv([row]).encode("utf-8-sig") for row in (header, *rows))
    assert read(saved(tmp_path / "9900000003.csv", batches)) == read(EXPORTS / "weibo-crawler/9900000003.csv")


def test_weibo_spider_changes_its_columns_between_runs(tmp_path):
    table = cells_of("weiboSpider/9900000010.csv")
    table[4:] = [row[:4] + row[6:] for row in table[4:]]  # the second run took originals only
    assert read(saved(tmp_path / "9900000010.csv", as_csv(table))) == read(
        EXPORTS / "weiboSpider/9900000010.csv"
    )


def test_weibo_spider_json(tmp_path):
    messages = EXPORTS / "weiboSpider/kafka_spider_weibo.jsonl"
    user, *posts = map(json.loads, messages.read_bytes().splitlines())
    document = {"user": user, "weibo": [post | {"user_id": ""} for post in posts]}
    assert read(saved(tmp_path / "9900000010.json", json.dumps(document, indent=4)))[0] == read(messages)[0]


@pytest.mark.parametrize(
    ("content", "text", "truncated"),
    [
        ("转发理由:转发微博\n转发内容: 很长…全文", "转发微博//@用户:很长…全文", False),
        ("真好吃 河东·东门 显示地图 [组图共3张] 原图\xa0", "真好吃", False),
        ("从地铁口算起全文\xa0原图\xa0", "从地铁口算起全文", True),
    ],
)
def test_weibo_spider_texts(content, text, truncated, tmp_path):
    row = {"id": "X00jw0qYL", "content": content, "publish_time": "2026-03-14 02:15", "up_num": 0}
    (post,), _ = read(saved(tmp_path / "a.jsonl", json_lines(row | {"publish_place": "河东·东门"})))
    assert (post.text, post.truncated) == (text, truncated)


def test_weibo_search_keeps_the_words_after_a_handle_and_the_keyword_in_its_path(tmp_path):
    header, first, *_ = cells_of("weibo-search/#雾汀镇夜市搬迁#.csv")
    row = dict(zip(header, first, strict=True)) | {"微博正文": "@虚构食客7你懂什么", "艾特用户": "虚构食客7"}
    saved(tmp_path / "结果文件/夜市/夜市.csv", as_csv([header[:17], row.values()]))
    (post,), _ = read(tmp_path)
    assert (post.text, post.topics) == ("@用户 你懂什么", ("夜市",))


def test_nghuyongs_repost_spider_leaves_long_texts_cut(tmp_path):
    keyword = EXPORTS / "nghuyong-WeiboSpider/tweet_spider_by_keyword_20260314090000.jsonl"
    posts, _ = read(saved(tmp_path / "repost_20260314090000.jsonl", keyword.read_bytes()))
    assert [post.truncated for post in posts] == [False, True, False, False]


def test_nghuyongs_comments_take_the_conversation_that_they_are_given():
    posts, _ = read(EXPORTS / "nghuyong-WeiboSpider", conversation="X00gf00TM")
    assert {post.kind for post in posts if post.conversation == "5900010070003458"} == {"comment"}
    assert {post.kind for post in posts if post.conversation != "5900010070003458"} == {"post"}


def test_media_crawlers_late_epoch_is_never_trusted(tmp_path):
    table = [row[:2] + row[3:] for row in cells_of("MediaCrawler/csv/search_comments_2026-08-20.csv")]
    posts, receipt = read(saved(tmp_path / "a.csv", as_csv(table)))
    assert posts == [] and "create_date_time" in receipt.problems[0].reason


@pytest.mark.parametrize(
    "rounded", [lambda n: "5.90001E+15", lambda n: f"{n[:15]}0", lambda n: f"{n[:6]:0<16}"]
)
def test_rounded_ids_are_mended_from_the_link_or_refused(rounded, tmp_path):
    def resaved(kind):
        name = f"MediaCrawler/csv/search_{kind}_2026-08-20.csv"
        table = [
            [rounded(cell) if cell.startswith("59000") else cell for cell in row] for row in cells_of(name)
        ]
        return read(saved(tmp_path / "a.csv", as_csv(table))), read(EXPORTS / name)

    notes, intact = resaved("contents")
    assert notes == intact
    (comments, receipt), _ = resaved("comments")
    assert comments == [] and receipt.rejected == 4 and "rounded the id" in receipt.problems[0].reason


def test_profiles_are_skipped(tmp_path):
    saved(tmp_path / "users.csv", "用户id,昵称,性别,生日,所在地,粉丝数\n9900000001,虚构,f,,其他,3\n")
    profiles = (
        {"_id": "99", "nick_name": "虚构", "description": "你好", "created_at": "2020-01-01 08:00:00"},
        {"_id": "99_98", "follower_id": "99", "fan_info": {"nick_name": "虚构"}},
        {"_id": "99_98", "fan_id": "99", "follower_info": {"nick_name": "虚构"}},
        {"user_id": "99", "nickname": "虚构", "gender": "女", "fans": 3, "last_modify_ts": 1787191200000},
    )
    saved(tmp_path / "user_spider_20260314090000.jsonl", json_lines(*profiles))
    posts, receipt = read(tmp_path)
    assert (posts, receipt.skipped, receipt.rejected) == ([], 5, 0)


def test_a_recrawl_brings_the_full_text_and_newer_counts(tmp_path):
    sample = EXPORTS / "MediaCrawler/jsonl/search_contents_2026-08-20.jsonl"
    cut = json.loads(sample.read_bytes().splitlines()[2])
    whole = cut | {
        "content": "首先，入口",
        "liked_count": "5",
        "last_modify_ts": cut["last_modify_ts"] + 1000,
    }
    post = merged(read(saved(tmp_path / "a.jsonl", json_lines(whole)), sample)[0])[cut["note_id"]]
    assert asdict(post).items() >= {"text": "首先，入口", "truncated": False, "likes": 5}.items()
