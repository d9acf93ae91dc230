"""Decides when an incident calls for a message, and on which channels. Uses the wall clock."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta

from tingchao.alerts.history import History
from tingchao.core.incident import Incident, News, Notice
from tingchao.core.rules import Rule, Silence

_CLEARLY_MORE = 1.5  # times the flagged posts last reported: late posts alone add a few


@dataclass(frozen=True, slots=True)
class Pager:
    now: datetime
    lateness: timedelta
    rules: Mapping[str, Rule]
    channels: Collection[str]
    silences: Iterable[Silence]
    history: History

    def noticed(self, incident: Incident) -> Incident:
        """The incident with one more notice, if one is due."""
        notice = self._due(incident)
        return incident.model_copy(update={"notices": (*incident.notices, notice)}) if notice else incident

    def _due(self, incident: Incident) -> Notice | None:
        told = _since_last_closing(incident.notices)
        if not incident.would_page or (incident.resolved_at and not told):
            return None
        informed = {channel for notice in told for channel in notice.channels}
        is_silenced = any(map(incident.is_silenced_by, self.silences))
        if incident.resolved_at:
            return self._notice("resolved", incident, () if is_silenced else informed)
        if is_silenced:
            return None
        wanted = self._wanted_channels(incident)
        if (not told or wanted - informed) and self._is_current(incident):
            return self._notice("opened", incident, wanted - informed)
        if not told:
            return None
        for worse in incident.worsenings[-1:]:
            if self._is_recent(worse.until) and worse.flagged >= _CLEARLY_MORE * told[-1].flagged:
                return self._notice("worse", incident, wanted)
        rule = self.rules.get(incident.rule)
        is_overdue = rule and self.now - told[-1].at >= timedelta(minutes=rule.repeat_minutes)
        if is_overdue and incident.status != "acknowledged":
            return self._notice("reminder", incident, wanted)
        return None

    def _is_current(self, incident: Incident) -> bool:
        """It has only just opened or, found late in a backlog or an import, it is still going on."""
        lately = (self.now - self.lateness).timestamp(), self.now.timestamp()
        return self._is_recent(incident.opened_at) or any(
            self.history.detector(rule).is_going_on(signal.group, *lately, incident)
            for signal in incident.signals
            if (rule := self.rules.get(signal.rule)) and rule.enabled
        )

    def _is_recent(self, at: datetime | None) -> bool:
        return at is not None and self.now - at <= self.lateness

    def _wanted_channels(self, incident: Incident) -> set[str]:
        wanted: set[str] = set()
        for signal in incident.signals:
            named = self.rules[signal.rule].channels if signal.rule in self.rules else ()
            # If none of the rule's channels exists any more, use all channels.
            wanted.update(set(named).intersection(self.channels) or self.channels)
        return wanted

    def _notice(self, news: News, incident: Incident, channels: Iterable[str]) -> Notice:
        return Notice(news=news, at=self.now, channels=tuple(sorted(channels)), flagged=incident.peak.flagged)


def _since_last_closing(notices: tuple[Notice, ...]) -> tuple[Notice, ...]:
    closings = [index for index, notice in enumerate(notices) if notice.news == "resolved"]
    return notices[closings[-1] + 1 :] if closings else notices
