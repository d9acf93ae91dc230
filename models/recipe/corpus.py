"""The data folder, read so that nothing held out is ever trained on."""

import csv
import hashlib
import json
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from tingchao.core.tasks import BUILT_IN, CATEGORY
from tingchao.models.analyzer import readable
from tingchao.models.training.examples import Example, Truth, certainly, labelled, plain_words

HERE = Path(__file__).parent
COMMENT_FILES = (
    "unlabelled/comments",
    "sccd/train",
    "chnci/timeline",
    "cold/train",
    "swsr/train",
    "ced/timeline",
    "everyday/train",
)
POST_FILES = (
    "sccd/threads",
    "cstance/train",
    "smp_emotion/train",
    "cmos/train",
    "ethics_headlines/unlabelled",
)
_SUBJECT_LENGTH = 20  # `threads` cuts an opening post short, so a thread is known by how that starts

Row = dict[str, Any]


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def no_subject(weight: float = 1.0) -> Truth:
    """Category has no label for chat. Even scores say so, since none then reaches the floor."""
    return {CATEGORY.name: (weight / len(CATEGORY.labels),) * len(CATEGORY.labels)}


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def rows(self, name: str) -> list[Row]:
        return read_rows(self.folder / f"{name}.jsonl")

    def texts(self, name: str) -> list[str]:
        return [row.get("text", "") for row in self.rows(name)]

    def examples(self, name: str, task: str) -> list[Example]:
        """A whole file's rows for one task, held out or not."""
        rows = self.rows(name)
        if not name.startswith("threads/"):
            return [labelled(row["text"], task, row["label"], row.get("target", "")) for row in rows]
        if task != "stance":
            return [labelled(row["text"], task, row[task]) for row in rows if row.get(task)]
        return [
            labelled(row["text"], task, label, target)
            for row in rows
            for target, label in row.get(task, {}).items()
            if label
        ]

    def train(self, dataset: str, task: str) -> list[Example]:
        return self.unseen(self.examples(f"{dataset}/train", task))

    def relabelled(self, name: str) -> list[Example]:
        """Public texts under the model-made labels that `labels/` keeps, by a hash of the text."""
        with (HERE / f"labels/{name}.tsv").open(encoding="utf-8") as lines:
            rows = list(csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE))
        texts = self._texts_by_hash
        return self.unseen(_example(texts[row["hash"]], row) for row in rows if row["hash"] in texts)

    def written(self, name: str) -> list[Example]:
        """Rows that a model invented, for what real data lacks."""
        rows = read_rows(HERE / f"written/{name}.jsonl")
        return self.unseen(_example(row["text"], row | {name: row.get("label")}) for row in rows)

    def unseen(self, examples: Iterable[Example]) -> list[Example]:
        return [example for example in examples if example.text and example.text not in self.held_out]

    @cached_property
    def held_out(self) -> frozenset[str]:
        files = [*self.folder.glob("*/dev.jsonl"), *self.folder.glob("*/test.jsonl")]
        return frozenset(
            plain_words(row["text"]) for path in files for row in read_rows(path) if "text" in row
        )

    @cached_property
    def threads(self) -> dict[str, list[str]]:
        """Unlabelled comments by their thread's subject, without the threads of `threads/dev` and `test`."""
        openers = self.rows("sccd/threads") + self.rows("ced/timeline")
        subjects = {row["id"]: row["text"] for row in openers if row["id"] == row["topic"]}
        threads: dict[str, list[str]] = {}
        for name in COMMENT_FILES:
            for row in self.rows(name):
                about: str = row.get("about") or ("" if name == "cold/train" else row.get("topic", ""))
                if (text := plain_words(row.get("text", ""))) and text not in self.held_out:
                    threads.setdefault(subjects.get(about, about)[:_SUBJECT_LENGTH], []).append(text)
        for row in self.rows("threads/dev") + self.rows("threads/test"):
            threads.pop(row["about"][:_SUBJECT_LENGTH], None)
        return threads

    @cached_property
    def _texts_by_hash(self) -> dict[str, str]:
        return {text_hash(text): text for name in COMMENT_FILES + POST_FILES for text in self.texts(name)}


def _example(text: str, row: Row) -> Example:
    truth: Truth = {}
    for task in BUILT_IN:
        if label := row.get(task):
            truth |= no_subject() if (task, label) == ("category", "none") else certainly(task, label)
    return Example(plain_words(text), truth, readable(row.get("target", "")))
