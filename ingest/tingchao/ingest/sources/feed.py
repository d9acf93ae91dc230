"""RSS and Atom feeds. Weibo posts from RSSHub keep their Weibo ids, and so merge with other copies."""

import calendar
import html
import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, Final
from urllib.parse import urljoin, urlsplit

import feedparser
from pydantic import BaseModel, HttpUrl, ValidationError

from tingchao.core.errors import BadRecord, Outage, TingchaoError
from tingchao.core.post import Precision
from tingchao.core.source import Page
from tingchao.ingest.door import Draft
from tingchao.ingest.ids import decimal_id
from tingchao.ingest.sources.context import Context, address_id, fingerprint
from tingchao.ingest.sources.fetching import Reply
from tingchao.ingest.sources.settings import FeedSettings
from tingchao.ingest.times import read_time

ENTRIES_KEPT: Final = 2000
MAX_REDIRECTS: Final = 3
ARTICLE_LENGTH: Final = 10_000  # characters of markup

_WEIBO_POST = re.compile(
    r"https://(?:weibo\.com/(?P<uid>\d+)|m\.weibo\.cn/(?:status|detail))/(?P<id>\w{8,19})"
)
# RSSHub leads a post with a link to its author, and follows it with its original, video and top comments.
_BYLINE = re.compile(r'(?:<img[^<>]*>)*<a href="https://weibo\.com/\d+"[^<>]*>.{0,600}?</a>:(?:&ensp;|\s)')
_APPENDIX = re.compile(r"<blockquote|<br clear=")
_REPOST = re.compile(r"<blockquote(?:> - 转发| style=\"background)")


class _Bookmark(BaseModel):
    seen: list[str] = []  # newest first
    validators: dict[str, str] = {}  # headers that let the server answer "not modified"


class FeedSource:
    def __init__(self, settings: FeedSettings, context: Context) -> None:
        self._context = context
        try:
            self._url = str(HttpUrl(settings.url.reveal()))
        except ValidationError:
            raise TingchaoError("the url is not an http or https address") from None

    def poll(self, cursors: Mapping[str, Any]) -> Iterator[Page]:
        name = fingerprint(self._context.key, self._url)
        bookmark = _Bookmark.model_validate(cursors.get(name, {}))
        reply = self._fetch(bookmark.validators)
        if reply.status == 304:
            return
        reply.check(self._context.clock())
        drafts = {str(draft.id): draft for draft in map(self._draft, _entries(reply))}
        known = set(bookmark.seen)
        posts = self._context.admit_all(draft for key, draft in drafts.items() if key not in known)
        # A feed has no second page. If all is new but the first entry, which may be pinned, some went by.
        is_overrun = bool(known) and len(drafts) > 1 and known.isdisjoint(list(drafts)[1:])
        gone = [key for key in bookmark.seen if key not in drafts]
        validators = {
            asked: reply.headers[given]
            for asked, given in (("If-None-Match", "etag"), ("If-Modified-Since", "last-modified"))
            if given in reply.headers and reply.headers[given].isascii()
        }
        yield Page(
            posts,
            {name: _Bookmark(seen=[*drafts, *gone[:ENTRIES_KEPT]], validators=validators)},
            "more was posted between two polls than the feed holds" if is_overrun else None,
        )

    def _fetch(self, validators: Mapping[str, str]) -> Reply:
        url = self._url
        for _ in range(MAX_REDIRECTS + 1):
            reply = self._context.http.get(url, headers=validators)
            if reply.status not in (301, 302, 303, 307, 308):
                return reply
            url = _redirected(url, reply.headers.get("location", ""))
        raise Outage(f"the feed redirects more than {MAX_REDIRECTS} times")

    def _draft(self, entry: Any) -> Draft:
        created_at, precision = _stated_time(entry) or (self._context.clock(), "rough")
        draft = Draft(
            id=None,
            created_at=created_at,
            precision=precision,
            text=_markup(entry.get("content", [entry.get("summary_detail")])[0]),
            author=entry.get("author"),
        )
        address = entry.get("id") or entry.get("link") or entry.get("title") or str(draft.text)
        if weibo := _WEIBO_POST.fullmatch(address) or _WEIBO_POST.fullmatch(entry.get("link", "")):
            return _as_weibo_post(draft, weibo)
        if ":" not in address:  # "42" is unique only on its own server
            address = f"{urlsplit(self._url).hostname} {address}"
        draft.id, draft.platform, draft.kind = address_id(address), "rss", "post"
        title, body = _markup(entry.get("title_detail")), str(draft.text)
        # A short post's title is only its start. An article is judged by its opening.
        draft.text = f"<p>{'' if title[:20] in body[:200] else title}</p>{body[:ARTICLE_LENGTH]}"
        draft.truncated = len(body) > ARTICLE_LENGTH
        return draft


def _redirected(url: str, location: str) -> str:
    """Only within the server that the operator named, or up from its http port to https."""
    try:
        old, new = urlsplit(url), urlsplit(urljoin(url, location))
    except ValueError:
        raise Outage("the feed redirects to something that is not an address") from None
    if new.netloc != old.netloc or new.scheme not in (old.scheme, "https"):
        raise TingchaoError("the feed has moved to another server. Set its new url")
    return new.geturl()


def _entries(reply: Reply) -> list[Any]:
    if b"<!ENTITY" in reply.body:
        raise Outage("the feed declares XML entities, which can swell without limit")
    # As a stream: feedparser would take bytes for the name of a file. The anonymiser strips markup later.
    stream, headers = io.BytesIO(reply.body), {"content-type": reply.headers.get("content-type", "")}
    try:
        feed = feedparser.parse(
            stream, response_headers=headers, sanitize_html=False, resolve_relative_uris=False
        )
    except Exception as error:  # it raises all kinds on broken markup, and no feed may stop the process
        raise Outage(f"the feed cannot be parsed ({type(error).__name__})") from None
    if not feed.get("version"):
        raise Outage("the reply is not an RSS or Atom feed")
    return list(feed.entries)


def _stated_time(entry: Any) -> tuple[datetime, Precision] | None:
    field = "published" if "published" in entry else "updated"
    fields = dict(entry)
    # feedparser takes a time with no zone for UTC, and is asked only about zones such as "PDT".
    for stated in (fields.get(field), (parsed := fields.get(f"{field}_parsed")) and calendar.timegm(parsed)):
        with suppress(BadRecord):
            return read_time(stated)
    return None


def _markup(detail: Any) -> str:
    if not detail:
        return ""
    return html.escape(detail.value) if detail.type == "text/plain" else str(detail.value)


def _as_weibo_post(draft: Draft, address: re.Match[str]) -> Draft:
    markup = str(draft.text)
    byline = _BYLINE.match(markup)
    words = _APPENDIX.split(markup[byline.end() if byline else 0 :], maxsplit=1)[0]
    draft.id = decimal_id(address["id"])
    draft.author = address["uid"] or draft.author
    draft.text = f"<p>{words}</p>"
    draft.kind = "repost" if _REPOST.search(markup) else None
    # RSSHub removes the link to the rest of a long post, and leaves the dots before it.
    draft.truncated = "..." in words[-12:]
    return draft
