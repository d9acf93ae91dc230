"""Hashtag timelines of a Mastodon server, most of which need no account."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, Final
from urllib.parse import quote

from pydantic import AliasPath, BaseModel, Field, RootModel

from tingchao.core.errors import TingchaoError
from tingchao.core.source import Page, Refused
from tingchao.ingest.door import Draft
from tingchao.ingest.sources.context import Context, address_id
from tingchao.ingest.sources.fetching import Reply
from tingchao.ingest.sources.round_robin import in_turn
from tingchao.ingest.sources.settings import MastodonSettings

PAGE_SIZE: Final = 40


class _Tag(BaseModel):
    name: str


class _Status(BaseModel):
    id: str
    uri: str  # the same on every server, unlike the id
    created_at: Any = None
    content: str = ""
    in_reply_to_id: str | None = None
    author: Any = Field(default=None, validation_alias=AliasPath("account", "url"))
    tags: list[_Tag] = []
    favourites_count: Any = None
    reblogs_count: Any = None
    replies_count: Any = None


class _Timeline(RootModel[list[_Status]]):
    pass


class _Instance(BaseModel):
    access: dict[str, str] = Field(
        default={}, validation_alias=AliasPath("configuration", "timelines_access", "hashtag_feeds")
    )


class MastodonSource:
    def __init__(self, settings: MastodonSettings, context: Context) -> None:
        self._settings = settings
        self._context = context
        self._base = str(settings.url).rstrip("/")
        self._headers = {"Authorization": f"Bearer {settings.token.reveal()}"} if settings.token else {}

    def poll(self, cursors: Mapping[str, Any]) -> Iterator[Page]:
        # Ids mean nothing on another server, so its name is part of the cursor's.
        names = {f"#{tag} at {self._settings.url.host}": tag for tag in self._settings.hashtags}
        listings = {name: partial(self._read, name, tag, cursors.get(name)) for name, tag in names.items()}
        self._check_timelines_are_open()
        return in_turn(listings, cursors)

    def _read(self, name: str, tag: str, newest: str | None) -> Iterator[Page]:
        # `min_id` pages forward from the cursor. `since_id` would jump to the present and leave a gap.
        while statuses := self._timeline(tag, newest):
            if statuses[0].id == newest:
                raise TingchaoError("the server ignores min_id, so it cannot be read without gaps")
            newest = statuses[0].id
            drafts = (self._draft(status, tag) for status in reversed(statuses))
            yield Page(self._context.admit_all(drafts), {name: newest})
        if newest is None:
            yield Page(cursors={name: "0"})  # whatever comes from now on is wanted

    def _timeline(self, tag: str, newest: str | None) -> list[_Status]:
        query: dict[str, str | int] = {"limit": PAGE_SIZE, **({"min_id": newest} if newest else {})}
        reply = self._get(f"/api/v1/timelines/tag/{quote(tag)}", query)
        if reply.status == 404:  # nobody has used the tag yet
            return []
        if reply.status in (401, 422):
            raise Refused("the server wants a valid access token for its hashtag timelines")
        reply.check(self._context.clock())
        return reply.parsed(_Timeline).root

    def _check_timelines_are_open(self) -> None:
        """A closed timeline, and an address that is no Mastodon server, both look like an unused tag."""
        reply = self._get("/api/v2/instance", {})
        reply.check(self._context.clock())
        levels = set(reply.parsed(_Instance).access.values())
        if levels and not levels & ({"public", "authenticated"} if self._headers else {"public"}):
            raise Refused("the server has closed its hashtag timelines. Set a token, or use another server")

    def _get(self, path: str, query: Mapping[str, str | int]) -> Reply:
        return self._context.http.get(self._base + path, query, self._headers)

    def _draft(self, status: _Status, tag: str) -> Draft:
        return Draft(
            id=address_id(status.uri),
            platform="mastodon",
            created_at=status.created_at,
            text=status.content,
            author=status.author,
            topics=[tag, *(other.name for other in status.tags if other.name.lower() != tag.lower())],
            kind="comment" if status.in_reply_to_id else "post",
            conversation=address_id(f"{self._base}/{status.in_reply_to_id or status.id}"),
            likes=status.favourites_count,
            reposts=status.reblogs_count,
            comments=status.replies_count,
        )
