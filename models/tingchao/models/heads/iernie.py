"""IERNIE (Wang, Guo, Guo and Zhang): each token between its left and right context, then the maximum."""

import torch
from torch import Tensor, nn

from tingchao.models.heads.base import Head, max_over_time
from tingchao.models.manifest import Shape

_TOKEN_WIDTH = 128
_CONTEXT_WIDTH = 64


class Iernie(Head):
    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__(shape, classes)
        self.narrow = nn.Linear(shape.width, _TOKEN_WIDTH)
        # The BiLSTM's halves are kept apart, so that the backward one can start where the padding does.
        self.left = nn.LSTM(_TOKEN_WIDTH, _CONTEXT_WIDTH, batch_first=True)
        self.right = nn.LSTM(_TOKEN_WIDTH, _CONTEXT_WIDTH, batch_first=True)
        self.classify = nn.Linear(_TOKEN_WIDTH + 2 * _CONTEXT_WIDTH, classes)

    def forward(self, states: Tensor, recent: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        tokens = self.narrow(states)
        right = _reversed(self.right(_reversed(tokens, mask))[0], mask)
        joined = torch.cat([self.left(tokens)[0], tokens, right], 2)
        return self.classify.forward(max_over_time(joined.relu(), mask))


def _reversed(vectors: Tensor, mask: Tensor) -> Tensor:
    """Each sequence back to front, with its padding still at the end."""
    places = mask.long().sum(1, keepdim=True) - mask.long().cumsum(1)
    return vectors.gather(1, places[..., None].expand_as(vectors))
