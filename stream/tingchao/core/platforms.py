"""The platforms that are known by name, and where a post on each can be found."""

import re
from typing import Final

DEFAULT_PLATFORM: Final = "weibo"

# For each platform, the shapes of its ids and the page that each names. A link must come from ids
# alone, since the addresses that crawlers save hold account names and tokens.
_PAGES: Final = {
    "weibo": {r"([3-9]\d{15})": "https://m.weibo.cn/detail/{}"},
    "douyin": {r"(\d{19})": "https://www.douyin.com/video/{}"},
    "kuaishou": {r"(3x[0-9a-z]{8,20})": "https://www.kuaishou.com/short-video/{}"},
    "bilibili": {
        r"(BV[0-9A-Za-z]{10})": "https://www.bilibili.com/video/{}",
        r"(?:av)?(\d{7,16})": "https://www.bilibili.com/video/av{}",
        r"(\d{17,19})": "https://t.bilibili.com/{}",
    },
    "xiaohongshu": {r"([0-9a-f]{24})": "https://www.xiaohongshu.com/explore/{}"},
    "zhihu": {
        r"(\d{7,19})": "https://www.zhihu.com/answer/{}",
        r"article-(\d+)": "https://zhuanlan.zhihu.com/p/{}",
        r"zvideo-(\d+)": "https://www.zhihu.com/zvideo/{}",
    },
    "tieba": {r"(\d{7,12})": "https://tieba.baidu.com/p/{}"},
}

PLATFORMS: Final = tuple(_PAGES)


def link_to(platform: str, post_id: str) -> str | None:
    """None unless the id has the shape of the platform's own: any other would lead to a stranger's post."""
    for shape, page in _PAGES.get(platform, {}).items():
        if found := re.fullmatch(shape, post_id, re.ASCII):
            return page.format(found[1])
    return None
