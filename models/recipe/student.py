"""The model that reads every post: five tasks, and a vector of its meaning, from one pass."""

import random
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from recipe.characters import body, is_han, rough_syllable, syllable
from recipe.disguises import Disguises
from recipe.distilling import distil
from recipe.progress import log_dev_scores
from recipe.teachers import PLAIN, read_transfer_texts
from recipe.vocabulary import pieces_of, small_encoder
from recipe.workshop import Workshop
from tingchao.models.training.descent import Schedule, save_whole
from tingchao.models.training.examples import Example

_SCHEDULE = Schedule(
    epochs=110, learning_rate=4e-4, head_learning_rate=1e-3, dropout=0.05, batch_tokens=16_384
)
_ROWS_AN_EPOCH = 150_000
_DISGUISED = 0.3  # harmless texts too, so that an odd spelling is no sign of abuse in itself


class SoundAndShape(nn.Module):
    """Adds to each piece's vector what its characters share with others that sound or look like them.

    What is learned of one disguise then holds for the rest. The sum is stored, so serving pays nothing.
    """

    traits: Tensor

    def __init__(self, pieces: list[str], width: int) -> None:
        super().__init__()
        numbers = {"": 0}
        described = [
            [numbers.setdefault(trait, len(numbers)) for c in piece if is_han(c) for trait in _traits(c)]
            for piece in pieces
        ]
        longest = max(map(len, described))
        self.register_buffer("traits", torch.tensor([row + [0] * (longest - len(row)) for row in described]))
        self.vectors = nn.EmbeddingBag(len(numbers), width, mode="sum", padding_idx=0)
        nn.init.zeros_(self.vectors.weight)

    def forward(self, words: Tensor) -> Tensor:
        return words + self.vectors.forward(self.traits) / 2


def _traits(character: str) -> tuple[str, ...]:
    return (
        f"is {character}",
        syllable(character),
        f"near {rough_syllable(character)}",
        f"has {body(character)}",
    )


def post_model(shop: Workshop, result: Path) -> None:
    network, texts = small_encoder(shop, PLAIN), read_transfer_texts(shop)
    answers = torch.load(shop.work / "teacher_answers.pt", weights_only=True)
    disguises, real = Disguises(shop.lessons.comments), set(shop.real_texts)

    def respell(text: str, dice: random.Random) -> str:
        return disguises.trained(text, dice) if dice.random() < _DISGUISED else text

    words = network.encoder.words
    traits = SoundAndShape(pieces_of(network.tokenizer), network.design.shape.width)
    parametrize.register_parametrization(words, "weight", traits)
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
    parametrize.remove_parametrizations(words, "weight")
    save_whole(network.state_dict(), result)
    log_dev_scores(shop, [network])
