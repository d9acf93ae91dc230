"""Fine-tunes the encoder's upper layers with low-rank adapters, which are small enough to ship."""

import logging
import random
from collections.abc import Sequence
from itertools import count

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from tingchao.models.factcheck.encoder import HEADS, LAYERS, PROJECTIONS, WIDTH, Encoder, relative_positions

log = logging.getLogger(__name__)

FROZEN_LAYERS = 6
_RANK = 16
_BATCH_TOKENS = 1100
_EPOCHS = 2
_RATE = 7e-4
_HALF = torch.bfloat16


class Projection(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = weight.to(_HALF), bias.to(_HALF)
        self.down = nn.Parameter(torch.randn(_RANK, weight.shape[1]) / weight.shape[1] ** 0.5)
        self.up = nn.Parameter(torch.zeros(len(weight), _RANK))

    def forward(self, states: Tensor) -> Tensor:
        states = states.to(_HALF)
        update = F.linear(F.linear(states, self.down.to(_HALF)), self.up.to(_HALF))
        return F.linear(states, self.weight, self.bias) + update


class Layer(nn.Module):
    """The trainable twin of the ONNX layer in `factcheck.encoder`."""

    def __init__(self, encoder: Encoder, number: int) -> None:
        super().__init__()
        weights = {name: torch.from_numpy(weight) for name, weight in encoder.layer_weights(number).items()}
        self.project = nn.ModuleDict(
            {n: Projection(weights[f"{n}_weight"], weights[f"{n}_bias"]) for n in PROJECTIONS}
        )
        self.norms = {
            n: (weights[f"{n}_norm_weight"], weights[f"{n}_norm_bias"]) for n in ("attention", "output")
        }
        self.positions = torch.from_numpy(encoder.positions())

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        distances, pairs = map(torch.from_numpy, relative_positions(states.shape[1]))
        pairs = pairs.expand(len(states), HEADS, -1, -1)
        query, key, value = (self._by_head(name, states) for name in ("query", "key", "value"))
        near_queries, near_keys = (
            self._by_head(name, self.positions[distances][None]) for name in ("query", "key")
        )
        affinity = (query @ key.mT).float() + (query @ near_keys.mT).gather(3, pairs)
        affinity = affinity + (near_queries @ key.mT).gather(2, pairs)
        attention = (
            (affinity / (3 * WIDTH / HEADS) ** 0.5).masked_fill(~mask[:, None, None], -1e9).softmax(-1)
        )
        context = (attention.to(_HALF) @ value).transpose(1, 2).flatten(2)
        states = F.layer_norm(
            states + self.project["merge"](context), (WIDTH,), *self.norms["attention"], 1e-7
        )
        update = self.project["contract"](F.gelu(self.project["expand"](states)))
        return F.layer_norm(states + update, (WIDTH,), *self.norms["output"], 1e-7)

    def _by_head(self, name: str, states: Tensor) -> Tensor:
        projected: Tensor = self.project[name](states)
        return torch.unflatten(projected, 2, (HEADS, -1)).transpose(1, 2).contiguous()


class Stack(nn.Module):
    def __init__(self, encoder: Encoder, numbers: range) -> None:
        super().__init__()
        self.layers = nn.ModuleDict({str(number): Layer(encoder, number) for number in numbers})

    def forward(self, texts: Sequence[Tensor]) -> Tensor:
        states = pad_sequence(list(texts), batch_first=True).float()
        mask = torch.arange(states.shape[1]) < torch.tensor([len(text) for text in texts])[:, None]
        for layer in self.layers.values():
            states = layer(states, mask)
        return states

    @torch.no_grad()
    def encode(self, texts: Sequence[Tensor]) -> list[Tensor]:
        encoded = {}
        for batch in _batches(texts):
            for number, states in zip(batch, self([texts[n] for n in batch]), strict=True):
                encoded[number] = states[: len(texts[number])].half()
        return [encoded[number] for number in range(len(texts))]

    def adapters(self) -> dict[str, NDArray[np.float16]]:
        return {
            name.removeprefix("layers.").replace("project.", ""): weight.detach().half().numpy()
            for name, weight in self.named_parameters()
        }


def inference_head(encoder: Encoder) -> nn.Sequential:
    """The encoder's own classifier, with its classes in the order of `VERDICTS`."""
    pooler, classifier = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, 3)
    for part in ("weight", "bias"):
        getattr(pooler, part).data = torch.from_numpy(encoder.weight(f"pooler.dense.{part}"))
        getattr(classifier, part).data = torch.from_numpy(encoder.weight(f"classifier.{part}"))[[0, 2, 1]]
    return nn.Sequential(pooler, nn.GELU(), classifier).requires_grad_(False)


def train_adapters(
    encoder: Encoder, texts: Sequence[Tensor], labels: Tensor
) -> dict[str, NDArray[np.float16]]:
    """`texts` holds the token states that the frozen layers give."""
    stack, head = Stack(encoder, range(FROZEN_LAYERS, LAYERS)), inference_head(encoder)
    batches = _batches(texts)
    optimizer = torch.optim.AdamW(stack.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _RATE, _EPOCHS * len(batches), pct_start=0.1)
    dice, steps, losses = random.Random(0), count(1), []
    for _ in range(_EPOCHS):
        for batch in dice.sample(batches, len(batches)):
            logits = head(stack([texts[number] for number in batch])[:, 0])
            loss = F.cross_entropy(logits, labels[batch], label_smoothing=0.05, reduction="sum")
            torch.autograd.backward(loss / 8)
            nn.utils.clip_grad_norm_(stack.parameters(), 1)
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
            losses.append(loss.item() / len(batch))
            if (step := next(steps)) % 50 == 0:
                log.info(
                    "adapters step %d of %d: loss %.3f", step, _EPOCHS * len(batches), np.mean(losses[-50:])
                )
    return stack.adapters()


def _batches(texts: Sequence[Tensor]) -> list[list[int]]:
    batches: list[list[int]] = [[]]
    for number in sorted(range(len(texts)), key=lambda number: len(texts[number])):
        if (len(batches[-1]) + 1) * len(texts[number]) > _BATCH_TOKENS or len(batches[-1]) == 16:
            batches.append([])
        batches[-1].append(number)
    return batches
