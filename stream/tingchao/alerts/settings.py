"""The `[alerts]` table of the settings: rules, channels and the daily digest."""

from datetime import time
from ipaddress import ip_address
from typing import Annotated, Any, Literal, Self
from urllib.parse import SplitResult, urlsplit

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    field_validator,
    model_validator,
)

from tingchao.core.filter import RunName
from tingchao.core.measurement import Language
from tingchao.core.rules import DEFAULT_RULES, Rule

_Address = Annotated[str, Field(pattern=r"^[!-?A-~]+@[!-?A-~]+$")]


class ChannelSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    kind: Literal["dingtalk", "feishu", "wecom", "slack", "webhook", "email"]
    url: SecretStr  # whoever knows a robot's URL can post as it
    secret: SecretStr | None = None  # the signing secret, or the mail password
    language: Language | None = None  # that of [alerts], where none is named
    sender: _Address | None = None
    to: list[_Address] = []

    @property
    def address(self) -> SplitResult:
        return urlsplit(self.url.get_secret_value().strip())

    @property
    def is_local(self) -> bool:
        try:
            return ip_address(self.address.hostname or "").is_loopback
        except ValueError:
            return self.address.hostname == "localhost"

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        schemes = ("smtps", "smtp") if self.kind == "email" else ("https", "http")
        try:
            is_whole = self.address.scheme in schemes and self.address.hostname and self.address.port != 0
        except ValueError:  # its message would quote the URL
            is_whole = False
        if not is_whole:
            raise ValueError(f"the url must be like {schemes[0]}://host/… or {schemes[1]}://host:port/…")
        if self.kind == "email" and not (self.sender and self.to):
            raise ValueError("an email channel needs `sender` and `to`")
        if self.kind in ("wecom", "slack") and self.secret:
            raise ValueError(f"{self.kind} does not sign messages, so it takes no secret")
        return self


def _over_its_default(fields: Any) -> Any:
    default = DEFAULT_RULES.get(str(fields.get("name"))) if isinstance(fields, dict) else None
    is_same_kind = default and fields.get("kind", default.kind) == default.kind
    return default.model_dump() | fields if default and is_same_kind else fields


class AlertSettings(BaseModel):
    model_config = ConfigDict(extra="forbid")

    # An entry that is named like a default rule states only what it changes.
    rules: list[Annotated[Rule, BeforeValidator(_over_its_default)]] = []
    channels: dict[RunName, ChannelSettings] = {}
    language: Language = "zh"
    dashboard_url: Annotated[str, Field(pattern=r"^https?://[^\s<>]+$", max_length=200)] | None = None
    lateness_minutes: int = Field(default=15, ge=1, le=180)
    interval_seconds: float = Field(default=5, ge=0.1, le=60)
    digest_at: time | Literal["never"] = time(9)  # Beijing time

    @field_validator("digest_at")
    @classmethod
    def _has_no_offset(cls, at: time | str) -> time | str:
        if isinstance(at, time) and at.tzinfo:
            raise ValueError('write it in Beijing time with no offset, such as "09:00"')
        return at

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        names = [rule.name for rule in self.rules]
        if len(set(names)) < len(names):
            raise ValueError(f"two rules are named {max(names, key=names.count)!r}")
        for rule in self.rules:
            if unknown := set(rule.channels) - set(self.channels):
                raise ValueError(f"the rule {rule.name!r} names {min(unknown)!r}, which is not a channel")
        return self
