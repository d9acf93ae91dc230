"""What the invented town of 雾汀 posts. A language model wrote the lines that are recombined here."""

import random
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from importlib.resources import files
from itertools import count

import orjson

from tingchao.app.teaching.examples import Example
from tingchao.core.claims import Evidence
from tingchao.core.post import Post
from tingchao.core.topics import Topic
from tingchao.ingest.anonymiser import Anonymiser
from tingchao.ingest.door import Draft
from tingchao.models.training.examples import plain_words

SOURCE = "demo"
TOPICS = [Topic(name=name, target=name) for name in ("夜市搬迁", "共享单车涨价", "中学推迟到校")]

_PILE_ON_TOPIC = "女司机停车视频"
_PILE_ON_LASTS = timedelta(minutes=6)
_PILE_ON_EVERY = timedelta(minutes=45)
_POSTS_A_SECOND = 1.0
_PILE_ON_POSTS_A_SECOND = 1.2  # on top of those
_STANCES = {"favor": "favor", "against": "against", "ordinary": "none"}  # by kind of line
_RESIDENTS = 5000
_STANDALONE = frozenset({"本地新闻"})  # headlines make no sense joined up


class Town:
    """Chatter on several topics from `since` on, and now and then a pile-on in one new conversation."""

    def __init__(self, voice_key: bytes, *, since: datetime, pile_on_at: datetime) -> None:
        self._anonymiser = Anonymiser(voice_key, source=SOURCE)
        self._pile_on_at = pile_on_at
        self._next_at = since
        self._random = random.Random(0)
        self._ids = count(1)
        rows = [
            orjson.loads(line)
            for name in ("posts.jsonl", "claims.jsonl")
            for line in (files("tingchao.demo") / name).read_bytes().splitlines()
        ]
        self.evidence = [Evidence(**row) for row in rows if "title" in row]
        self._chatter = [row for row in rows if "topic" in row and row["topic"] != _PILE_ON_TOPIC]
        self._pile_on = [row for row in rows if row.get("topic") == _PILE_ON_TOPIC]
        self._alike: dict[tuple[str, str], list[str]] = defaultdict(list)
        for row in (*self._chatter, *self._pile_on):
            self._alike[row["topic"], row["kind"]].append(row["text"])
        self.stance_examples = {
            topic.name: [
                Example(plain_words(row["text"]), _STANCES[row["kind"]])
                for row in self._chatter
                if row["topic"] == topic.name and row["kind"] in _STANCES
            ]
            for topic in TOPICS
        }
        self._conversations = {topic: number for number, (topic, _) in enumerate(self._alike)}

    def posts_until(self, moment: datetime) -> Iterator[Post]:
        """The posts that were not given before."""
        while (at := self._next_at) <= moment:
            piling = at >= self._pile_on_at and (at - self._pile_on_at) % _PILE_ON_EVERY < _PILE_ON_LASTS
            rate = _POSTS_A_SECOND + piling * _PILE_ON_POSTS_A_SECOND
            self._next_at += timedelta(seconds=self._random.expovariate(rate))
            is_chatter = self._random.uniform(0, rate) < _POSTS_A_SECOND
            yield self._post(self._random.choice(self._chatter if is_chatter else self._pile_on), at)

    def _post(self, row: dict[str, str], at: datetime) -> Post:
        return self._anonymiser.admit(
            Draft(
                id=f"demo-{next(self._ids)}",
                platform=SOURCE,
                created_at=at.replace(microsecond=0).isoformat(),
                text=self._text(row["topic"], row["kind"], row["text"]),
                author=f"resident-{self._random.randrange(_RESIDENTS)}",
                topics=[row["topic"]],
                conversation=f"demo-thread-{self._conversations[row['topic']]}",
                likes=int(self._random.paretovariate(1.2)) - 1,
            )
        )

    def _text(self, topic: str, kind: str, line: str) -> str:
        if kind == "objection":
            return f"{line}//@someone:{self._random.choice(self._alike[topic, 'abuse'])}"
        if kind == "abuse" and self._random.random() < 0.4:
            return self._alike[topic, kind][0]  # a copy-paste wave
        second = self._random.choice(self._alike[topic, kind])
        if kind not in ("ordinary", "favor", "against") or topic in _STANDALONE or second == line:
            return line
        return f"{line}{'' if line[-1] in '？！。]' else '。'}{second}"
