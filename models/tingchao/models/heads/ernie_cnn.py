"""ERNIE-CNN (Gu, Feng, Li, Bao and Li): convolutions over the token states, then the maximum over time."""

import torch
from torch import Tensor, nn

from tingchao.models.heads.base import Head, max_over_time
from tingchao.models.manifest import Shape

_SPANS = (2, 3, 4)
_FILTERS = 100


class ErnieCnn(Head):
    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__(shape, classes)
        # Zeros at the edges let a text be shorter than a filter, and look just like masked padding.
        self.filters = nn.ModuleList(
            nn.Conv1d(shape.width, _FILTERS, span, padding=span - 1) for span in _SPANS
        )
        self.classify = nn.Sequential(nn.Dropout(), nn.Linear(len(_SPANS) * _FILTERS, classes))

    def forward(self, states: Tensor, recent: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        channels = (states * mask[..., None]).transpose(1, 2)
        found = [
            convolve(channels)[..., span - 1 :].transpose(1, 2).tanh()
            for span, convolve in zip(_SPANS, self.filters, strict=True)
        ]
        logits: Tensor = self.classify(max_over_time(torch.cat(found, 2), mask))
        return logits
