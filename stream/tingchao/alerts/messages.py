"""What people read: numbers and a link, in Chinese or English."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from tingchao.alerts.notifier import Message
from tingchao.alerts.settings import AlertSettings
from tingchao.core.incident import Incident, News
from tingchao.core.measurement import Group, Language
from tingchao.core.store import Tally

_INCIDENTS_IN_DIGEST = 5
_LONGEST_NAME = 60
# Anyone can coin a hashtag, so a name must not be able to mention people, hold markup or be a link.
_DEFUSED = str.maketrans("<>@&/.", "＜＞＠＆／．")

_WORDS = {
    "opened": ("Alert", "告警"),
    "worse": ("Worse", "恶化"),
    "reminder": ("Still open", "仍在持续"),
    "resolved": ("Resolved", "已恢复"),
    "topic": ("topic “{}”", "话题「{}」"),
    "conversation": ("conversation {}", "讨论串 {}"),
    "all": ("all posts", "全部帖子"),
    "target": ("stance toward “{}”", "对「{}」的立场"),
    "claim": ("claim refuted by “{}”", "被「{}」驳斥的说法"),
    "source": ("source “{}”", "数据源「{}」"),
    "going on": ("Since {0:%m-%d %H:%M} (UTC+8): {2}", "自 {0:%m-%d %H:%M} 起：{2}"),
    "over": (
        "{0:%m-%d %H:%M} to {1:%m-%d %H:%M} (UTC+8). At its peak: {2}",
        "{0:%m-%d %H:%M} 至 {1:%m-%d %H:%M}。峰值：{2}",
    ),
    "blind": ("Source blind: it stays open until posts are seen again.", "数据源失联：恢复采集前保持开启。"),
    "digest": ("[tingchao] Daily digest, {:%Y-%m-%d}", "[听潮] 每日摘要 {:%Y-%m-%d}"),
    "totals": (
        "Last 24 hours: {0:,} posts, {1:,} of {2:,} scored were flagged. Incidents: {3}, still open: {4}.",
        "过去 24 小时：共 {0:,} 条，已评分的 {2:,} 条中有 {1:,} 条被标记。事件 {3} 起，其中 {4} 起未恢复。",
    ),
    "test": ("[tingchao] Test", "[听潮] 测试"),
    "test body": ("Alerts will arrive here.", "告警将发送到这里。"),
    "title": ("[tingchao] {}: {}, {}", "[听潮] {}：{}，{}"),
}


@dataclass(frozen=True, slots=True)
class Writer:
    language: Language
    dashboard_url: str

    @classmethod
    def of(cls, settings: AlertSettings, channel: str, local_url: str) -> Self:
        language = settings.channels[channel].language or settings.language
        return cls(language, (settings.dashboard_url or local_url).rstrip("/"))

    def news(self, id: str, news: News, incident: Incident) -> Message:
        numbers = _one_line(incident.peak.describe(self.language))
        course = "over" if news == "resolved" and incident.resolved_at else "going on"
        lines = [self._say(course, incident.started_at, incident.resolved_at, numbers)]
        if incident.blind:
            lines.append(self._say("blind"))
        facts = incident.model_dump(mode="json", include={"id", "status", "started_at", "peak"})
        return Message(
            id=id,
            title=self._say("title", self._say(news), incident.rule, self._name(incident.group)),
            body="\n".join(lines),
            link=f"{self.dashboard_url}/incidents/{incident.id}",
            facts={"news": news, "incident": facts | incident.summary()},
        )

    def digest(self, at: datetime, day: Tally, incidents: Sequence[Incident]) -> Message:
        still_open = sum(incident.resolved_at is None for incident in incidents)
        largest = sorted(incidents, key=lambda incident: -incident.peak.flagged)[:_INCIDENTS_IN_DIGEST]
        totals = self._say("totals", day.posts, day.abusive, day.scored, len(incidents), still_open)
        lines = (
            f"- {self._name(incident.group)}: {_one_line(incident.peak.describe(self.language))}"
            for incident in largest
        )
        return Message(
            id=f"digest-{at:%Y-%m-%d}",
            title=self._say("digest", at),
            body="\n".join([totals, *lines]),
            link=f"{self.dashboard_url}/incidents",
            facts={"news": "digest", "posts": day.posts, "flagged": day.abusive, "incidents": len(incidents)},
        )

    def test(self) -> Message:
        return Message(
            id=f"test-{secrets.token_hex(4)}",
            title=self._say("test"),
            body=self._say("test body"),
            link=f"{self.dashboard_url}/incidents",
            facts={"news": "test"},
        )

    def _name(self, group: Group) -> str:
        name = group.name if len(group.name) <= _LONGEST_NAME else group.name[:_LONGEST_NAME] + "…"
        return self._say(group.by, _one_line(name))

    def _say(self, phrase: str, *values: object) -> str:
        return _WORDS[phrase][self.language == "zh"].format(*values)


def _one_line(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text).translate(_DEFUSED)
