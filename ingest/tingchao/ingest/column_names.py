"""What a column's name says, by its parts: 评论人昵称 is a comment's, a person's, and a nickname."""

import re
from collections.abc import Set
from functools import lru_cache
from itertools import product
from typing import Final, Literal, NamedTuple

from tingchao.core.text import fold

# What is meant, and the words for it. A word that is listed twice means both.
_WORDS: Final = {
    # Whose it is
    "comment": "评论 回复 跟帖 回帖 弹幕 comment comments cmt reply replies rpid cid",
    "post": "微博 博文 帖子 贴子 笔记 视频 作品 文章 推文 回答 动态 博主 楼主 up主"
    " post weibo blog mblog note tweet status video aweme article answer bvid aid oid",
    "person": "用户 作者 博主 楼主 up主 网友 账号 帐号 人 者 昵称 网名 姓名"
    " user author creator poster owner member username nickname nick screen uid uname userid commenter",
    "parent": "父 父级 上级 上一级 被 对象 根 parent parment root rootid to",
    "thread": "会话 所属 主帖 主贴 conversation thread",
    "original": "源 原 原文 原帖 retweeted reposted original origin",
    # What it holds
    "id": "id 标识 标识符 标识号 编号 idstr uid userid rpid cid bvid aid oid rootid",
    "name": "名 名称 名字 姓名 昵称 网名 name username nickname nick uname",
    "text": "内容 正文 文本 文案 文字 留言 text content contents body message msg",
    "summary": "描述 desc caption",
    "title": "标题 title",
    "time": "时间 日期 时间戳 time date datetime timestamp ts at ctime pubdate",
    "count": "数 量 数量 数目 次数 人数 count counts cnt num number",
    "like": "赞 点赞 获赞 赞同 喜欢 like likes liked digg attitude attitudes voteup upvotes praise",
    "share": "转发 分享 repost reposts share shares shared forward forwards retweet retweets",
    "link": "链接 网址 url link",
    "crawl": "抓取 采集 爬取 crawl crawled collected scraped",
    "platform": "平台 platform",
    "keyword": "关键词 关键字 keyword",
    "hashtag": "话题 hashtag hashtags",
    "label": "标签 类别 标注 label labels stance 立场",
    "target": "目标 target",
    "task": "任务 task",
    # Words that change nothing, and words that make a column something else than it seems
    "filler": "发布 发表 创建 发 的 总 全部 完整 详细 具体 唯一 一级 二级 子 搜索 所在 人工"
    " publish published pub create created creation posted total full raw str sub in of the search",
    "other": "注册 更新 修改 编辑 生日 简介 签名 认证 头像 图片 地址 位置 属地 地区 性别 粉丝 关注 等级"
    " 主页 艾特 @ 工具 设备 来源 类型 是否 长度 时长 情感 分词 update updated modify modified edit edited"
    " last register bio sign signature description avatar pic image location ip gender fans followers"
    " level source type is len length duration sentiment mention mentions",
}
_MEANINGS: Final = {
    word: frozenset(meaning for meaning, words in _WORDS.items() if word in words.split())
    for word in " ".join(_WORDS.values()).split()
}
_CHINESE = sorted((word for word in _MEANINGS if not word.isascii()), key=len, reverse=True)
_PART = re.compile(rf"{'|'.join(_CHINESE)}|[a-z]+|[^\W\d_]|@")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_REMARK = re.compile(r"(?<=.)[(（].*[)）]")
_TAKE_QUALIFIERS = frozenset({"created_at", "text", "likes", "label"})
_OWNERS = frozenset({"comment", "post"})

# The fields that are told by one meaning alone, or with an owner.
_SIMPLE: Final = {
    "title": "title",
    "link": "link",
    "platform": "platform",
    "keyword": "topic",
    "hashtag": "topics",
    "label": "label",
    "target": "target",
    "task": "task",
}

# Spelled out, so that a table's reader can tell a header made of them from a title above it.
COMMON_NAMES: Final = frozenset(
    map(
        "".join,
        product(
            ("评论", "回复", "微博", "帖子", "笔记", "视频", "作品", "留言"),
            ("id", "内容", "标题", "时间", "发布时间", "作者", "人昵称", "者昵称", "点赞数", "链接"),
        ),
    )
)


class Sense(NamedTuple):
    field: str | None  # None for a column that is known to be no field, such as 用户注册时间
    owner: Literal["comment", "post"] | None
    doubt: int = 0  # of two names for one field, that with less is taken


@lru_cache(maxsize=4096)
def sense_of(name: str) -> Sense | None:
    """None where the name says nothing."""
    words = _CAMEL_HUMP.sub(" ", _REMARK.sub("", name[:100]))
    parts = _PART.findall(words.lower() if words.isascii() else fold(words))  # `fold` loads a large table
    meant = {meaning for part in parts for meaning in _MEANINGS.get(part, ())} - {"filler"}
    if not meant:
        return None
    owner: Literal["comment", "post"] | None = (
        "comment" if "comment" in meant else "post" if "post" in meant else None
    )
    field = _field(meant - _OWNERS, owner)
    if field == "comments":  # in 视频评论数, the comments are what is counted and not whose it is
        owner = "post" if "post" in meant else None
    if all(part in _MEANINGS for part in parts):
        is_second_best = (field == "text" and "text" not in meant) or (
            field == "author" and "id" not in meant
        )
        return Sense(field, owner, int(is_second_best) + 2 * ("post" in meant and field == "author"))
    # An unknown word may qualify a name, as in 抖音评论内容, or be what it is about, as in 城市id.
    is_qualified = parts[-1] in _MEANINGS and (
        field in _TAKE_QUALIFIERS or (owner and field != "author") or (field == "author" and "name" in meant)
    )
    return Sense(field if is_qualified else None, owner, 4)


def _field(meant: Set[str], owner: str | None) -> str | None:
    if "other" in meant:
        return None
    if "count" in meant or meant in ({"like"}, {"share"}):
        counted = meant - {"count"}
        if not counted:
            return "comments" if owner == "comment" else None
        return "likes" if counted == {"like"} else "reposts" if counted == {"share"} else None
    if "person" in meant:
        return "author" if meant <= {"person", "id", "name"} else None
    if meant - {"id"} == {"parent"}:
        return "parent_id"
    if meant - {"id"} == {"thread"}:
        return "conversation"
    if meant == {"original", "id"}:
        return "repost_of"
    if meant == {"crawl", "time"}:
        return "crawled_at"
    if meant - {"text"} == {"time"}:
        return "created_at"
    if meant - {"text"} == {"id"}:
        return "id"
    if meant <= {"text", "summary"}:
        return "text"
    return _SIMPLE.get(min(meant)) if len(meant) == 1 else None
