"""Chat robots and the signed webhook. Three of the vendors report failures inside HTTP 200."""

import base64
import hmac
from typing import Any, ClassVar

import httpx
import orjson

from tingchao.alerts.notifier import Message, Undelivered
from tingchao.alerts.notifiers.secrecy import Secrets
from tingchao.alerts.settings import ChannelSettings
from tingchao.core.clock import Clock, now

TIMEOUT_SECONDS = 10

_LONGEST_ANSWER = 300
_LONGEST_WAIT_SECONDS = 3600


class _Endpoint:
    def __init__(self, settings: ChannelSettings, clock: Clock = now) -> None:
        self._url = settings.address.geturl()
        self._secret = settings.secret.get_secret_value().encode() if settings.secret else None
        self._clock = clock
        self._secrets = Secrets(settings)

    def _post(
        self, body: bytes, query: dict[str, str] | None = None, headers: dict[str, str] | None = None
    ) -> httpx.Response:
        """The response, if its status is one of success."""
        try:
            response = httpx.post(
                httpx.URL(self._url).copy_merge_params(query) if query else self._url,
                content=body,
                headers={"Content-Type": "application/json; charset=utf-8", **(headers or {})},
                timeout=TIMEOUT_SECONDS,
            )
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            raise Undelivered(self._scrubbed(f"{type(error).__name__}: {error}"), retry=True) from None
        if not response.is_success:
            wait = response.headers.get("Retry-After", "")
            raise Undelivered(
                self._answer(response),
                retry=response.status_code in (408, 429) or response.is_server_error,
                wait_seconds=min(float(wait), _LONGEST_WAIT_SECONDS) if wait.isdecimal() else 0,
            )
        return response

    def _answer(self, response: httpx.Response) -> str:
        return f"HTTP {response.status_code} {self._scrubbed(response.text)}".rstrip()

    def _scrubbed(self, text: str) -> str:
        # Cut last, or the cut could leave the start of a token, too short to be known.
        return self._secrets.removed_from(" ".join(text.split())[: 10 * _LONGEST_ANSWER])[:_LONGEST_ANSWER]


class _Robot(_Endpoint):
    MAX_BYTES: ClassVar[int]  # of text
    CODE_FIELD: ClassVar[str] = "errcode"
    REFUSALS: ClassVar[frozenset[int]]  # any other code is worth another try
    WAITS: ClassVar[dict[int, float]]  # for the codes of rate limits

    def _confirmed(self, payload: dict[str, Any], query: dict[str, str] | None = None) -> str:
        response = self._post(orjson.dumps(payload), query)
        try:
            code = int(response.json()[self.CODE_FIELD])
        except (ValueError, LookupError, TypeError):  # a proxy's page, not the vendor's word
            raise Undelivered(self._answer(response), retry=True) from None
        if code != 0:
            wait = self.WAITS.get(code, 0)
            raise Undelivered(self._answer(response), retry=code not in self.REFUSALS, wait_seconds=wait)
        return self._answer(response)


class DingTalk(_Robot):
    MAX_BYTES = 18_000
    REFUSALS = frozenset({300001, 310000, 400101, 400102, 430101, 430102, 430103, 430104, 460101})
    WAITS: ClassVar = {130101: 600, 410100: 600}

    def send(self, message: Message) -> str:
        query = None
        if self._secret:
            milliseconds = str(int(self._clock().timestamp() * 1000))
            signed = f"{milliseconds}\n".encode() + self._secret
            query = {"timestamp": milliseconds, "sign": _signature(self._secret, signed)}
        return self._confirmed(
            {"msgtype": "text", "text": {"content": fitted(message, self.MAX_BYTES)}}, query
        )


class Feishu(_Robot):
    MAX_BYTES = 18_000
    CODE_FIELD = "code"
    REFUSALS = frozenset({9499, 19021, 19022, 19024})
    WAITS: ClassVar = {11232: 60}

    def send(self, message: Message) -> str:
        payload = {"msg_type": "text", "content": {"text": fitted(message, self.MAX_BYTES)}}
        if self._secret:
            seconds = str(int(self._clock().timestamp()))
            # Unlike DingTalk's, the time and the secret are the key, and the message is empty.
            payload |= {"timestamp": seconds, "sign": _signature(f"{seconds}\n".encode() + self._secret, b"")}
        return self._confirmed(payload)


class WeCom(_Robot):
    MAX_BYTES = 2048
    REFUSALS = frozenset({40058, 93000})
    WAITS: ClassVar = {45009: 60}

    def send(self, message: Message) -> str:
        return self._confirmed({"msgtype": "text", "text": {"content": fitted(message, self.MAX_BYTES)}})


class Slack(_Endpoint):
    MAX_BYTES = 4000

    def send(self, message: Message) -> str:
        text = fitted(message, self.MAX_BYTES).replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
        response = self._post(orjson.dumps({"text": text, "mrkdwn": False}))
        if response.text.strip() != "ok":
            raise Undelivered(self._answer(response), retry=True)
        return self._answer(response)


class Webhook(_Endpoint):
    def send(self, message: Message) -> str:
        body = orjson.dumps(message.model_dump(exclude={"facts"}) | message.facts)
        headers = {}
        if self._secret:
            seconds = str(int(self._clock().timestamp()))
            digest = hmac.digest(self._secret, f"{seconds}.".encode() + body, "sha256").hex()
            headers = {"X-Tingchao-Timestamp": seconds, "X-Tingchao-Signature": f"sha256={digest}"}
        return self._answer(self._post(body, headers=headers))


def fitted(message: Message, max_bytes: int) -> str:
    """The text within a limit in bytes. The body is what gets cut, so that the link survives."""
    excess = len(message.text.encode()) - max_bytes
    if excess <= 0:
        return message.text
    body = message.body.encode()[: -excess - len("…".encode())].decode(errors="ignore")
    return message.model_copy(update={"body": body + "…"}).text


def _signature(key: bytes, message: bytes) -> str:
    return base64.b64encode(hmac.digest(key, message, "sha256")).decode()
