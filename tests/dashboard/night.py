"""An invented night: a calm topic, a pile-on at 02:00 under one post, and a crawler that dies at 02:40."""

from datetime import datetime, timedelta
from itertools import count

from tests.factories import make_record
from tingchao.alerts.replayed import record_incidents
from tingchao.core.clock import BEIJING
from tingchao.core.health import SourceHealth, Stretch, source_health
from tingchao.core.record import LIVE
from tingchao.core.rules import DEFAULT_RULES
from tingchao.core.topics import Topic, watched_topics

MIDNIGHT = datetime(2026, 3, 14, tzinfo=BEIJING)
MORNING = MIDNIGHT + timedelta(hours=3, minutes=59)
TOPIC = "夜市搬迁"
THREAD = "5900016300311131"
INSULT = "她这种蠢货根本不配开口说话"
CALM = (
    "新场地的消防通道很宽敞",
    "摊位租金还没有公布",
    "周末想去吃烧烤",
    "公交线路要不要调整",
    "老街晚上安静多了",
)


def at(hour, minute=0):
    return MIDNIGHT + timedelta(hours=hour, minutes=minute)


def night_records():
    """Opinion turns against the move at 01:00. Nothing was fetched from 02:40 to 03:00."""
    ids = count(5900010000000000)

    def record(minute, **fields):
        id = next(ids)
        return make_record(
            id, created_at=at(0, minute) + timedelta(seconds=id % 60), voice=f"voice-{id}", **fields
        )

    for minute in (*range(160), *range(180, 239)):
        for place in range(2):
            stance = "none" if place else "favor" if minute < 60 else "against"
            text = f"{CALM[(minute + place) % len(CALM)]}{chr(0x4E00 + 2 * minute + place)}"
            judged = {"stance": {TOPIC: stance}, "taught": (TOPIC,), "category": "finance"}
            yield record(minute, text=text, topics=(TOPIC,), **judged)
        if 120 <= minute < 140:
            for _ in range(4):
                yield record(minute, text=INSULT, bullying="gender", ethics="immoral", conversation=THREAD)
            yield record(minute, text=f"别这样说人//@用户:{INSULT}", conversation=THREAD)
            yield record(minute, text=f"//@用户:{INSULT}", bullying=None, conversation=THREAD)


def fill_night(store, run=LIVE):
    store.upsert(list(night_records()), run)
    store.refresh()
    watched_topics(store.state).put(TOPIC, Topic(name=TOPIC, keywords=("夜市",), target=TOPIC))
    blind = Stretch(condition="blind", cause="the cookie has expired", since=at(2, 40), until=at(3))
    health = SourceHealth(name="weibo", interval_seconds=3600, checked_at=MORNING, stretches=(blind,))
    source_health(store.state).put("weibo", health)
    record_incidents(store, run, [rule for rule in DEFAULT_RULES.values() if rule.kind == "spike"])
