"""The data folder, read so that nothing held out is ever trained on."""

import hashlib
import json
import random
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from tingchao.core.analysis import Task
from tingchao.models.training.examples import Example, labelled, plain_words

HERE = Path(__file__).parent
WRITTEN = HERE / "written"
DEV_SETS: dict[Task, str] = {
    "bullying": "bullying_comments",
    "ethics": "ethics_headlines",
    "category": "news_long",
    "stance": "cstance",
}
RELABELLED: dict[Task, tuple[str, ...]] = {
    "bullying": ("swsr/train", "cold/train", "sccd/train", "chnci/timeline"),
    "ethics": ("ethics_headlines/unlabelled", "cmos/train"),
}


def read_rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines if line.strip()]


def text_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class Corpus:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def rows(self, name: str) -> list[dict[str, Any]]:
        return read_rows(self.folder / f"{name}.jsonl")

    def texts(self, name: str) -> list[str]:
        return [row.get("text", "") for row in self.rows(name)]

    def examples(self, name: str, task: Task) -> list[Example]:
        return _examples(self.rows(name), task)

    def train(self, dataset: str, task: Task) -> list[Example]:
        return self.unseen(self.examples(f"{dataset}/train", task))

    def dev(self, task: Task) -> list[Example]:
        return self.examples(f"{DEV_SETS[task]}/dev", task)

    def comments(self) -> list[Example]:
        """All that has a bullying label."""
        labelled_here = self.relabelled("bullying") + self.written("bullying") + self.everyday()[0]
        return self.train("bullying_comments", "bullying") + labelled_here

    def headlines(self) -> list[Example]:
        """All that has an ethics label."""
        return self.train("ethics_headlines", "ethics") + self.relabelled("ethics") + self.written("ethics")

    def balanced_comments(self, dice: random.Random) -> list[Example]:
        """Every abusive training comment, and less than half of the harmless ones."""
        comments = self.train("bullying_comments", "bullying")
        return [row for row in comments if not row.truth["bullying"][-1] or dice.random() < 0.45]

    def relabelled(self, task: Task) -> list[Example]:
        """Public texts under the model-made labels that are kept beside this file, by text hash."""
        lines = (HERE / f"{task}_labels.tsv").read_text(encoding="utf-8").splitlines()
        labels = dict(line.split("\t") for line in lines)
        texts = dict.fromkeys(text for name in RELABELLED[task] for text in self.texts(name))
        return self.unseen(
            labelled(text, task, label) for text in texts if (label := labels.get(text_hash(text)))
        )

    def written(self, task: Task) -> list[Example]:
        """Model-written contrast pairs, and stance on everyday targets."""
        return self.unseen(_examples(read_rows(WRITTEN / f"{task}.jsonl"), task))

    def written_stance(self) -> tuple[list[Example], list[Example]]:
        """Rows to train on, and those of every eighth target, to choose by."""
        rows = self.written("stance")
        kept_back = sorted({row.target for row in rows})[::8]
        return [r for r in rows if r.target not in kept_back], [r for r in rows if r.target in kept_back]

    def nlpcc(self) -> tuple[list[Example], list[Example]]:
        """NLPCC-2016 has no dev file: as in the PBMSV paper, 15% of train stands in."""
        rows = self.train("nlpcc2016", "stance")
        random.Random(0).shuffle(rows)
        cut = len(rows) * 15 // 100
        return rows[cut:], rows[:cut]

    def everyday(self) -> tuple[list[Example], list[Example]]:
        """Everyday posts taken as harmless: half to train on, and half to count false alarms on."""
        rows = self.unseen(labelled(row["text"], "bullying", "none") for row in self.rows("everyday/train"))
        return rows[::2], rows[1::2]

    def unseen(self, examples: Iterable[Example]) -> list[Example]:
        return [example for example in examples if example.text and example.text not in self.held_out]

    @cached_property
    def held_out(self) -> frozenset[str]:
        files = [*self.folder.glob("*/dev.jsonl"), *self.folder.glob("*/test.jsonl")]
        return frozenset(
            plain_words(row["text"]) for path in files for row in read_rows(path) if "text" in row
        )


def _examples(rows: Iterable[dict[str, Any]], task: Task) -> list[Example]:
    return [labelled(row["text"], task, row["label"], row.get("target", "")) for row in rows]
