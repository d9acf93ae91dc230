import json

import pytest

from tests.ingest.reading import FAULTS, faults, json_lines, native, read, saved
from tingchao.app.importing import import_options
from tingchao.core.errors import TingchaoError
from tingchao.core.platforms import link_to

NOTE, VIDEO = "69b20001000000000c00bb02", "7692000000000000017"
SIX_PM = 1775124000


def facts(post, expected):
    time = f"{post.created_at:%m-%d %H:%M:%S}"
    return {name: time if name == "time" else getattr(post, name) for name in expected}


FIRST_POSTS = {
    "01a_mc_xhs_comments.json": (
        2,
        {"platform": "xiaohongshu", "time": "04-02 09:10:11", "conversation": NOTE},
    ),
    "01b_mc_xhs_notes.json": (
        1,
        {
            "time": "04-02 08:00:00",
            "text": "渡口停航了\n今早扑了个空 #渡口停航[话题]#",
            "topics": ("渡口停航",),
            "likes": 12000,
            "reposts": 6,
            "link": f"https://www.xiaohongshu.com/explore/{NOTE}",
        },
    ),
    "01c_mc_zhihu_contents.csv": (
        1,
        {"key": "zhihu:9100000011", "time": "04-02 10:00:00", "likes": 31, "text": "主要原因是航道淤积"},
    ),
    "01d_mc_douyin_videos.jsonl": (
        1,
        {
            "key": f"douyin:{VIDEO}",
            "time": "04-02 18:00:00",
            "text": "末班船实拍 #渡口停航 #江边",
            "topics": ("江边", "渡口停航"),
        },
    ),
    "02a_mc_bili_pileon.json": (
        20,
        {
            "platform": "bilibili",
            "kind": "comment",
            "link": "https://www.bilibili.com/video/av116000000000001",
        },
    ),
    "02b_mc_douyin_comments.csv": (1, {"platform": "douyin", "conversation": VIDEO, "parent_id": None}),
    "08_zeeschuimer.ndjson": (1, {"platform": "douyin", "time": "04-02 18:00:00", "likes": 9}),
    "08b_zeeschuimer_rednote.ndjson": (1, {"platform": "xiaohongshu", "time": "04-02 18:00:00", "likes": 7}),
}


@pytest.mark.parametrize("name", FIRST_POSTS)
def test_each_sample_gives_its_posts(name):
    (posts, receipt), (count, expected) = read(FAULTS / name, platform="tieba"), FIRST_POSTS[name]
    assert (len({post.key for post in posts}), faults(receipt)) == (count, [])
    assert facts(posts[0], expected) == expected and posts[0].voice


def capture(module, **data):
    return {"item_id": "1", "source_platform": module, "timestamp_collected": 1780000000000, "data": data}


VIDEO_ROW = {"title": "末班船", "desc": "末班船", "create_time": SIX_PM, "user_id": "5", "liked_count": "4"}
COMMENT_ROW = {"comment_id": "801234567", "content": "好看", "user_id": "5", "sub_comment_count": "2"}
WEIBO = {"created_at": "Thu Apr 02 18:00:00 +0800 2026", "user": {"idstr": "5"}, "idstr": "5900030000000011"}
RECORDS = {
    "kuaishou video": (
        VIDEO_ROW | {"video_id": "3xk7m2invented9", "viewd_count": "9", "create_time": SIX_PM * 1000},
        {"text": "末班船", "likes": 4, "link": "https://www.kuaishou.com/short-video/3xk7m2invented9"},
    ),
    "kuaishou comment": (
        COMMENT_ROW | {"video_id": "3xk7m2invented9", "create_time": SIX_PM * 1000},
        {"key": "kuaishou:801234567", "conversation": "3xk7m2invented9", "comments": 2},
    ),
    "bilibili video": (
        VIDEO_ROW
        | {"video_id": "116000000000001", "desc": "", "video_share_count": "3", "video_comment": "8"},
        {"key": "bilibili:116000000000001", "kind": "post", "text": "末班船", "reposts": 3, "comments": 8},
    ),
    "bilibili dynamic": (
        {"dynamic_id": "1100000000000000001", "user_id": 5, "text": "停航", "pub_ts": SIX_PM}
        | {"total_comments": 1, "total_forwards": 2, "total_liked": 3},
        {"link": "https://t.bilibili.com/1100000000000000001", "comments": 1, "reposts": 2, "likes": 3},
    ),
    "tieba thread": (
        {"note_id": "9900000001", "title": "停航", "desc": "为什么", "publish_time": "2026-04-02 18:00"}
        | {"user_nickname": "纸船", "tieba_name": "渡口吧", "total_replay_num": 7},
        {"text": "停航\n为什么", "comments": 7, "link": "https://tieba.baidu.com/p/9900000001"},
    ),
    "tieba comment": (
        COMMENT_ROW
        | {"note_id": "9900000001", "parent_comment_id": "801", "publish_time": "2026-04-02 18:00"}
        | {"tieba_name": "渡口吧", "note_url": "https://tieba.baidu.com/p/9900000001"},
        {"key": "tieba:801234567", "conversation": "9900000001", "parent_id": "801"},
    ),
    "zhihu article": (
        {
            "content_id": "77",
            "content_type": "article",
            "content_text": "淤积",
            "title": "停航",
            "user_id": "a",
        }
        | {"created_time": SIX_PM, "updated_time": SIX_PM + 60},
        {"text": "停航\n淤积", "link": "https://zhuanlan.zhihu.com/p/77"},
    ),
    "zhihu comment": (
        COMMENT_ROW
        | {"content_id": "77", "content_type": "article", "publish_time": SIX_PM}
        | {"dislike_count": 1, "like_count": 6},
        {"key": "zhihu:801234567", "conversation": "article-77", "likes": 6},
    ),
    "captured douyin page": (
        capture(
            "douyin.com",
            awemeId=VIDEO,
            desc="晚霞",
            createTime=SIX_PM,
            authorInfo={"uid": 5},
            stats={"diggCount": 9},
        ),
        {"key": f"douyin:{VIDEO}", "likes": 9},
    ),
    "captured xiaohongshu comment": (
        capture("xiaohongshu-comments", id="c1", note_id=NOTE, content="好", create_time=SIX_PM * 1000)
        | {"item_id": "c1"},
        {"kind": "comment", "conversation": NOTE, "voice": None},
    ),
    "captured weibo repost": (
        capture("weibo.com", **WEIBO, text_raw="长文", isLongText=True, retweeted_status={"idstr": "59001"}),
        {"key": "weibo:5900030000000011", "kind": "repost", "parent_id": "59001", "truncated": True},
    ),
    "captured weibo comment": (
        capture(
            "weibo-comments", **WEIBO, text="对", rootidstr="59002", analysis_extra="author_uid:5|mid:59001"
        ),
        {"kind": "comment", "conversation": "59001", "parent_id": "59002"},
    ),
}


@pytest.mark.parametrize("name", RECORDS)
def test_each_kind_of_record(name, tmp_path):
    record, expected = RECORDS[name]
    expected = expected | {"time": "04-02 18:00:00"}
    (post,), receipt = read(saved(tmp_path / "a.jsonl", json_lines(record)))
    assert (facts(post, expected), faults(receipt)) == (expected, [])
    assert post.voice or "voice" in expected


def test_a_captured_card_is_dated_by_its_id_until_the_whole_note_comes(tmp_path):
    card = capture("xiaohongshu.com", id=NOTE, note_card={"display_title": "轮渡"})
    (post,), _ = read(saved(tmp_path / "a.ndjson", json_lines(card)))
    assert (post.text, post.truncated, post.precision, post.created_at.month) == ("轮渡", True, "day", 3)


def test_a_capture_from_another_site_is_read_by_the_paths_that_its_refusal_gives(tmp_path):
    path = saved(tmp_path / "a.ndjson", json_lines(capture("tiktok.com", desc="ferry", createTime=SIX_PM)))
    advice = read(path)[1].problems[0].reason.partition("--map ")[2]
    (post,), _ = read(path, columns=import_options(column_map=[advice]).columns)
    assert (post.key, post.text) == ("tiktok.com:1", "ferry")


def test_media_crawlers_profiles_are_skipped(tmp_path):
    creators = (
        {"user_id": "5", "nickname": "纸船", "gender": "女", "desc": "住在江边的摄影师", "fans": 3},
        {"user_id": "5", "nickname": "纸船", "sex": "女", "sign": "你好", "total_fans": 3},
        {"up_id": 5, "fan_id": 6, "up_name": "纸船", "fan_name": "苔藓"},
    )
    posts, receipt = read(saved(tmp_path / "a.jsonl", json_lines(*creators)))
    assert (posts, receipt.skipped) == ([], 3)


def test_each_platform_has_its_way_with_hashtags():
    assert [set(post.topics) for post in read(FAULTS / "06_hashtags.csv")[0]] == [
        {"渡口停航"},
        {"渡口停航", "江边"},
        {"渡口停航", "江边", "夜景"},
    ]


@pytest.mark.parametrize(
    ("column", "cell", "platform"),
    [
        ("备注", "无", "weibo"),
        ("平台", "B站", "bilibili"),
        ("cid", VIDEO, "douyin"),
        ("头像", "https://sns-avatar.xhscdn.com/a.jpg", "xiaohongshu"),
        ("链接", "https://tieba.baidu.com/p/9900000001", "tieba"),
    ],
)
def test_a_home_made_table_may_show_its_platform(column, cell, platform, tmp_path):
    path = saved(tmp_path / "a.csv", f"时间,内容,{column}\n2026-04-02,好,{cell}\n")
    assert read(path)[0][0].platform == platform
    assert read(path, platform="zhihu")[0][0].platform == (platform if column == "平台" else "zhihu")


def test_the_platform_can_be_named(tmp_path):
    path = saved(tmp_path / "a.jsonl", json_lines(native(), native(platform="weibo")))
    posts, _ = read(path, platform=import_options(platform="抖音").platform)
    assert [post.platform for post in posts] == ["douyin", "weibo"]
    with pytest.raises(TingchaoError, match="one of weibo, douyin"):
        import_options(platform="duoyin")


@pytest.mark.parametrize(
    "post_id", ["1", "20260402", VIDEO, "row-5900030000000011", "5900030000000011~ab", "５" * 16]
)
def test_only_a_real_weibo_id_gets_a_weibo_link(post_id):
    assert link_to("weibo", post_id) is None
    assert link_to("weibo", "5900030000000011") == "https://m.weibo.cn/detail/5900030000000011"


@pytest.mark.parametrize(("name", "incidents"), [("02a_mc_bili_pileon.json", 1), ("04b_one_spammer.csv", 0)])
def test_a_pile_on_raises_an_incident_and_one_spammer_does_not(tingchao, name, incidents):
    replayed = json.loads(tingchao("replay", FAULTS / name, "--run", "april", "--json").stdout)
    assert (replayed["posts"], len(replayed["incidents"])) == (20, incidents)
