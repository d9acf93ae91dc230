"""The post model as its teachers' student: five tasks, and a vector of meaning, from one pass."""

import random
from pathlib import Path

import numpy as np
import torch

from recipe.disguises import Disguises
from recipe.distilling import distil
from recipe.lessons import PLAIN
from recipe.progress import log_dev_scores
from recipe.sound_and_shape import sharing_sound_and_shape
from recipe.teachers import read_transfer_texts
from recipe.vocabulary import small_encoder
from recipe.workshop import Workshop
from tingchao.models.training.descent import Schedule, save_whole
from tingchao.models.training.examples import Example

_SCHEDULE = Schedule(
    epochs=110, learning_rate=4e-4, head_learning_rate=1e-3, dropout=0.05, batch_tokens=16_384
)
_ROWS_AN_EPOCH = 150_000
_DISGUISED = 0.3  # harmless texts too, so that an odd spelling is no sign of abuse in itself


def post_model(shop: Workshop, result: Path) -> None:
    network, texts = small_encoder(shop, PLAIN), read_transfer_texts(shop)
    answers = torch.load(shop.work / "teacher_answers.pt", weights_only=True)
    disguises, real = Disguises(shop.lessons.comments), set(shop.real_texts)

    def respell(text: str, dice: random.Random) -> str:
        return disguises.trained(text, dice) if dice.random() < _DISGUISED else text

    with sharing_sound_and_shape(network):
        distil(
            network,
            [Example(text, {}) for text in texts],
            answers,
            shop.fitted(_SCHEDULE),
            chances=np.array([2.0 if text in real else 1.0 for text in texts]),
            rows_an_epoch=shop.share_of(_ROWS_AN_EPOCH),
            respell=respell,
            checkpoint=result.with_suffix(".checkpoint"),
        )
    save_whole(network.state_dict(), result)
    log_dev_scores(shop, [network])
