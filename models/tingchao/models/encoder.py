"""A BERT-family encoder in plain torch, so that running one needs no `transformers`."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from tingchao.models.batching import POSITIONS
from tingchao.models.manifest import Shape


class Layer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.attention_heads
        self.query_key_value = nn.Linear(shape.width, 3 * shape.width)
        self.merge = nn.Linear(shape.width, shape.width)
        self.attention_norm = nn.LayerNorm(shape.width, shape.epsilon)
        self.expand = nn.Linear(shape.width, shape.inner_width)
        self.contract = nn.Linear(shape.inner_width, shape.width)
        self.output_norm = nn.LayerNorm(shape.width, shape.epsilon)
        self.dropout = nn.Dropout()
        self.activation = F.relu if shape.activation == "relu" else F.gelu

    def forward(self, states: Tensor, mask: Tensor) -> Tensor:
        query, key, value = (
            self.query_key_value(states).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        )
        context = F.scaled_dot_product_attention(query, key, value, mask[:, None, None, :])
        states = self.attention_norm(states + self.dropout(self.merge(context.transpose(1, 2).flatten(2))))
        update = self.contract(self.activation(self.expand(states)))
        return self.output_norm.forward(states + self.dropout(update))


class Encoder(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.words = nn.Embedding(shape.vocabulary, shape.width)
        self.positions = nn.Embedding(POSITIONS, shape.width)
        self.norm = nn.LayerNorm(shape.width, shape.epsilon)
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))
        self.dropout = nn.Dropout()

    def forward(self, ids: Tensor, mask: Tensor) -> list[Tensor]:
        """The token states after each layer. `mask` is false at padding."""
        places = torch.arange(ids.shape[1], device=ids.device)
        states = self.dropout(self.norm(self.words(ids) + self.positions(places)))
        outputs = []
        for layer in self.layers:
            states = layer(states, mask)
            outputs.append(states)
        return outputs

    def freeze(self, layers: int) -> None:
        """Stop training the embeddings and the lowest layers, which saves their backward pass."""
        for module in (self.words, self.positions, self.norm, *list(self.layers)[:layers]):
            module.requires_grad_(False)
