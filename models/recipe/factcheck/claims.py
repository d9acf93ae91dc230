"""The labelled claims to train and choose on, each with the library that it is checked against."""

import json
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from tingchao.core.claims import VERDICTS, Evidence, Label
from tingchao.models.factcheck.index import Index
from tingchao.models.factcheck.wording import simplify, statements

Split = Literal["train", "dev"]

_WRITTEN = Path(__file__).with_name("written.jsonl")  # by a language model, about invented places
_CHATTER = ("我已经告诉家里人了", "现在都不知道该怎么办", "邻居也这么说", "今天才知道", "有点慌", "记住了")


@dataclass(slots=True)
class Claim:
    text: str
    label: Label
    gold: set[str]  # the ids of the rows that settle it
    index: Index
    origin: str


def load_claims(data: Path, split: Split) -> list[Claim]:
    wikipedia = Index(map(Evidence.model_validate, _rows(data / "cfever" / "corpus.jsonl")))
    held_out = {row["claim"] for name in ("dev", "test") for row in _rows(data / "cfever" / f"{name}.jsonl")}
    claims = [
        Claim(simplify(row["claim"]), row["label"], set().union(*row["gold_sets"]), wikipedia, "cfever")
        for row in _rows(data / "cfever" / f"{split}.jsonl")
        if split == "dev" or row["claim"] not in held_out
    ]
    return claims + _rumours(data, split)


def _rumours(data: Path, split: Split) -> list[Claim]:
    """Rebuttals and notices, which read nothing like an encyclopedia, and posts that they do not concern."""
    rows = [row for number, row in enumerate(_rows(_WRITTEN)) if (number % 5 == 4) == (split == "dev")]
    index = Index(map(Evidence.model_validate, rows))
    dice = random.Random(0)
    claims = []
    for row in rows:
        for label in VERDICTS:
            for text in map(simplify, row[label]):
                chatty = not text.isascii() and dice.random() < 0.2
                wording = f"{text},{dice.choice(_CHATTER)}" if chatty else text
                gold = set() if label == "not_enough_info" else {row["id"]}
                claims.append(Claim(wording, label, gold, index, "written"))
    posts = _rows(data / "everyday" / "train.jsonl")
    for post in posts[:200] if split == "train" else posts[800:]:
        claims += [
            Claim(s.claim, "not_enough_info", set(), index, "everyday") for s in statements(post["text"])[:1]
        ]
    return claims


def _rows(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]
