"""What the stages of the recipe share."""

import os
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import torch

from recipe.corpus import Corpus
from recipe.lessons import Lessons
from tingchao.models.network import Network
from tingchao.models.training.descent import Schedule, training_device

_MOST_WORKERS = 12
_CPU_BATCH_TOKENS = 2048


@dataclass
class Workshop:
    corpus: Corpus
    work: Path
    bert: str
    minilm: str
    layers: int
    """Of the models that are shipped."""
    effort: float
    """The share of each stage's rows to train on."""

    @cached_property
    def lessons(self) -> Lessons:
        return Lessons(self.corpus)

    @cached_property
    def real_texts(self) -> list[str]:
        """Every text that may be trained on, labelled or not."""
        corpus = self.corpus
        comments = [text for thread in corpus.threads.values() for text in thread]
        posts = corpus.train("cstance", "stance") + corpus.train("nlpcc2016", "stance")
        kept_back = {row.text for row in self.lessons.everyday_dev()}
        texts = dict.fromkeys([*comments, *(row.text for row in self.lessons.all() + posts)])
        return [text for text in texts if text not in kept_back]

    @property
    def workers(self) -> int:
        """On a CPU, the cores are better spent on the training itself."""
        return min(_MOST_WORKERS, os.cpu_count() or 1) if training_device().type == "cuda" else 0

    def share_of(self, rows: int) -> int:
        return max(1, round(rows * self.effort))

    def fitted(self, schedule: Schedule) -> Schedule:
        """A schedule that was written for a GPU, for this machine."""
        tokens = schedule.batch_tokens if self.workers else min(schedule.batch_tokens, _CPU_BATCH_TOKENS)
        return replace(schedule, batch_tokens=tokens, workers=self.workers, checkpoint_seconds=120)

    def restored(self, network: Network, name: str) -> Network:
        network.load_state_dict(torch.load(self.work / name, map_location="cpu", weights_only=True))
        return network.eval()


def write_whole(text: str, path: Path) -> None:
    """So that an interrupted stage does not look finished."""
    partial = path.with_suffix(".partial")
    partial.write_text(text, encoding="utf-8")
    partial.replace(path)
