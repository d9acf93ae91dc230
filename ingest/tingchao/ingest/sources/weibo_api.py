"""Weibo's open API: the token owner's timelines, comments under chosen posts, and the paid search."""

from collections.abc import Callable, Iterator, Mapping
from datetime import timedelta
from functools import partial
from typing import Any, Final

from pydantic import BaseModel

from tingchao.core.errors import BadRecord, Outage, TingchaoError
from tingchao.core.source import Page, Refused, Throttled
from tingchao.ingest.sources.context import Context
from tingchao.ingest.sources.listing import ListingCursor, ListingPage, Position, walk
from tingchao.ingest.sources.round_robin import Listing, in_turn
from tingchao.ingest.sources.settings import WeiboApiSettings
from tingchao.ingest.sources.weibo_items import Comment, Several, Status
from tingchao.ingest.times import read_time

PAGE_SIZE: Final = 50

_TIMELINES = {"home": "statuses/home_timeline", "mentions": "statuses/mentions", "comments": "comments/to_me"}
_RATE_LIMITED = {10022, 10023, 10024}
_TOKEN_REFUSED = {21301, 21314, 21315, 21316, 21317, 21319, 21327, 21332}
_NOT_PERMITTED = {10004, 10005, 10006, 10014, 21335}
_GONE = {20003, 20101}
_SEARCH_PAGES = 20  # of one query

StatusOrComment = Status | Comment
Fetch = Callable[[ListingCursor, Position], ListingPage[StatusOrComment]]


class _Answer(BaseModel):
    error_code: int | None = None
    statuses: Several[Status] = []
    comments: Several[Comment] = []
    next_cursor: int | None = None


class _Gone(TingchaoError):
    pass


class WeiboApiSource:
    def __init__(self, settings: WeiboApiSettings, context: Context) -> None:
        self._settings = settings
        self._context = context
        self._headers = {"Authorization": f"OAuth2 {settings.token.reveal()}"}

    def poll(self, cursors: Mapping[str, Any]) -> Iterator[Page]:
        settings = self._settings
        since = self._context.clock() - timedelta(hours=settings.lookback_hours)
        listings: dict[str, Listing] = {}

        def add(name: str, fetch: Fetch, start: ListingCursor, topics: tuple[str, ...] = ()) -> None:
            progress = ListingCursor.model_validate(cursors.get(name, start))
            listings[name] = partial(self._read, name, progress, fetch, topics)

        for timeline in settings.timelines:
            add(
                f"{timeline} timeline",
                partial(self._by_id, _TIMELINES[timeline], {}),
                ListingCursor(since=since),
            )
        for post_id in settings.posts:
            add(
                f"comments under {post_id}",
                partial(self._by_id, "comments/show", {"id": post_id}),
                ListingCursor(),
            )
        for keyword in settings.keywords:
            topics = () if settings.topic else (keyword,)
            add(f"search for {keyword}", partial(self._by_time, keyword), ListingCursor(since=since), topics)
        return in_turn(listings, cursors)

    def _read(
        self, name: str, progress: ListingCursor, fetch: Fetch, topics: tuple[str, ...]
    ) -> Iterator[Page]:
        try:
            yield from walk(
                name, progress, partial(fetch, progress), lambda e: self._context.admit(e.draft(topics))
            )
        except _Gone:
            yield Page(missed=f"{name}: it is deleted or private. Take it out of the settings")

    def _by_id(
        self, path: str, query: Mapping[str, str], progress: ListingCursor, position: Position
    ) -> ListingPage[StatusOrComment]:
        bounds = {"since_id": progress.reached, "max_id": position[0] if position else 0}
        answer = self._get(self._settings.url, path, {**query, **bounds})
        entries: list[StatusOrComment] = [*answer.statuses, *answer.comments]
        numbers = [entry.number for entry in entries if entry.number and not entry.is_pinned]
        # Pages come short where Weibo hides a post, so only these two signs mean the end.
        if not numbers or answer.next_cursor == 0:
            return ListingPage(entries, None)
        return ListingPage(entries, (min(numbers) - 1,))  # max_id is inclusive

    def _by_time(
        self, keyword: str, progress: ListingCursor, position: Position
    ) -> ListingPage[StatusOrComment]:
        """A query gives 1,000 posts at most, so each page is asked for as a new query with an earlier end."""
        end, page = position or (int(self._context.clock().timestamp()) + 1, 1)
        # Left on, `dup` and `antispam` would hide the copied posts that a pile-on consists of.
        query = {"sort": "time", "endtime": end, "page": page, "dup": 0, "antispam": 0, "q": keyword}
        statuses = self._get(self._settings.search_url, "search/statuses/limited", query).statuses
        try:
            earlier = int(read_time(statuses[-1].created_at)[0].timestamp()) + 1 if statuses else end
        except BadRecord:
            earlier = end
        if earlier < end:
            return ListingPage(statuses, (earlier, 1))
        return ListingPage(statuses, (end, page + 1), is_deepest=page >= _SEARCH_PAGES)

    def _get(self, server: object, path: str, query: Mapping[str, Any]) -> _Answer:
        url = f"{str(server).rstrip('/')}/2/{path}.json"
        reply = self._context.http.get(url, {**query, "count": PAGE_SIZE}, self._headers)
        if reply.status >= 400 and b"error_code" not in reply.body:
            reply.check(self._context.clock())
        if reply.body.strip() == b"[]":  # how a post with no comments may be answered
            return _Answer()
        answer = reply.parsed(_Answer)
        _raise_for(answer.error_code)
        if not answer.model_fields_set & {"statuses", "comments"}:
            raise Outage("the API's reply holds neither posts nor comments")
        return answer


def _raise_for(code: int | None) -> None:
    if code in _RATE_LIMITED:
        raise Throttled(f"the API's rate limit is used up (error {code})")
    if code in _TOKEN_REFUSED:
        raise Refused(f"the access token is expired, revoked or wrong (error {code}). Set a new one")
    if code in _NOT_PERMITTED:
        raise Refused(f"the app or its address may not use this part of the API (error {code})")
    if code:
        raise (_Gone if code in _GONE else Outage)(f"the API reports error {code}")
