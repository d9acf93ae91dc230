"""HTTP for sources: paced, bounded in size and time, and with failures that quote no address or header."""

import ssl
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from importlib.metadata import version
from typing import Final, TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from tingchao.core.errors import BadRecord, Outage, TingchaoError
from tingchao.core.source import Refused, Throttled
from tingchao.ingest.times import read_time

MAX_REPLY_BYTES: Final = 8 * 2**20
TIMEOUT_SECONDS: Final = 20.0

_HEADERS = {"User-Agent": f"tingchao/{version('tingchao')}", "Accept-Encoding": "gzip"}

Shape = TypeVar("Shape", bound=BaseModel)


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    headers: httpx.Headers
    body: bytes

    def check(self, now: datetime) -> None:
        """Raise what a status other than success usually means."""
        if self.status == 429:
            raise Throttled("the server asks for fewer requests (HTTP 429)", self._retry_seconds(now))
        if self.status in (401, 403):
            raise Refused(f"the server denies access (HTTP {self.status})")
        if not 200 <= self.status < 300:
            raise Outage(f"the server answers HTTP {self.status}")

    def parsed(self, shape: type[Shape]) -> Shape:
        try:
            return shape.model_validate_json(self.body)
        except ValidationError:
            raise Outage("the server's reply is not the JSON that was expected") from None

    def _retry_seconds(self, now: datetime) -> float | None:
        stated = self.headers.get("retry-after") or self.headers.get("x-ratelimit-reset", "")
        if stated.isdecimal() and len(stated) < 7:
            return int(stated)
        with suppress(BadRecord):
            return (read_time(stated)[0] - now).total_seconds()
        return None


class Fetcher:
    """Follows no redirect by itself, so a cookie or token only goes where the operator sent it."""

    def __init__(self, await_turn: Callable[[], None]) -> None:
        self._await_turn = await_turn
        self._client: httpx.Client | None = None

    def get(
        self,
        url: str,
        params: Mapping[str, str | int] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Reply:
        """Waits for the source's rate limit first. Any status is returned; no reply raises `Outage`."""
        self._await_turn()
        self._client = self._client or _new_client()
        try:
            with self._client.stream("GET", url, params=params, headers=headers) as response:
                return Reply(response.status_code, response.headers, _body(response))
        except (httpx.LocalProtocolError, UnicodeEncodeError):
            raise TingchaoError("a cookie, token or user agent must be one line of ASCII") from None
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise Outage(f"the server cannot be reached ({type(error).__name__})") from None

    def close(self) -> None:
        if self._client:
            self._client.close()


def _new_client() -> httpx.Client:
    try:
        return httpx.Client(headers=_HEADERS, timeout=TIMEOUT_SECONDS, verify=_trusted_certificates())
    except (ImportError, ValueError, OSError, httpx.InvalidURL):
        raise TingchaoError("SSL_CERT_FILE or a proxy variable is wrong. SOCKS needs httpx[socks]") from None


@cache  # loading them costs more than a poll
def _trusted_certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()


def _body(response: httpx.Response) -> bytes:
    # One layer of gzip swells a chunk a thousandfold at most. Others would outgrow memory before the check.
    if response.headers.get("content-encoding", "gzip").lower() not in ("gzip", "identity"):
        raise Outage("the server's reply is compressed in a way that was not asked for")
    deadline = time.monotonic() + TIMEOUT_SECONDS
    body = bytearray()
    for chunk in response.iter_bytes():
        body += chunk
        if len(body) > MAX_REPLY_BYTES:
            raise Outage(f"the server's reply is larger than {MAX_REPLY_BYTES >> 20} MiB")
        if time.monotonic() > deadline:
            raise Outage(f"the server's reply takes longer than {TIMEOUT_SECONDS:.0f} s")
    return bytes(body)
