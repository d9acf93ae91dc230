"""Word vectors that know which characters sound or look alike."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from recipe.characters import body, is_han, rough_syllable, syllable
from recipe.vocabulary import pieces_of
from tingchao.models.network import Network


@contextmanager
def sharing_sound_and_shape(network: Network) -> Iterator[None]:
    """Train within this, and what is learned of one disguise holds for others like it.

    The shared vectors are then added into the table for good, so serving pays nothing.
    """
    words = network.encoder.words
    traits = _SharedTraits(pieces_of(network.tokenizer), network.design.shape.width)
    parametrize.register_parametrization(words, "weight", traits)
    yield
    parametrize.remove_parametrizations(words, "weight")


class _SharedTraits(nn.Module):
    """Adds to each piece's vector what its characters share with others that sound or look like them."""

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
