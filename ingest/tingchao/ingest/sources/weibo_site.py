"""The requests that m.weibo.cn's own pages make, and what its ways of refusing mean."""

from collections.abc import Iterator, Mapping
from typing import Any, Final, NamedTuple

from pydantic import BaseModel, ValidationError

from tingchao.core.errors import Outage
from tingchao.core.source import Refused, Throttled
from tingchao.ingest.counts import read_count
from tingchao.ingest.sources.context import Context
from tingchao.ingest.sources.fetching import Shape
from tingchao.ingest.sources.listing import ListingPage, Position
from tingchao.ingest.sources.settings import WeiboSettings
from tingchao.ingest.sources.weibo_items import Comment, Several, Status

MAX_PAGES: Final = 50  # the site lists no further

_NEWEST, _HOTTEST = 61, 60
_EXPIRED = "the cookie has expired. Sign in to m.weibo.cn and set the new one"


class _Envelope(BaseModel):
    ok: int = 0
    errno: int | None = None
    msg: Any = None
    url: Any = None
    data: Any = None


class _Card(BaseModel):
    mblog: Status | None = None
    card_group: Several["_Card"] = []

    def statuses(self) -> Iterator[Status]:
        if self.mblog:
            yield self.mblog
        for card in self.card_group:
            yield from card.statuses()


class _Cards(BaseModel):
    cards: Several[_Card]


class _Comments(BaseModel):
    data: Several[Comment] = []
    total_number: Any = None
    max: int | None = None  # pages, newest first
    max_id: int = 0
    max_id_type: int = 0


class _Extension(BaseModel):
    longTextContent: Any = None


class _Login(BaseModel):
    login: bool


class CommentPage(NamedTuple):
    leaf: ListingPage[Comment]
    total: int | None  # how many the post has, by Weibo's count


class WeiboSite:
    def __init__(self, settings: WeiboSettings, context: Context) -> None:
        self._context = context
        self._base = str(settings.url).rstrip("/")
        self._headers = {
            "Cookie": settings.cookie.reveal(),
            "Referer": f"{self._base}/",
            "X-Requested-With": "XMLHttpRequest",
            "MWeibo-Pwa": "1",
        } | ({"User-Agent": settings.user_agent} if settings.user_agent else {})

    def newest_posts(self, keyword: str, position: Position) -> ListingPage[Status]:
        (page,) = position or (1,)
        statuses = self._search(keyword, _NEWEST, page)
        if not statuses and page <= 2:
            self._check_login()  # a visitor is shown nothing, or the first page alone
        return ListingPage(statuses, (page + 1,), is_deepest=page >= MAX_PAGES)

    def hottest_posts(self, keyword: str) -> list[Status]:
        return self._search(keyword, _HOTTEST, 1)

    def post(self, post_id: str) -> Status | None:
        return self._get_extra("/statuses/show", post_id, Status)

    def long_text(self, post_id: object) -> object:
        extension = self._get_extra("/statuses/extend", str(post_id), _Extension)
        return extension.longTextContent if extension else None

    def newest_comments(self, post_id: str, position: Position) -> CommentPage:
        (page,) = position or (1,)
        query: dict[str, str | int] = {"id": post_id, "page": page}
        listed = self._get("/api/comments/show", query, _Comments, is_optional=True) or _Comments()
        if not listed.data and page == 2:
            self._check_login()
        is_last = bool(listed.data) and listed.max is not None and page >= listed.max
        leaf = ListingPage(listed.data, None if is_last else (page + 1,), is_deepest=page >= MAX_PAGES)
        return CommentPage(leaf, read_count(listed.total_number))

    def hottest_comments(self, post_id: str) -> Iterator[CommentPage]:
        """With the replies that are shown under each. Ids are in no order."""
        query: dict[str, str | int] = {"id": post_id, "mid": post_id, "max_id_type": 0}
        for _ in range(MAX_PAGES):
            listed = self._get("/comments/hotflow", query, _Comments) or _Comments()
            if not listed.data:
                self._check_login()
            comments = [each for comment in listed.data for each in (comment, *comment.comments)]
            yield CommentPage(ListingPage(comments, None), read_count(listed.total_number))
            if not listed.max_id:
                return
            query |= {"max_id": listed.max_id, "max_id_type": listed.max_id_type}

    def _search(self, keyword: str, order: int, page: int) -> list[Status]:
        # The container's id is a query of its own, which Weibo splits at each "&".
        container = f"100103type={order}&q={keyword.replace('&', '%26')}"
        query: dict[str, str | int] = {"containerid": container, "page_type": "searchall", "page": page}
        found = self._get("/api/container/getIndex", query, _Cards)
        return [status for card in found.cards for status in card.statuses()] if found else []

    def _check_login(self) -> None:
        envelope = self._request("/api/config", {})
        if not envelope or not _shaped(envelope.data, _Login).login:
            raise Refused(_EXPIRED)

    def _get_extra(self, path: str, post_id: str, shape: type[Shape]) -> Shape | None:
        """For optional requests, so that one post that always fails does not hold up those after it."""
        try:
            return self._get(path, {"id": post_id}, shape, is_optional=True)
        except Throttled:
            raise
        except Outage:
            return None

    def _get(
        self, path: str, query: Mapping[str, str | int], shape: type[Shape], *, is_optional: bool = False
    ) -> Shape | None:
        """None where there is nothing to show or, if the answer `is_optional`, an error page came."""
        envelope = self._request(path, query)
        if envelope is None and not is_optional:
            self._check_login()
            raise Outage("m.weibo.cn answers with a page in place of data")
        if envelope and envelope.errno and not is_optional:
            raise Outage(f"m.weibo.cn reports error {envelope.errno}")
        return _shaped(envelope.data, shape) if envelope and envelope.ok == 1 else None

    def _request(self, path: str, query: Mapping[str, str | int]) -> _Envelope | None:
        reply = self._context.http.get(self._base + path, query, self._headers)
        if reply.status == 432:
            raise Refused("Weibo blocks this account or address (HTTP 432)")
        if reply.status in (403, 418):
            raise Throttled(f"Weibo asks for fewer requests (HTTP {reply.status})")
        if 300 <= reply.status < 400:
            raise _sent_away(reply.headers.get("location"))
        if reply.status != 404:
            reply.check(self._context.clock())
        try:
            envelope = _Envelope.model_validate_json(reply.body)
        except ValidationError:
            return None
        if envelope.errno == 100005 or "过于频繁" in str(envelope.msg):
            raise Throttled("Weibo asks for fewer requests")
        if envelope.ok == -100 or (envelope.url and not envelope.data):
            raise _sent_away(envelope.url, expects_login=envelope.ok == -100)
        return envelope


def _sent_away(address: object, *, expects_login: bool = True) -> Refused:
    if expects_login and "captcha" not in str(address):
        return Refused(_EXPIRED)
    return Refused("Weibo asks for a captcha. Open m.weibo.cn in the browser that the cookie came from")


def _shaped(data: object, shape: type[Shape]) -> Shape:
    try:
        return shape.model_validate(data)
    except ValidationError:
        raise Outage("m.weibo.cn's reply is not the JSON that was expected") from None
