"""PBMSV (Wang, Li, Ji and Teng): stance read from three masks in a prompt."""

import torch
from torch import Tensor, nn

from tingchao.models.heads.base import Head
from tingchao.models.manifest import Shape

PROMPT = "句子“{text}”的含义是{mask}，对于主题“{target}”表达了{mask}{mask}态度"
LABEL_WORDS = ("支持", "反对", "中立")


class Pbmsv(Head):
    """The first mask is a sentence vector. The other two are filled in by the masked-language head.

    `transform` and `characters` are that head, cut down to the two characters of each label word.
    """

    def __init__(self, shape: Shape, classes: int) -> None:
        super().__init__(shape, classes)
        width = shape.width
        self.mask_token = shape.mask_token
        self.meaning = nn.Sequential(nn.Linear(width, width // 4), nn.ReLU(), nn.Linear(width // 4, classes))
        self.transform = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.LayerNorm(width, shape.epsilon))
        self.characters = nn.ModuleList(nn.Linear(width, classes) for _ in range(2))

    def forward(self, states: Tensor, recent: Tensor, ids: Tensor, mask: Tensor) -> Tensor:
        masked = (ids == self.mask_token).long()
        rank = masked.cumsum(1) * masked

        def at_mask(number: int, source: Tensor) -> Tensor:
            return (source * (rank == number)[..., None].to(source.dtype)).sum(1)

        views = [self.meaning(at_mask(1, recent))]
        views += [fill(self.transform(at_mask(2 + n, states))) for n, fill in enumerate(self.characters)]
        # Fused as a geometric mean, so that a view which starts out sure and wrong still has a gradient.
        return torch.stack([view.log_softmax(1) for view in views]).mean(0)
