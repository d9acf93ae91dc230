"""Invented streams of scored posts, and a live evaluator on a clock that the test turns."""

import itertools
import random
from datetime import timedelta

from tests.factories import NOON, make_record
from tingchao.alerts.engine import advance
from tingchao.alerts.evaluator import Evaluator
from tingchao.alerts.history import History
from tingchao.alerts.settings import AlertSettings
from tingchao.core.filter import Filter
from tingchao.core.incident import list_incidents
from tingchao.core.rules import DEFAULT_RULES
from tingchao.core.store import Mark

RULES = list(DEFAULT_RULES.values())
CHANNELS = {name: {"kind": "webhook", "url": "http://127.0.0.1/never-called"} for name in ("team", "boss")}

_ids = itertools.count()


def at(minutes):
    return NOON + timedelta(minutes=minutes)


def minute_of(moment):
    return (moment - NOON) / timedelta(minutes=1)


def talk(since, until, rate=2, share=0.04, label="other", topic="夜市", **fields):
    """Evenly spaced posts between two minutes, of which exactly that share is flagged."""
    records = []
    for n in range(round((until - since) * rate)):
        id = next(_ids)
        is_flagged = int((n + 1) * share) > int(n * share)
        post = {
            "created_at": at(since + n / rate),
            "text": "".join(map(chr, random.Random(id).choices(range(0x4E00, 0x5200), k=12))),
            "topics": (topic,) if topic else (),
            "voice": f"voice-{id}",
            "bullying": label if is_flagged else "none",
        }
        records.append(make_record(id, **(post | fields)))
    return records


def pile_on(since, until, rate=7, share=0.45, **fields):
    return talk(since, until, rate, share, **fields)


def past_of(records, rules=RULES, sources=None):
    marks = [
        Mark(
            key=record.post.key,
            at=record.post.created_at.timestamp(),
            topics=record.post.topics,
            conversation=record.post.conversation,
            voice=record.post.voice,
            source=record.post.source,
            labels={task: found.label for task, found in record.analysis.predictions.items()},
            scores={task: found.scores for task, found in record.analysis.predictions.items()},
            stance=record.analysis.stance,
        )
        for record in records
    ]
    history = History(rules, sources)
    history.learn(0, float("inf"), {Filter(): sorted(marks, key=lambda mark: (mark.at, mark.key))})
    return history


def incidents_in(records, rules=RULES, until=600, sources=None):
    return advance(rules, past_of(records, rules, sources), [], at(-600).timestamp(), at(until).timestamp())


class Clock:
    def __init__(self, minute=0):
        self.minute = minute

    def __call__(self):
        return at(self.minute)


class Live:
    """`told` lists (minute, news, channels) for each message that was queued."""

    def __init__(self, store):
        self.store = store
        self.clock = Clock()
        self.queued = {}
        self.restart()

    def restart(self):
        self.evaluator = Evaluator(self.store, AlertSettings(channels=CHANNELS), self._announce, self.clock)

    def run(self, minutes, records=(), late=0):
        """Evaluate at each of these minutes, with the posts that have arrived by then."""
        waiting = list(records)
        for minute in minutes:
            self.clock.minute = minute
            self.store.upsert([record for record in waiting if record.post.created_at < at(minute - late)])
            waiting = [record for record in waiting if record.post.created_at >= at(minute - late)]
            self.evaluator.evaluate()
            self.evaluator.correct()

    @property
    def told(self):
        return [(minute_of(one.at), one.news, one.channels) for one in self.queued.values() if one.channels]

    @property
    def news(self):
        return [news for _, news, _ in self.told]

    @property
    def incidents(self):
        return list_incidents(self.store.state)

    def _announce(self, incident, index):
        self.queued.setdefault((incident.id, index), incident.notices[index])
