"""How to reach Elasticsearch or Kibana, and sign in."""

from base64 import b64encode
from ssl import SSLContext, create_default_context
from typing import Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, FilePath, SecretStr, field_validator, model_validator

from tingchao.core.errors import TingchaoError


class Endpoint(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)

    url: str | None = None
    username: str | None = None
    password: SecretStr | None = None
    api_key: SecretStr | None = None  # in the encoded form that the server hands out
    ca_certs: FilePath | None = None  # the system's authorities, where none is named
    timeout_seconds: float = Field(default=30, gt=0)

    @field_validator("url")
    @classmethod
    def _is_plain_address(cls, url: str | None) -> str | None:
        if not url:
            return None
        if "@" in url:  # the address is shown in messages and logs
            raise ValueError("must not hold a password: set `username` and `password` instead")
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("must look like http://host:port or https://host:port")
        return url.rstrip("/")

    @field_validator("api_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr | None) -> SecretStr | None:
        text = key.get_secret_value().strip() if key else ""
        if not (text.isascii() and text.isprintable()):
            raise ValueError("must be the key's `encoded` value, on one line")
        return SecretStr(text) if text else None

    @model_validator(mode="after")
    def _signs_in_one_way(self) -> Self:
        if bool(self.username) != bool(self.password):
            raise ValueError("`username` and `password` go together")
        if self.api_key and self.username:
            raise ValueError("give either `api_key`, or `username` and `password`")
        return self

    def authorization(self) -> dict[str, str]:
        """The header that signs a request in, if any."""
        if self.api_key:
            return {"authorization": f"ApiKey {self.api_key.get_secret_value()}"}
        if self.password:
            pair = f"{self.username}:{self.password.get_secret_value()}"
            return {"authorization": f"Basic {b64encode(pair.encode()).decode()}"}
        return {}

    def tls(self) -> SSLContext | None:
        """None for a plain http address."""
        if urlsplit(self.url or "").scheme != "https":
            return None
        try:
            return create_default_context(cafile=self.ca_certs)
        except OSError as error:
            raise TingchaoError(
                f"{self.ca_certs} is not a readable certificate in PEM form: {error}"
            ) from error
