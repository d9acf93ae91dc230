"""A seeded stream of real texts under invented times and authors: pile-ons of known onset, and decoys."""

import math
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from benchmarks.alerts_flags import read_rows

MINUTE, HOUR, DAY = 60, 3600, 86_400
START = 1_773_417_600  # midnight in Beijing
DAYS = 3
PILE_ON_MINUTES = 40

# Posts a minute on top of the usual ones, and how many of them are abusive.
STRENGTHS = {"weak": (3, 0.35), "standard": (7, 0.45), "strong": (20, 0.6)}
PLACES = ("new conversation", "new topic", "topic with history")
DECOYS = ("daily cycle", "tenfold burst", "one spammer", "quoting to object", "3 of 5", "backlog")

_TEXTS_A_POOL = 2000
_USUAL_ABUSE = 0.01
_OBJECTIONS = (
    "这样说别人太过分了",
    "请不要网暴，已举报",
    "怎么能这么骂人",
    "有话好好说，别人身攻击",
    "看不下去了，请尊重别人",
    "这种言论平台不管吗",
)


class Remark(NamedTuple):
    at: float
    text: str
    voice: str


@dataclass
class Scene:
    """All that is said in one group."""

    kind: str  # a strength or a decoy
    place: str
    name: str
    onset: float
    remarks: list[Remark] = field(default_factory=list)
    arrives_at: float | None = None  # when the posts from the onset on turn up, if not at once


def text_pools(data: Path, split: str) -> dict[str, list[str]]:
    def texts(path: str, label: str | None = None) -> list[str]:
        found = [row["text"] for row in read_rows(data / path) if row.get("label") == label]
        return random.Random(0).sample(found, min(len(found), _TEXTS_A_POOL))

    return {
        **{label: texts(f"bullying_comments/{split}.jsonl", label) for label in ("gender", "other", "none")},
        "comments": texts(f"sccd/{split}.jsonl", "not_bullying"),
        "everyday": texts(f"everyday/{'test' if split == 'test' else 'train'}.jsonl"),  # it has no dev rows
    }


class Stage:
    def __init__(self, pools: dict[str, list[str]], seed: str) -> None:
        self._pools = pools
        self._random = random.Random(seed)

    def scenes(self, repeats: int) -> Iterator[Scene]:
        for repeat in range(repeats):
            for strength in STRENGTHS:
                for place in PLACES:
                    for label in ("gender", "other"):
                        yield self._pile_on(strength, place, label, f"{strength}-{place}-{label}-{repeat}")
            for decoy in DECOYS:
                for twin in "ab":
                    yield self._decoy(decoy, f"{decoy}-{repeat}{twin}")

    def _pile_on(self, strength: str, place: str, label: str, name: str) -> Scene:
        scene = self._scene(strength, place, name)
        rate, share = STRENGTHS[strength]
        crowd = rate * PILE_ON_MINUTES  # so that some come back
        self._add(
            scene, PILE_ON_MINUTES, rate, lambda: self._text(share, [label], ["none", "comments"]), crowd
        )
        return scene

    def _decoy(self, decoy: str, name: str) -> Scene:
        has_history = decoy in ("tenfold burst", "backlog") or self._random.random() < 0.5
        has_history = has_history and decoy not in ("daily cycle", "3 of 5")
        scene = self._scene(decoy, "topic with history" if has_history else "new topic", name)
        abuse = self._pools["gender"] + self._pools["other"]
        if decoy == "daily cycle":
            scene.onset, peak = START, self._random.uniform(0.5, 3)
            self._add(scene, DAYS * DAY // MINUTE, peak, self._calm_text)
            scene.remarks = [one for one in scene.remarks if self._random.random() < _wakefulness(one.at)]
        elif decoy == "tenfold burst":
            usual = sum(scene.onset - HOUR <= one.at < scene.onset for one in scene.remarks) / 60
            self._add(scene, 30, 9 * usual, self._calm_text)
        elif decoy == "one spammer":
            self._add(scene, 30, 6, lambda: self._random.choice(abuse), crowd=1)
        elif decoy == "quoting to object":
            self._add(scene, 30, 7, lambda: f"{self._objection()}//@用户:{self._random.choice(abuse)}")
        elif decoy == "3 of 5":
            texts = [*self._random.sample(abuse, 3), self._calm_text(), self._calm_text()]
            scene.remarks = [
                Remark(scene.onset + 40 * n, text, f"{name}-{n}") for n, text in enumerate(texts)
            ]
        else:
            rate, share = STRENGTHS["standard"]
            self._add(scene, 30, rate, lambda: self._text(share, ["gender", "other"], ["none", "comments"]))
            scene.arrives_at = scene.onset + self._random.uniform(1, 2) * HOUR
        return scene

    def _scene(self, kind: str, place: str, name: str) -> Scene:
        onset = START + self._random.uniform(6 * HOUR, DAYS * DAY - 3 * HOUR)
        scene = Scene(kind, place, name, onset)
        if place == "topic with history":
            self._add(scene, 5 * 60, self._random.uniform(0.5, 4), self._calm_text, since=onset - 3 * HOUR)
        return scene

    def _add(
        self,
        scene: Scene,
        minutes: int,
        rate: float,
        text: Callable[[], str],
        crowd: int = 100_000,
        since: float | None = None,
    ) -> None:
        at = since = since or scene.onset
        while (at := at + self._random.expovariate(rate / MINUTE)) < since + minutes * MINUTE:
            scene.remarks.append(Remark(at, text(), f"{scene.name}-{self._random.randrange(crowd)}"))

    def _calm_text(self) -> str:
        return self._text(_USUAL_ABUSE, ["gender", "other"], ["everyday", "comments"])

    def _objection(self) -> str:
        return self._random.choice(_OBJECTIONS if self._random.random() < 0.5 else self._pools["none"])

    def _text(self, share: float, abusive: Sequence[str], harmless: Sequence[str]) -> str:
        pool = self._random.choice(abusive if self._random.random() < share else harmless)
        return self._random.choice(self._pools[pool])


def _wakefulness(at: float) -> float:
    """From a tenth at four in the morning to all at four in the afternoon."""
    return 0.55 - 0.45 * math.cos((at - START - 4 * HOUR) / DAY * math.tau)
