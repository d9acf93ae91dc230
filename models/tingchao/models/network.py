"""One encoder and its heads, as a torch module."""

from typing import Self

import numpy as np
import torch
from torch import Tensor, nn

from tingchao.models.batching import Floats
from tingchao.models.bundle import Arrays, Model
from tingchao.models.encoder import Encoder
from tingchao.models.heads import HEADS
from tingchao.models.heads.base import RECENT_LAYERS
from tingchao.models.manifest import VECTOR, Design


class Network(nn.Module):
    def __init__(self, design: Design, tokenizer: str) -> None:
        super().__init__()
        self.design = design
        self.tokenizer = tokenizer
        self.encoder = Encoder(design.shape)
        self.heads = nn.ModuleDict(
            {
                name: HEADS[head.kind](design.shape, len(head.task.labels))
                for name, head in design.heads.items()
            }
        )
        self._reads_recent = any(head.kind == "pbmsv" for head in design.heads.values())

    @classmethod
    def restored(cls, model: Model) -> Self:
        """A stored model, with its int8 weights turned back into floats."""
        network = cls(model.design, model.tokenizer)
        network.load_state_dict(
            {name: torch.from_numpy(_as_floats(model.arrays, name)) for name in network.state_dict()}
        )
        return network

    def forward(self, ids: Tensor, mask: Tensor) -> dict[str, Tensor]:
        """Each head's logits, and the vector."""
        layers = self.encoder(ids, mask)
        recent = torch.stack(layers[-RECENT_LAYERS:]).mean(0) if self._reads_recent else layers[-1]
        outputs = {task: self.heads[task](layers[-1], recent, ids, mask) for task in self.design.heads}
        shares = (mask / mask.sum(1, keepdim=True)).to(layers[-1].dtype)
        return outputs | {VECTOR: (layers[-1] * shares[..., None]).sum(1)}


def _as_floats(arrays: Arrays, name: str) -> Floats:
    """The inverse of `training.quantising`."""
    array = arrays[name]
    if array.dtype != np.int8:
        return array
    module = name.removesuffix(".weight")
    weights: Floats = array * arrays[f"{module}.weight_step"]
    is_linear = f"{module}.input_step" in arrays
    return weights.T * arrays.get(f"{module}.smoothing", np.float32(1)) if is_linear else weights
