"""CASC (Chen, Tian and Yu): attention, then a capsule network beside stacked GRUs."""

import torch
from torch import Tensor, nn

from tingchao.models.heads.base import Head, softmax_over_time
from tingchao.models.manifest import Shape

_WORD_WIDTH = 64
_CAPSULES = 8
_CAPSULE_WIDTH = 16
_ROUTINGS = 3
_GRU_WIDTH = 64


class Casc(Head):
    """Token states stand in for the paper's word vectors, and a softmax for its two-class sigmoid."""

    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__(shape, classes)
        self.narrow = nn.Linear(shape.width, _WORD_WIDTH)
        self.salience = nn.Linear(_WORD_WIDTH, 1, bias=False)
        self.votes = nn.Linear(2 * _WORD_WIDTH, _CAPSULES * _CAPSULE_WIDTH, bias=False)
        self.recurrent = nn.GRU(2 * _WORD_WIDTH, _GRU_WIDTH, num_layers=2, batch_first=True)
        self.classify = nn.Sequential(
            nn.Dropout(), nn.Linear(_CAPSULES * _CAPSULE_WIDTH + _GRU_WIDTH, classes)
        )

    def forward(self, states: Tensor, recent: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        words = self.narrow(states)
        joined = torch.cat([words, words * softmax_over_time(self.salience(words.tanh()), mask)], 2)
        is_last = mask & (mask.long().cumsum(1) == mask.long().sum(1, keepdim=True))
        final_state = (self.recurrent(joined)[0] * is_last[..., None]).sum(1)
        logits: Tensor = self.classify(torch.cat([self._route(joined, mask), final_state], 1))
        return logits

    def _route(self, words: Tensor, mask: Tensor) -> Tensor:
        """Dynamic routing: each word sends more of its vote to the capsules that agree with it."""
        votes = torch.stack((self.votes(words) * mask[..., None]).split(_CAPSULE_WIDTH, 2), 1)
        agreement = torch.zeros_like(votes[..., :1])
        for _ in range(_ROUTINGS):
            capsules = _squash((agreement.softmax(1) * votes).sum(2, keepdim=True))
            agreement = agreement + (votes * capsules).sum(3, keepdim=True)
        return capsules.flatten(1)


def _squash(vectors: Tensor) -> Tensor:
    """Keeps the direction, and brings the length under one. Squares would overflow half precision."""
    squared = vectors.float().square().sum(-1, keepdim=True)
    return vectors * ((squared + 1e-8).sqrt() / (1 + squared)).to(vectors.dtype)
