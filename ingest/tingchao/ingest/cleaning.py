"""A post's text as it is stored: plain, with its emoticons named and nobody's handle in it."""

import html
import re
import unicodedata
from collections.abc import Iterable
from typing import Final

from tingchao.core.errors import BadRecord
from tingchao.core.post import MAX_TEXT_LENGTH
from tingchao.core.text import MASKED_HANDLE

MAX_MARKUP_LENGTH: Final = 10 * MAX_TEXT_LENGTH
MAX_TAGS: Final = 5_000

# Only a real tag makes a text HTML: people also write "x<y", ">_<" and "<三体>".
_TAG = re.compile(
    r"<(?:br\s*/?|p|div|/(?:a|b|i|u|p|em|div|span|font|strong|script|style|blockquote|li|h\d))>"
    r"|<(?:a|p|img|div|span)\s+[a-z-]+=",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&(?:#\d{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,30});")
_EMOTICON = re.compile(r"\[[^\[\]\s]{1,20}\]")
_SPACES = re.compile(r"[ \t]+")

# Controls, halves of an emoji, the zero-width spaces that Weibo appends, and glyphs of its icon font.
_UNPRINTABLE = re.compile(
    "\x1b\\[[0-9;]{0,20}m|[\x00-\x08\x0e-\x1f\x7f-\x9f\u200b\ud800-\udfff\ue600-\ue6ff\ufeff\ufffe\uffff]"
)
_LINE_BREAK = re.compile("\r\n?|[\x0b\x0c\u2028\u2029]")

_NAME_CHARACTER = r"[\w·-]"
_DOMAIN = r"[A-Za-z0-9-]{1,63}(?:\.[A-Za-z0-9-]{2,63}){1,5}"
_EMAIL = re.compile(rf"(?:@|(?<![A-Za-z0-9._+-]))[A-Za-z0-9._+-]{{1,64}}@{_DOMAIN}(?=({_NAME_CHARACTER})?)")
_QUOTED_HANDLE = re.compile(r"(//|／／|回[复復覆])\s?[@＠][^\s:：@＠/，。！？]{1,40}\s?(?=[:：])")
# A run too long for a name has the author's words in it, and a name has room for 15 Chinese characters.
_NAME = rf"[_-]{{0,9}}[^\W_](?:{_NAME_CHARACTER}{{0,29}}(?!{_NAME_CHARACTER})|{_NAME_CHARACTER}{{14}})"
_HANDLE = re.compile(rf"[@＠](?:{_DOMAIN}|{_NAME})(?=({_NAME_CHARACTER})?)")
_IN_ADDRESS = r"(?:(?!//\s?@)[!\"$-?A-Z\\^-~])"  # up to a chain, a handle, a hashtag or an emoticon
_PERSONAL_ADDRESS = re.compile(
    rf"(?:https?://|(?<![A-Za-z0-9]))(?:[a-z]{{1,10}}\.)?(?:weibo\.com|weibo\.cn|twitter\.com|x\.com|bsky\.app)"
    rf"/(?:n/[\w%-]+|{_IN_ADDRESS}+)|https?://{_DOMAIN}/users/{_IN_ADDRESS}+"
)
_VIDEO_LABEL = re.compile(rf"(?:L|(?<=[\s#])){_NAME_CHARACTER}{{1,30}}的(微博视频|秒拍视频)(?!\w)")
_LINK_LABEL = "网页链接"

_HASHTAG = re.compile(r"#([^#\s](?:[^#\n]{0,98}[^#\s])?)#")
_READ_MORE = re.compile(r"(?:(?:\.\.\.|…|\s|展开)全文c?|(?:\.\.\.|…)\s?展开|展开c)$")
_SPREADSHEET_ERRORS = ("#NAME?", "#VALUE!", "#REF!", "#DIV/0!")


def clean_text(raw: str, mentioned: Iterable[str] = ()) -> str:
    """HTML or plain text as anonymous plain text. Raises `BadRecord` past the limits of size.

    `mentioned` names the accounts in a text that has lost the spaces which end their handles.
    """
    if len(raw) > MAX_MARKUP_LENGTH:
        raise _too_long(raw)
    if "<" in raw and _TAG.search(raw):
        raw = _without_markup(raw)
    elif "&" in raw:
        raw = _ENTITY.sub(lambda entity: html.unescape(entity[0]), raw)
    for name in sorted(mentioned, key=len, reverse=True):
        raw = re.sub(f"@{re.escape(name)}(?=({_NAME_CHARACTER})?)", _mask, raw)
    return clean_plain_text(raw)


def clean_plain_text(text: str) -> str:
    """As `clean_text`, for a text in which nothing is markup. Cleaning it again changes nothing."""
    if not text.isprintable():
        text = _LINE_BREAK.sub("\n", _UNPRINTABLE.sub("", text)).replace("\xa0", " ")
    if len(text) > 2 * MAX_TEXT_LENGTH:  # too long even once its handles are masked
        raise _too_long(text)
    text = unicodedata.normalize("NFC", text)
    # Each pattern sits behind a substring test, because most posts need none of them.
    if "/" in text and "." in text:
        text = _PERSONAL_ADDRESS.sub(_LINK_LABEL, text)  # it holds a uid or a name
    if _LINK_LABEL in text:
        text = re.sub(f"(?<![A-Za-z])O{_LINK_LABEL}", _LINK_LABEL, text)  # the letter that draws the icon
    if "@" in text or "＠" in text:
        text = _QUOTED_HANDLE.sub(rf"\1{MASKED_HANDLE}", text)
        text = _HANDLE.sub(_mask, _EMAIL.sub(_mask, text))
    if "视频" in text:
        text = _VIDEO_LABEL.sub(r"\1", text)
    text = text.strip()
    if len(text) > MAX_TEXT_LENGTH:
        raise _too_long(text)
    return text


def hashtags(text: str) -> list[str]:
    """The names between pairs of `#`."""
    return [name.removesuffix("[超话]") for name in _HASHTAG.findall(text)] if "#" in text else []


def is_truncated(text: str) -> bool:
    """Whether Weibo has folded a cleaned text behind a link, or a spreadsheet has run it as a formula."""
    return text in _SPREADSHEET_ERRORS or _READ_MORE.search(text[-8:]) is not None


def _without_markup(markup: str) -> str:
    from selectolax.lexbor import LexborHTMLParser  # most files hold no HTML

    if markup.count("<") > MAX_TAGS:
        raise BadRecord(f"the text holds more than {MAX_TAGS:,} HTML tags")
    page = LexborHTMLParser(f"<body>{markup}")
    page.strip_tags(["script", "style"])
    # Innermost first, so that no node is touched after the one around it has been replaced.
    for node in reversed(page.css("a, img, br, p, div, li, blockquote")):
        if node.tag == "img":
            name = node.attributes.get("alt") or ""
            if _EMOTICON.fullmatch(name):
                node.insert_after(name)
        elif node.tag != "a":
            node.insert_after("\n")
        elif node.css_first("img[src*='_location']"):
            node.replace_with(" ")  # where the author checked in
        elif (label := node.text()).startswith("@"):
            node.replace_with(f"{MASKED_HANDLE} ")
        elif label.endswith("视频"):
            node.insert_before(" ")  # sets the name in "某某的微博视频" apart from the words before it
    return _SPACES.sub(" ", page.body.text() if page.body else "")


def _mask(handle: re.Match[str]) -> str:
    # Without the space, the words that follow would read as part of the handle.
    return f"{MASKED_HANDLE} " if handle[1] else MASKED_HANDLE


def _too_long(text: str) -> BadRecord:
    return BadRecord(f"the text has {len(text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}")
