import pytest
from hypothesis import given
from hypothesis import strategies as st

from tingchao.core.errors import BadRecord
from tingchao.core.text import own_words
from tingchao.ingest.cleaning import clean_plain_text, clean_text, hashtags, is_truncated


@pytest.mark.parametrize(
    ("raw", "clean"),
    [
        ("真好<span class='url-icon'><img alt=[微笑] src=e.png /></span><br />排队", "真好[微笑]\n排队"),
        ('看图<img alt="某人的自拍" src="a.jpg">', "看图"),
        ("<a href='/n/张三'>@张三</a>你说得对", "@用户 你说得对"),
        ("好//<a href='/n/张三'>@张三</a>:差", "好//@用户:差"),
        ('<p><a class="mention">@<span>ann</span></a> hi</p><p>bye</p>', "@用户 hi\nbye"),
        ("到了<a href=x><img src='card_small_location_default.png'>河东·东门</a>", "到了"),
        ("快看<a href=x><span>张三的微博视频</span></a>", "快看 微博视频"),
        ("<b>粗</b><script>alert(1)</script>", "粗"),
        ("租金&lt;300 &amp; &quot;免费&quot;&#x1F44D;", '租金<300 & "免费"👍'),
        ("&lt;br&gt;是换行", "<br>是换行"),
        ("别说//\n@张三\n:就说", "别说//@用户:就说"),
        ("回复@张三😀:别骂人", "回复@用户:别骂人"),
        ("＠张三 @li_si-2，@Ann·B。", "@用户 @用户，@用户。"),
        (f"@{'名' * 15}{'话' * 16}", f"@用户 {'话' * 16}"),
        ("@ann.bsky.social 和 ann@example.com", "@用户 和 @用户"),
        ("主页 https://weibo.com/u/9900000001?from=x，快看", "主页 [主页链接]，快看"),
        ("x.com/ann/status/1 https://a.example/users/ann", "网页链接 [主页链接]"),
        ("https://bsky.app/profile/ann.bsky.social 和 @ann@a.example", "[主页链接] 和 @用户"),
        ("weibo.com/99/X0//@张三:蠢 weibo.com/u/99#夜市#", "网页链接//@用户:蠢 [主页链接]#夜市#"),
        ("m.weibo.cn/n/张三 是他", "[主页链接] 是他"),
        ("https://www.weibo.com/张三丰你个废物", "[主页链接]你个废物"),
        ("看https://v.douyin.com/iAbc/笑死", "看网页链接笑死"),
        ("a<b 你真蠢 c>d<br>下一行", "a<b 你真蠢 c>d\n下一行"),
        ("<p>读了<Dune>，x<y and z>w</p>", "读了<Dune>，x<y and z>w"),
        ("@🌸小朱佩奇 眼熟不", "@用户 眼熟不"),
        ("@想你的夜 @我是小可爱", "@用户 @用户"),
        ("身份证11010119900307123X，110101 19900307 1234", "身份证[身份证号]，[身份证号]"),
        ("好逛O网页链接 L张三的微博视频", "好逛网页链接 微博视频"),
        ("\ufeff一\r\n二\u2028三\xa0四\x00\x1b[31m\ud83d\u200b", "一\n二\n三 四"),
        ("cafe\u0301", "café"),
    ],
)
def test_cleaning(raw, clean):
    assert clean_text(raw) == clean


@pytest.mark.parametrize(
    "text",
    [
        "x<y 且 a>b",
        ">_<",
        "读了<三体>",
        "@_@",
        "@ 一下",
        "https://netflix.com/title/1",
        "a?x=1&copy=2",
        "👨\u200d💻[doge]",
        "ＡＢＣ，臺灣",
        "看看我的微博视频",
        "亏了15000000000元",
        "2026-03-14 02:05:09，比分 13 14 15 16 17 18",
        "微博5900010070003458，订单202603140205091234",
        "0.13800138000",
        "https://www.bilibili.com/video/BV1xx411c7mD 真好看",
    ],
)
def test_what_people_write_is_kept(text):
    assert clean_text(text) == text


@pytest.mark.parametrize(
    "words", ["你就是个婊子", "傻逼", "这种人就该死", "去死吧", "脑子进水了", "我要弄死你"]
)
@pytest.mark.parametrize("name", ["小红", "Tom_7", "纸鸢停在灯塔上"])
def test_a_handle_does_not_swallow_the_abuse_after_it(name, words):
    assert clean_text(f"@{name}{words}") == f"@用户 {words}"


@pytest.mark.parametrize(
    "number",
    [
        "13800138000",
        "138-0013-8000",
        "+86 138 0013 8000",
        "8613800138000",
        "１３８００１３８０００",
        "1 3 8 0 0 1 3 8 0 0 0",
        "一三八零零一三八零零零",
        "010-62345678",
        "(0376)6234567",
        "+852 6123 4567",
    ],
)
def test_phone_numbers(number):
    text = clean_text(f"#打{number}# 电话{number}人肉她")
    assert (text, hashtags(text)) == ("#打[手机号]# 电话[手机号]人肉她", ["打[手机号]"])


@pytest.mark.parametrize(
    "link",
    [
        "https://weibo.com/u/1234567890",
        "weibo.com/zhangsan?from=x",
        "https://www.douyin.com/user/MS4wLjABAAAAxx",
        "https://www.kuaishou.com/profile/3xabc",
        "space.bilibili.com/1234",
        "https://www.xiaohongshu.com/user/profile/5f00?xsec_token=a",
        "https://www.zhihu.com/people/zhang-san",
        "https://tieba.baidu.com/home/main?un=张三",
        "https://www.tiktok.com/@ann",
        "x.com/ann",
    ],
)
@pytest.mark.parametrize("case", [str, str.upper, str.title])
def test_profile_links(link, case):
    assert clean_text(f"看{case(link)} 是她") == "看[主页链接] 是她"


@pytest.mark.parametrize(
    ("raw", "clean"),
    [
        ("小周:没赶上船", "没赶上船"),
        ("<a href=x>小周</a> ：没赶上船", "没赶上船"),
        ("小周末去哪", "小周末去哪"),
        ("问小周:去哪", "问小周:去哪"),
    ],
)
def test_the_authors_name_is_dropped_where_it_leads(raw, clean):
    assert clean_text(raw, authors=["小周"]) == clean


@pytest.mark.parametrize(
    ("platform", "text", "names"),
    [
        ("xiaohongshu", "扑空了 #渡口 停航[话题]#真烦 #江边", ["渡口 停航", "江边"]),
        ("douyin", "末班船 #渡口停航 #江边，#1 https://a.example/#top", ["渡口停航", "江边"]),
        ("kuaishou", "末班船#渡口停航#江边#打[手机号][笑]", ["渡口停航", "江边", "打[手机号]"]),
        ("bilibili", "末班船#渡口停航#江边#夜景", ["渡口停航"]),
    ],
)
def test_each_platforms_hashtags(platform, text, names):
    assert hashtags(text, platform) == names


def test_known_handles_do_not_swallow_the_words_after_them():
    assert clean_text("@张三丰真蠢@张三也是", mentioned=["张三", "张三丰"]) == "@用户 真蠢@用户 也是"


PIECES = [
    "@",
    "＠",
    "//",
    ":",
    " ",
    "\n",
    "回复",
    "张三",
    "a",
    ".",
    "com",
    "#",
    "L",
    "O",
    "_",
    "网页链接",
    "你是",
    "13800138000",
    "x.com/",
    "的微博视频",
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)


@given(texts)
def test_cleaning_twice_changes_nothing(text):
    once = clean_plain_text(text)
    assert clean_plain_text(once) == once


@given(texts, st.sampled_from(["@{} ", "//@{}:", "回复@{}：", "<a href='/n/{0}'>@{0}</a>"]), texts)
def test_no_handle_survives(before, mention, after):
    assert "灯塔" not in clean_text(f"{before} {mention.format('纸鸢_灯塔7')}{after}")


@given(
    st.lists(
        st.sampled_from(
            ["<a href=x>", "</a>", "<p>", "</p>", "<br>", "<img alt=[笑]>", "@a", "<table>", "<script>", "字"]
        )
    )
)
def test_tangled_markup_gives_text(pieces):
    assert "href" not in clean_text("".join(pieces))


def test_the_chain_is_not_the_authors():
    assert own_words(clean_text("回复<a href=x>@甲乙</a>:别骂//<a href=x>@丙丁</a>:蠢")) == "别骂"


def test_hashtags():
    assert hashtags("【#夜市 搬迁##美食[超话]#】C# and F# too #\n#") == ["夜市 搬迁", "美食"]


@pytest.mark.parametrize("ending", ["...全文", " ...\n全文", "…展开全文c", " 全文", "... 展开"])
def test_truncation(ending):
    assert is_truncated(f"第一条{ending}")
    assert not is_truncated(f"第一条{ending}，其次")
    assert not is_truncated("请背诵全文")


@pytest.mark.parametrize("text", ["字" * 20_001, "@" * 10**6, "<div>" * 5_001], ids=["text", "huge", "tags"])
def test_limits(text):
    with pytest.raises(BadRecord, match=r"20,000|5,000"):
        clean_text(text)
