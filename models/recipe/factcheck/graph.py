"""Trains stage three's entity graph network, and the ablations that it is compared with."""

import random
from collections.abc import Sequence
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tingchao.models.factcheck.encoder import WIDTH
from tingchao.models.factcheck.graph import CLUES, NODE_FEATURES

Variant = Literal["whole", "no edge weights", "sentence nodes only", "no graph"]
Inputs = dict[str, Tensor]

_WIDTH = 64
_CONVOLUTIONS = 2
_EPOCHS = 3
_BATCH = 16


class GraphNetwork(nn.Module):
    """Adds its own opinion to that of `head`, which reads the first token's state alone."""

    def __init__(self, head: nn.Module, variant: Variant) -> None:
        super().__init__()
        self.head = head
        self.variant = variant
        self.narrow = nn.Sequential(nn.Dropout(0.2), nn.Linear(WIDTH, _WIDTH), nn.Tanh())
        self.kinds = nn.Linear(NODE_FEATURES, _WIDTH)
        self.convolutions = nn.ModuleList(nn.Linear(_WIDTH, _WIDTH) for _ in range(_CONVOLUTIONS))
        self.query = nn.Linear(_WIDTH, _WIDTH)
        self.classify = nn.Sequential(
            nn.Linear(4 * _WIDTH + CLUES, _WIDTH), nn.ReLU(), nn.Dropout(0.2), nn.Linear(_WIDTH, 3)
        )

    def forward(self, vectors: Tensor, kinds: Tensor, edges: Tensor, clues: Tensor) -> Tensor:
        narrowed = self.narrow(vectors)
        first, claim = narrowed[0], narrowed[1]
        evidence = self._evidence(claim, narrowed[2:] + self.kinds(kinds), kinds[:, 0], edges)
        joined = torch.cat([first, claim, evidence, claim * evidence, 3 * clues])
        logits: Tensor = 0.5 * self.head(vectors[0]) + self.classify(joined)
        return logits

    def _evidence(self, claim: Tensor, nodes: Tensor, is_entity: Tensor, edges: Tensor) -> Tensor:
        if self.variant == "no graph":
            return torch.zeros_like(claim)
        attended = is_entity
        if self.variant == "no edge weights":
            edges = (edges > 0).float()
        elif self.variant == "sentence nodes only":
            attended = 1 - is_entity
            edges = torch.outer(attended, attended) + torch.eye(edges.size(0)) * is_entity
        scale = edges.sum(1).rsqrt()
        for convolution in self.convolutions:
            nodes = nodes + F.relu(convolution((scale[:, None] * edges * scale) @ nodes))
        # Where the evidence names no entity, the attention falls on its sentences.
        attention: Tensor = (nodes @ self.query(claim) / _WIDTH**0.5 + 1e3 * (attended - 1)).softmax(0)
        return attention @ nodes

    @torch.no_grad()
    def predict(self, cases: Sequence[Inputs]) -> Tensor:
        self.eval()
        return torch.stack([self(**case) for case in cases]).softmax(1)


def train_graph(head: nn.Module, variant: Variant, cases: Sequence[Inputs], labels: Tensor) -> GraphNetwork:
    torch.manual_seed(0)
    dice = random.Random(0)
    network = GraphNetwork(head, variant)
    optimizer = torch.optim.AdamW(
        [p for p in network.parameters() if p.requires_grad], 5e-4, weight_decay=0.1
    )
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, _EPOCHS * (len(cases) // _BATCH + 1))
    for _ in range(_EPOCHS):
        order = dice.sample(range(len(cases)), len(cases))
        for start in range(0, len(order), _BATCH):
            batch = order[start : start + _BATCH]
            logits = torch.stack([network(**cases[number]) for number in batch])
            torch.autograd.backward(F.cross_entropy(logits, labels[batch], label_smoothing=0.05))
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
    return network
