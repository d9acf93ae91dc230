"""Which platform a table is from, by what it calls it, by its links or by its columns' names."""

import re
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from typing import Final, NamedTuple

from tingchao.core.errors import BadRecord
from tingchao.core.post import MAX_NAME_LENGTH


class _Signs(NamedTuple):
    names: tuple[str, ...]
    jargon: tuple[str, ...]  # words that only its tables have in their columns' names
    address: str  # of a post, whose id is the group


_SIGNS: Final = {
    "weibo": _Signs(("微博", "新浪微博", "sina weibo", "sina"), ("博文",), r"weibo\.c(?:om|n)/\w+/(\w{8,})"),
    "douyin": _Signs(("抖音", "dy"), ("aweme",), r"douyin\.com/(?:share/)?(?:video|note)/(\d+)"),
    "kuaishou": _Signs(("快手", "ks"), (), r"kuaishou\.com/short-video/(\w+)"),
    "bilibili": _Signs(
        ("哔哩哔哩", "b站", "bili"), ("bvid", "rpid", "up主"), r"bilibili\.com/video/(?:av)?(BV\w+|\d+)"
    ),
    "xiaohongshu": _Signs(
        ("小红书", "xhs", "rednote"),
        ("笔记",),
        r"xiaohongshu\.com/(?:explore|discovery/item|search_result)/([0-9a-f]{24})",
    ),
    "zhihu": _Signs(("知乎",), (), r"zhihu\.com/(?:question/\d+/)?answer/(\d+)"),
    "tieba": _Signs(("贴吧", "百度贴吧"), (), r"tieba\.baidu\.com/p/(\d+)"),
}
_BY_NAME = {name: platform for platform, signs in _SIGNS.items() for name in signs.names}
_SITES = {  # with those that serve their pictures
    "weibo": ("weibo", "sinaimg"),
    "douyin": ("douyin", "douyinpic", "iesdouyin"),
    "kuaishou": ("kuaishou", "yximgs"),
    "bilibili": ("bilibili", "hdslb"),
    "xiaohongshu": ("xiaohongshu", "xhscdn"),
    "zhihu": ("zhihu", "zhimg"),
    "tieba": ("tieba.baidu",),
}
_BY_SITE = {site: platform for platform, sites in _SITES.items() for site in sites}
_SITE = re.compile(r"https?://(?:[\w-]+\.)*?(tieba\.baidu|\w+)\.c(?:om|n)/")
_TELLING_ID = re.compile(
    r"(?P<douyin>[67]\d{18})|(?P<kuaishou>3x\w{8,20})|(?P<bilibili>BV\w{10})"
    r"|(?P<xiaohongshu>[0-9a-f]{8}0{8}[0-9a-f]{8})"
)
_ADDRESSES = {platform: re.compile(signs.address, re.ASCII) for platform, signs in _SIGNS.items()}


class Linked(NamedTuple):
    platform: str
    id: str


@lru_cache(maxsize=64)
def platform_named(name: str) -> str:
    """The name under which a platform's posts are stored. Any other keeps its own. Raises `BadRecord`."""
    if ":" in name or len(name) > MAX_NAME_LENGTH or not name.isprintable():
        raise BadRecord(f"a platform's name is at most {MAX_NAME_LENGTH} characters, with no colon")
    return _BY_NAME.get(name.lower(), name.lower())


def post_at(link: object) -> Linked | None:
    """The post that a link leads to."""
    for platform, address in _ADDRESSES.items():
        if isinstance(link, str) and (found := address.search(link)):
            return Linked(platform, found[1])
    return None


def platform_shown(columns: Iterable[str], ids: Iterable[object], addresses: Iterable[str]) -> str | None:
    """The platform that a table's names point to or, failing that, most of its ids or addresses."""
    header = " ".join(columns).lower()
    named = [
        platform
        for platform, signs in _SIGNS.items()
        if any(word in header for word in (platform, signs.names[0], *signs.jargon))
    ]
    if len(named) == 1:
        return named[0]
    sites = (_BY_SITE.get(site[1]) if (site := _SITE.match(link)) else None for link in addresses)
    return _most(map(platform_of_id, ids)) or _most(sites)


def platform_of_id(post_id: object) -> str | None:
    """For the platforms whose ids look like no other's."""
    found = _TELLING_ID.fullmatch(str(post_id))
    return found.lastgroup if found else None


def _most(platforms: Iterable[str | None]) -> str | None:
    counts = Counter(platforms)
    return next((platform for platform, count in counts.items() if 2 * count > counts.total()), None)
