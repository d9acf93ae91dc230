"""A post's text as it is stored: plain, with its emoticons named and what points to a person masked."""

import html
import re
import unicodedata
from collections.abc import Iterable
from typing import Final

from tingchao.core.errors import BadRecord
from tingchao.core.post import MAX_TEXT_LENGTH
from tingchao.core.text import MASKED_HANDLE
from tingchao.ingest.masking import MASKED_IDENTITY, MASKED_PHONE, mask_known_handles, masked, without_author

MAX_MARKUP_LENGTH: Final = 10 * MAX_TEXT_LENGTH
MAX_TAGS: Final = 5_000

# Only a real tag makes a text HTML: people also write "x<y", ">_<" and "<三体>".
_TAG = re.compile(
    r"<(?:br\s*/?|p|div|/(?:a|b|i|u|p|em|div|span|font|strong|script|style|blockquote|li|h\d))>"
    r"|<(?:a|p|img|div|span)\s+[a-z-]+=",
    re.IGNORECASE,
)
# In a text that is HTML, any other "<" is still the author's own.
_BARE_BRACKET = re.compile(
    r"<(?!!--|/?(?:[abipsu]|br|hr|em|h\d|[uod]l|li|t[rdh]|div|img|span|font|strong|small|su[bp]|del|code|pre|wbr"
    r"|table|tbody|thead|script|style|blockquote|figure|figcaption|section|video|svg|html|head|body)\s*/?>"
    r"|/[a-z][a-z0-9]*>|[a-z][a-z0-9]*(?:\s+[a-z][a-z0-9:_-]*){1,9}=)",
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

_HASHTAG = re.compile(r"#([^#\s](?:[^#\n]{0,98}[^#\s])?)#")
# On these a hashtag runs from its # to the next space or mark. Xiaohongshu also has #name[话题]#.
_OPEN_HASHTAG_PLATFORMS = frozenset(
    {"douyin", "kuaishou", "xiaohongshu", "tiktok", "instagram", "twitter", "x"}
)
_OPEN_HASHTAG = re.compile(
    r"https?://[!-~]+|#([^#\n\[]{1,100})\[话题\]#?"
    rf"|#(?!\d+\b)((?:[\w·]|{MASKED_HANDLE}|{re.escape(MASKED_PHONE)}|{re.escape(MASKED_IDENTITY)}){{1,30}})"
)
_READ_MORE = re.compile(r"(?:(?:\.\.\.|…|\s|展开)全文c?|(?:\.\.\.|…)\s?展开|展开c)$")
_SPREADSHEET_ERRORS = ("#NAME?", "#VALUE!", "#REF!", "#DIV/0!")


def clean_text(raw: str, mentioned: Iterable[str] = (), authors: Iterable[str] = ()) -> str:
    """HTML or plain text as anonymous plain text. Raises `BadRecord` past the limits of size.

    `mentioned` names the accounts in a text that has lost the spaces which end their handles.
    `authors` are the names that its author goes by, which are dropped from its start.
    """
    if len(raw) > MAX_MARKUP_LENGTH:
        raise _too_long(raw)
    if "<" in raw and _TAG.search(raw):
        raw = _without_markup(raw)
    elif "&" in raw:
        raw = _ENTITY.sub(lambda entity: html.unescape(entity[0]), raw)
    if mentioned:
        raw = mask_known_handles(raw, mentioned)
    for name in authors:
        raw = without_author(raw, name)
    return clean_plain_text(raw)


def clean_plain_text(text: str) -> str:
    """As `clean_text`, for a text in which nothing is markup. Cleaning it again changes nothing."""
    if not text.isprintable():
        text = _LINE_BREAK.sub("\n", _UNPRINTABLE.sub("", text)).replace("\xa0", " ")
    if len(text) > 2 * MAX_TEXT_LENGTH:  # too long even once its handles are masked
        raise _too_long(text)
    text = masked(unicodedata.normalize("NFC", text)).strip()
    if len(text) > MAX_TEXT_LENGTH:
        raise _too_long(text)
    return text


def hashtags(text: str, platform: str = "weibo") -> list[str]:
    """The hashtags in a cleaned text, as that platform writes them. Most put a name between two `#`."""
    if "#" not in text:
        return []
    if platform in _OPEN_HASHTAG_PLATFORMS:
        return [name for found in _OPEN_HASHTAG.findall(text) if (name := "".join(found).strip())]
    return [name.removesuffix("[超话]").removesuffix("[话题]") for name in _HASHTAG.findall(text)]


def is_truncated(text: str) -> bool:
    """Whether Weibo has folded a cleaned text behind a link, or a spreadsheet has run it as a formula."""
    return text in _SPREADSHEET_ERRORS or _READ_MORE.search(text[-8:]) is not None


def _without_markup(markup: str) -> str:
    from selectolax.lexbor import LexborHTMLParser  # most files hold no HTML

    if markup.count("<") > MAX_TAGS:
        raise BadRecord(f"the text holds more than {MAX_TAGS:,} HTML tags")
    page = LexborHTMLParser(f"<body>{_BARE_BRACKET.sub('&lt;', markup)}")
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


def _too_long(text: str) -> BadRecord:
    return BadRecord(f"the text has {len(text):,} characters, and the limit is {MAX_TEXT_LENGTH:,}")
