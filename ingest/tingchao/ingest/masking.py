"""Replaces what points to a person in a text by a word that says what stood there.

The model is trained on exactly these words: it tells doxxing by them.
"""

import re
from collections.abc import Iterable
from typing import Final

from tingchao.core.text import MASKED_HANDLE

MASKED_PHONE: Final = "[手机号]"
MASKED_IDENTITY: Final = "[身份证号]"
MASKED_PROFILE: Final = "[主页链接]"
MASKED_LINK: Final = "网页链接"  # as Weibo itself shows a link

_NAME_CHARACTER = r"[\w·-]"
_DOMAIN = r"[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{2,63}){1,5}"
_EMAIL = re.compile(rf"(?:@|(?<![A-Za-z0-9._+-]))[A-Za-z0-9._+-]{{1,64}}@{_DOMAIN}(?=({_NAME_CHARACTER})?)")
_QUOTED_HANDLE = re.compile(r"(//|／／|回[复復覆])\s?[@＠][^\s:：@＠/，。！？]{1,40}\s?(?=[:：])")
# Names may start with emoji, which a spreadsheet turns into question marks.
_ORNAMENTS = r"[_?°\u2600-\u27bf\ufe0f\U0001f300-\U0001faff-]{0,9}"
# A run too long for a name has the author's words in it, and a name has room for 15 Chinese characters.
_NAME = rf"{_ORNAMENTS}[^\W_](?:{_NAME_CHARACTER}{{0,29}}(?!{_NAME_CHARACTER})|{_NAME_CHARACTER}{{14}})"
_HANDLE = re.compile(rf"[@＠](?:{_DOMAIN}|{_NAME})(?=({_NAME_CHARACTER})?)")
# Chinese has no spaces, so a typed handle runs into the words after it. These start such words, and
# seldom stand inside a name: speaking to or about someone, and the commonest abuse.
_WORDS_AFTER_A_NAME = re.compile(
    r"[你妳您](?:[就是个個这這那真也还還才又别別不没沒有算给給去快该該等配要敢能会會们們他她它好太很说說]"
    r"|[妈媽爸爹娘丫家脑腦长長]|怎[么麼]|全家|到底|简直|凭什么|为什么|最好|活该)"
    r"|[他她](?:[就是真妈媽]|全家|家住)|[这這那][个個种種人货貨女男]|[就真]?是[个個条條]|真是|[真好太][蠢丑贱賤]"
    r"|我(?:要|会|一定|迟早)?(?:[弄杀殺打砍捅]|知道你)|[脑腦]子|长得|全家|家住|不要脸|[真好太]?[恶噁]心|[去该該]死"
    r"|怎么不|[给給]我[滚滾闭等]|[快赶]紧?[滚滾]|[滚滾](?:[出开開蛋吧]|$)|闭嘴|[操草艹日][你尼泥]"
    r"|[死臭大老]?(?:[傻煞沙][逼比笔屄叉bB]|婊|[贱賤][人货貨种逼]|[废廢]物|垃圾|人渣|畜[生牲]|[脑腦][残殘瘫]"
    r"|智障|弱智|白[痴癡]|蠢[货貨猪]|[杂雜][种種碎]|混蛋|王八|狗东西|[肥母][猪狗]|[骚騷]货|丑八怪|神经病|有病)"
    r"|(?<![a-z])(?i:nmsl|cnm|sb)$"
)

_IN_ADDRESS = r"(?:(?!//\s?@)[!\"$-?A-Z\\^-~])"  # up to a chain, a handle, a hashtag or an emoticon
_ADDRESS = re.compile(
    rf"(?:(?i:https?)://|(?<![A-Za-z0-9]))({_DOMAIN}/@?{_IN_ADDRESS}*)"
    r"((?:(?<=[/@=])[^\W\0-\x7f](?:(?!(?i:http|www))[\w·-]){0,29})?)"  # a name in Chinese, or mere words
)
# Each is matched against an address in lower case, from the start of any part of its host.
_PROFILE = re.compile(
    r"(?:^|\.)(?:"
    r"(?<!^s\.)weibo\.c(?:om|n)/(?:(?:u|n|p|profile)/|[\w%.-]+(?:/(?:profile|home|info)?)?(?:[?,.;!)]|$))"
    r"|(?:twitter|x|instagram|facebook)\.com/[\w.]+/?(?:[?,;!)]|$)|bsky\.app/profile/[^/]+/?$|t\.me/\w"
    r"|(?:ies)?douyin\.com/(?:share/)?user/|(?:kuaishou|gifshow|chenzhongtech)\.com/(?:profile|u|fw/user)/"
    r"|space\.bilibili\.com/|bilibili\.com/space/|xiaohongshu\.com/user/|(?:zhihu|douban)\.com/(?:people|org)/"
    r"|tieba\.baidu\.com/(?:home|i)/|qzone\.qq\.com/\d|toutiao\.com/c/user/|linkedin\.com/in/"
    r"|youtube\.com/(?:channel|user|c)/)|^[^/]+/(?:users/|@)"
)
# Other links to these hold an account's name or uid too, or are short links that may lead to a profile.
_NAMES_AN_ACCOUNT = re.compile(
    r"(?:^|\.)(?:weibo\.c(?:om|n)|(?:twitter|x|v\.douyin|v\.kuaishou|xhslink)\.com|bsky\.app|b23\.tv)/."
)
_ENDS_BEFORE_A_NAME = re.compile(r"(?:weibo\.c(?:om|n)/(?:n/)?|/people/|/@|[?&]un=)$")

_GAP = r"[ .－—-]?"
_DIGITS = re.compile(r"\d(?:\D?\d){8}|[一幺][三四五六七八九][零〇一幺二三四五六七八九]{9}")
_IDENTITY = re.compile(
    r"(?<!\d)[1-8１-８]\d{5}[ -]?(?:(?:19|20|１９|２０)\d\d[01０１]\d[0-3０-３]\d[ -]?\d{3}[\dXxＸｘ]"
    r"|[2-9]\d(?:0[1-9]|1[0-2])[0-3]\d{4})(?!\d)"  # the older ones have 15 digits
)
_PHONE = re.compile(
    rf"(?<!\d)(?:(?:\(?(?:[+＋]|00)?86\)?{_GAP})?(?<!0\.)[1１][3-9３-９]\d{_GAP}\d{{4}}{_GAP}\d{{4}}"
    r"(?!(?<=00000)[元块人次个万亿美倍年])"  # a round amount
    r"|1 [3-9](?: \d){9}"
    r"|(?<!\.)[(（]?0(?:10|2\d|[3-9]\d\d)[)）]?[ －—-]?[2-9]\d{2,3}[ -]?\d{4}"
    r"|\+[1-9]\d{0,2}[ -]\(?\d{2,4}\)?[ -]?\d{3,4}(?:[ -]?\d{3,4})?)(?!\d)"
    r"|[一幺](?!三五七九)[三四五六七八九][零〇一幺二三四五六七八九]{9}"
)
_VIDEO_LABEL = re.compile(rf"(?:L|(?<=[\s#])){_NAME_CHARACTER}{{1,30}}的(微博视频|秒拍视频)(?!\w)")


def masked(text: str) -> str:
    """Masking a text again changes nothing."""
    # Each pattern sits behind a quick test, because most posts need none of them.
    if "/" in text and "." in text:
        text = _ADDRESS.sub(_mask_address, text)
    if MASKED_LINK in text:
        text = re.sub(f"(?<![A-Za-z])O{MASKED_LINK}", MASKED_LINK, text)  # the letter that draws the icon
    if has_handles := "@" in text or "＠" in text:
        text = _EMAIL.sub(_mask_whole, _QUOTED_HANDLE.sub(rf"\1{MASKED_HANDLE}", text))
    if _DIGITS.search(text):
        text = _PHONE.sub(MASKED_PHONE, _IDENTITY.sub(MASKED_IDENTITY, text))
    if has_handles:
        text = _HANDLE.sub(_mask_handle, text)
    return _VIDEO_LABEL.sub(r"\1", text) if "视频" in text else text


def mask_known_handles(text: str, names: Iterable[str]) -> str:
    for name in sorted(names, key=len, reverse=True):
        text = re.sub(f"@{re.escape(name)}(?=({_NAME_CHARACTER})?)", _mask_whole, text)
    return text


def without_author(text: str, name: str) -> str:
    """Crawlers that copy a page's words often take its byline with them: "小周:今天没赶上船"."""
    start = text.find(name, 0, len(name) + 3) if name else -1
    if start < 0 or text[:start].strip(" \n@【["):
        return text
    rest = text[start + len(name) :]
    # A short name may also be the first word of a sentence, so only a colon or a line's end proves it.
    byline = re.match(r"[】\]]?\s*[:：\n]" if len(name) < 3 else r"[】\]]?\s*[:：]|[】\]\s]", rest)
    return rest[byline.end() :] if byline else text


def _mask_whole(handle: re.Match[str]) -> str:
    # Without the space, the words that follow would read as part of the handle.
    return f"{MASKED_HANDLE} " if handle[1] else MASKED_HANDLE


def _mask_handle(handle: re.Match[str]) -> str:
    words = _words_after_name(handle[0][1:])
    return f"{MASKED_HANDLE} {words}" if words else _mask_whole(handle)


def _mask_address(found: re.Match[str]) -> str:
    address, words = found[1].lower(), found[2]
    if words and _ENDS_BEFORE_A_NAME.search(address):
        return MASKED_PROFILE + _words_after_name(words)
    if _PROFILE.search(address):
        return MASKED_PROFILE + words
    return MASKED_LINK + words if _NAMES_AN_ACCOUNT.search(address) else found[0]


def _words_after_name(run: str) -> str:
    words = _WORDS_AFTER_A_NAME.search(run, 2)  # no name is shorter
    return run[words.start() :] if words else ""
