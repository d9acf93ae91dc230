"""One `[[sources]]` table of the settings file, by kind."""

from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    HttpUrl,
    JsonValue,
    model_validator,
)

from tingchao.core.topics import Phrase, Phrases
from tingchao.ingest.ids import decimal_id
from tingchao.ingest.sources.secret import Secret

DAY_SECONDS = 86_400


def _post_id(given: object) -> str:
    # Only the id is kept of a link, which may also hold the author's uid.
    last_part = str(given).partition("?")[0].partition("#")[0].strip("/ ").rpartition("/")[2]
    post_id = str(decimal_id(last_part))
    if not (post_id.isascii() and post_id.isdigit()):
        raise ValueError("give a Weibo post's id or link")
    return post_id


_ONE_OR_MORE = BeforeValidator(lambda given: [given] if isinstance(given, str | int) else given)
Keywords = Annotated[Phrases, _ONE_OR_MORE]
PostIds = Annotated[
    tuple[Annotated[str, BeforeValidator(_post_id)], ...], Field(max_length=1000), _ONE_OR_MORE
]
Timelines = Annotated[tuple[Literal["home", "mentions", "comments"], ...], _ONE_OR_MORE]
Hashtag = Annotated[str, AfterValidator(lambda tag: tag.strip("# ")), Field(pattern=r"^[\w·]{1,100}$")]
Interval = Annotated[float, Field(ge=1, le=DAY_SECONDS)]
Lookback = Annotated[float, Field(ge=0, le=24 * 365)]
Rate = Annotated[float, Field(ge=0.01)]


class RateLimit(NamedTuple):
    spacing_seconds: float
    burst: int = 1  # requests that may go at once after a rest

    @property
    def head_start_seconds(self) -> float:
        return (self.burst - 1) * self.spacing_seconds


class _Source(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    name: Annotated[str, Field(pattern=r"^\w[\w. -]{0,63}$")]
    interval_seconds: Interval = 60
    topic: Phrase | None = None  # given to every post

    @property
    def rate_limit(self) -> RateLimit:
        return RateLimit(1.0)


class _PacedSource(_Source):
    requests_per_minute: Rate = 20

    @property
    def rate_limit(self) -> RateLimit:
        return RateLimit(60 / self.requests_per_minute)


class WeiboSettings(_PacedSource):
    kind: Literal["weibo"]
    cookie: Secret
    keywords: Keywords | None = None  # those of the watched topics, where this is left out
    posts: PostIds = ()
    follow_threads: int = Field(default=5, ge=0, le=100)
    follow_comments_per_hour: float = Field(default=30, gt=0)
    lookback_hours: Lookback = 1
    user_agent: str | None = None
    url: HttpUrl = HttpUrl("https://m.weibo.cn")


class WeiboApiSettings(_Source):
    kind: Literal["weibo-api"]
    token: Secret
    timelines: Timelines = ()
    posts: PostIds = ()
    keywords: Keywords = ()
    interval_seconds: Interval = 1000
    requests_per_day: int = Field(default=100, ge=10)
    lookback_hours: Lookback = 1
    url: HttpUrl = HttpUrl("https://api.weibo.com")
    search_url: HttpUrl = HttpUrl("https://c.api.weibo.com")

    @model_validator(mode="after")
    def _reads_something(self) -> Self:
        if not (self.timelines or self.posts or self.keywords):
            raise ValueError("name at least one of timelines, posts and keywords")
        return self

    @property
    def rate_limit(self) -> RateLimit:
        # The burst comes out of the quota, so that no 24 hours hold more than all of it.
        burst = min(self.requests_per_day // 10, 100)
        return RateLimit(DAY_SECONDS / (self.requests_per_day - burst), burst)


class FeedSettings(_Source):
    kind: Literal["rss"]
    url: Secret  # it often holds an access key
    interval_seconds: Interval = 300


class MastodonSettings(_PacedSource):
    kind: Literal["mastodon"]
    url: HttpUrl
    hashtags: Annotated[tuple[Hashtag, ...], Field(min_length=1, max_length=1000), _ONE_OR_MORE]
    token: Secret | None = None
    requests_per_minute: Rate = 50


class FolderSettings(_Source):
    kind: Literal["folder"]
    path: Annotated[Path, AfterValidator(Path.expanduser)]
    interval_seconds: Interval = 10


class WeiboSpiderSettings(_Source):
    kind: Literal["weibospider-kafka"]
    bootstrap_servers: str = Field(pattern=r"^(([\w.-]+|\[[0-9a-fA-F:]+\])(:\d{1,5})?(, *|$))+$")
    kafka_topic: str = Field(pattern=r"^[A-Za-z0-9._-]{1,249}$")
    interval_seconds: Interval = 10


class PluginSettings(_PacedSource):
    kind: Literal["plugin"]
    plugin: str
    options: dict[str, JsonValue] = {}
    secret: Secret | None = None


SourceSettings = Annotated[
    WeiboSettings
    | WeiboApiSettings
    | FeedSettings
    | MastodonSettings
    | FolderSettings
    | WeiboSpiderSettings
    | PluginSettings,
    Field(discriminator="kind"),
    # So that a table with no kind is told the kinds, as one with a wrong kind is.
    BeforeValidator(lambda table: {"kind": ""} | table if isinstance(table, dict) else table),
]
