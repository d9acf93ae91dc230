"""Trains stage two's cross-encoder: one narrow transformer layer over the encoder's frozen word vectors."""

import logging
import random
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from recipe.factcheck.claims import Claim
from recipe.factcheck.exporting import export
from tingchao.models.factcheck.encoder import WIDTH, Encoder
from tingchao.models.factcheck.selection import PAIR_FEATURES, TOKEN_FEATURES, Arrays, describe_pairs

log = logging.getLogger(__name__)

_WIDTH = 32
_EPOCHS = 3
_HARD_NEGATIVES = 4


class CrossEncoder(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Sequential(nn.Dropout(0.3), nn.Linear(WIDTH, _WIDTH), nn.Tanh(), nn.Dropout(0.3))
        self.marks = nn.Linear(TOKEN_FEATURES, _WIDTH)
        self.query_key_value = nn.Linear(_WIDTH, 3 * _WIDTH)
        self.update = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, _WIDTH), nn.ReLU())
        self.score = nn.Sequential(nn.Linear(3 * _WIDTH + PAIR_FEATURES, 64), nn.ReLU(), nn.Linear(64, 1))
        self.shortcut = nn.Linear(PAIR_FEATURES, 1)

    def forward(self, vectors: Tensor, tokens: Tensor, marks: Tensor, pairs: Tensor) -> Tensor:
        states = 0.3 * self.words(vectors)[tokens] + self.marks(marks)
        parts = marks[..., :3].transpose(1, 2)  # claim, title, sentence; padding is in none
        query, key, value = self.query_key_value(states).chunk(3, -1)
        affinity = query @ key.transpose(1, 2) / _WIDTH**0.5 + 1e4 * (parts.sum(1, keepdim=True) - 1)
        states = self.update(states + affinity.softmax(-1) @ value)
        pooled = (parts @ states / parts.sum(2, keepdim=True).clamp(min=1)).flatten(1)
        logits: Tensor = self.score(torch.cat([pooled, pairs], 1)) + 5 * self.shortcut(pairs)
        return logits[:, 0]


def train_selector(encoder: Encoder, claims: list[Claim], result: Path) -> None:
    dice = random.Random(0)
    examples = list(_examples(encoder, claims, dice))
    network = CrossEncoder()
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 3e-3, _EPOCHS * (len(examples) // 8 + 1))
    for epoch in range(_EPOCHS):
        dice.shuffle(examples)
        total = 0.0
        for step, (arrays, truth) in enumerate(examples, 1):
            # Missing a sentence costs more than reading one too many.
            loss = F.binary_cross_entropy_with_logits(
                network(**_tensors(encoder, arrays)), truth, pos_weight=torch.tensor(12.0)
            )
            torch.autograd.backward(loss)
            total += loss.item()
            if step % 8 == 0:
                optimizer.step()
                optimizer.zero_grad()
                schedule.step()
        log.info("selector epoch %d: loss %.3f", epoch, total / len(examples))
    axes = {"vectors": 1, "tokens": 2, "marks": 2, "pairs": 1}
    export(network, _tensors(encoder, examples[0][0]), axes, result)


def _examples(encoder: Encoder, claims: list[Claim], dice: random.Random) -> Iterator[tuple[Arrays, Tensor]]:
    """A claim's evidence among hard negatives, from its own document and the candidates, and an easy one."""
    for claim in claims:
        candidates = claim.index.candidates(claim.text)
        if evidence := [sentence for sentence in candidates if sentence.source.id in claim.gold]:
            hard = dict.fromkeys([*claim.index.around(evidence[0], 1, 1), *candidates])
            wrong = [sentence for sentence in hard if sentence.source.id not in claim.gold]
            rest = wrong[_HARD_NEGATIVES:]
            sentences = evidence + wrong[:_HARD_NEGATIVES] + dice.sample(rest, min(len(rest), 2))
            sentences.append(dice.choice(claim.index.sentences))
            truth = torch.tensor([float(sentence.source.id in claim.gold) for sentence in sentences])
            yield describe_pairs(encoder, claim.text, sentences, candidates), truth


def _tensors(encoder: Encoder, arrays: Arrays) -> dict[str, Tensor]:
    ids, tokens = np.unique(arrays["ids"], return_inverse=True)
    inputs = {
        "vectors": encoder.embed(ids),
        "tokens": tokens,
        "marks": arrays["marks"],
        "pairs": arrays["pairs"],
    }
    return {name: torch.from_numpy(array) for name, array in inputs.items()}
