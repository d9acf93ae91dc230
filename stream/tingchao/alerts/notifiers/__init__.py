"""The channels that reach people. Each counts a message as sent only once the other side says so."""

from collections.abc import Callable
from typing import Final, NamedTuple

from tingchao.alerts.notifier import Notifier
from tingchao.alerts.notifiers.mail import Mail
from tingchao.alerts.notifiers.web import DingTalk, Feishu, Slack, Webhook, WeCom
from tingchao.alerts.settings import ChannelSettings


class Channel(NamedTuple):
    notifier: Notifier
    merges_bytes: int  # how much of a burst one message may hold
    rest_seconds: float  # between two messages


# DingTalk and WeCom allow 20 messages a minute, and DingTalk answers more with a ten-minute lock.
_KINDS: Final[dict[str, tuple[Callable[[ChannelSettings], Notifier], int, float]]] = {
    "dingtalk": (DingTalk, DingTalk.MAX_BYTES, 3.5),
    "feishu": (Feishu, Feishu.MAX_BYTES, 1),
    "wecom": (WeCom, WeCom.MAX_BYTES, 3.5),
    "slack": (Slack, Slack.MAX_BYTES, 1.1),
    "webhook": (Webhook, 0, 0),
    "email": (Mail, 100_000, 3.5),
}


def open_channel(settings: ChannelSettings) -> Channel:
    notifier, merges_bytes, rest_seconds = _KINDS[settings.kind]
    return Channel(notifier(settings), merges_bytes, rest_seconds)
