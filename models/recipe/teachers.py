"""The fine-tuned BERTs that the post model learns from, and what they make of the transfer texts."""

import json
import random
from dataclasses import replace
from pathlib import Path

import torch

from recipe.lessons import PLAIN, POST_TASKS
from recipe.pretraining import comment_bert
from recipe.progress import log_dev_scores
from recipe.variations import with_numbers_respelled
from recipe.workshop import Workshop
from tingchao.models.manifest import VECTOR
from tingchao.models.training.descent import Schedule, save_whole
from tingchao.models.training.examples import Example
from tingchao.models.training.fitting import fit, predict
from tingchao.models.training.pretrained import from_pretrained

TEACHERS = ("teacher_1.pt", "teacher_2.pt")  # their mean is steadier than either
_SCHEDULE = Schedule(epochs=3, learning_rate=6e-5, head_learning_rate=5e-4, batch_tokens=10_240)


def teacher(shop: Workshop, result: Path) -> None:
    lessons = shop.lessons
    rows = lessons.comments + lessons.invented + lessons.headlines + lessons.posts + lessons.titles
    articles = lessons.articles

    def rows_of(epoch: int) -> list[Example]:
        dice = random.Random(f"{result.name} {epoch}")
        again = [replace(row, text=with_numbers_respelled(row.text, dice)) for row in lessons.invented]
        every = rows + again + dice.sample(articles, len(articles) // 3)
        return dice.sample(every, shop.share_of(len(every)))

    torch.manual_seed(TEACHERS.index(result.name))
    network = comment_bert(shop, PLAIN)
    fit(network, rows_of, shop.fitted(_SCHEDULE), checkpoint=result.with_suffix(".checkpoint"))
    save_whole(network.state_dict(), result)
    log_dev_scores(shop, [network])


def teacher_answers(shop: Workshop, result: Path) -> None:
    """The teachers' logits for each transfer text, and its meaning as the whole of MiniLM gives it."""
    rows = [Example(text, {}) for text in read_transfer_texts(shop)]
    teachers = [shop.restored(comment_bert(shop, PLAIN), name) for name in TEACHERS]
    log_dev_scores(shop, teachers)
    answers = predict(teachers, rows, POST_TASKS, shop.workers)
    answers |= predict([from_pretrained(shop.minilm, {})], rows, [VECTOR], shop.workers)
    save_whole({name: torch.from_numpy(table).half() for name, table in answers.items()}, result)


def read_transfer_texts(shop: Workshop) -> list[str]:
    return list(json.loads((shop.work / "transfer_texts.json").read_bytes()))
