"""A trained network as int8 arrays, with activation ranges fixed in advance from a sample."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from tingchao.models.batching import of_equal_length
from tingchao.models.network import Network

# Seven bits: without VNNI, x86 adds pairs of products in 16 bits, which full bytes would overflow.
_WEIGHT_LIMIT = 63
_WORD_LIMIT = 127
_SMOOTHING = 0.5
_LEAST_GELU = -0.17


def quantise(network: Network, sample: Sequence[list[int]]) -> dict[str, NDArray[Any]]:
    tensors = dict(network.cpu().state_dict())
    words, step = _rounded(tensors["encoder.words.weight"], _WORD_LIMIT)
    tensors |= {"encoder.words.weight": words, "encoder.words.weight_step": step}
    for name, (low, high) in _input_ranges(network, sample).items():
        weight = tensors[f"{name}.weight"]
        if name.endswith(".contract"):  # its inputs are scaled token by token, to peak at one
            parts = _quantised_linear(weight, torch.tensor(_LEAST_GELU), torch.tensor(1))
        else:
            smoothing = _smoothing(weight, low, high)
            parts = _quantised_linear(weight / smoothing, (low * smoothing).min(), (high * smoothing).max())
            parts["smoothing"] = smoothing
        tensors |= {f"{name}.{part}": tensor for part, tensor in parts.items()}
    return {name: tensor.contiguous().numpy() for name, tensor in tensors.items()}


def _smoothing(weight: Tensor, low: Tensor, high: Tensor) -> Tensor:
    """A few input channels are far larger than the rest. As in SmoothQuant, the weights take some of that."""
    reach = torch.maximum(-low, high)
    reach = reach.clamp(min=reach.median().item() + 1e-6)  # a channel quiet in the sample may yet speak up
    smoothing: Tensor = weight.abs().amax(0).clamp(min=1e-6) ** (1 - _SMOOTHING) / reach**_SMOOTHING
    return smoothing


def _quantised_linear(weight: Tensor, low: Tensor, high: Tensor) -> dict[str, Tensor]:
    bottom, top = low.clamp(max=0), high.clamp(min=1e-6)
    input_step = (top - bottom) / 255
    rounded, step = _rounded(weight, _WEIGHT_LIMIT)
    return {
        "weight": rounded.T,
        "weight_step": step[:, 0],
        "input_step": input_step,
        "input_zero": (-bottom / input_step).round().to(torch.uint8),
    }


def _rounded(rows: Tensor, limit: int) -> tuple[Tensor, Tensor]:
    step = rows.abs().amax(1, keepdim=True).clamp(min=1e-8) / limit
    return (rows / step).round().to(torch.int8), step


def _input_ranges(network: Network, sample: Sequence[list[int]]) -> dict[str, tuple[Tensor, Tensor]]:
    """The least and greatest value of each channel that enters each of the encoder's linear layers."""
    ranges: dict[str, tuple[Tensor, Tensor]] = {}

    def widen(name: str, _: nn.Module, inputs: tuple[Tensor]) -> None:
        low, high = inputs[0].amin((0, 1)), inputs[0].amax((0, 1))
        lowest, highest = ranges.get(name, (low, high))
        ranges[name] = torch.minimum(low, lowest), torch.maximum(high, highest)

    hooks = [
        module.register_forward_pre_hook(partial(widen, name))
        for name, module in network.encoder.named_modules(prefix="encoder")
        if isinstance(module, nn.Linear)
    ]
    with torch.no_grad():
        for batch in of_equal_length([len(sequence) for sequence in sample], 1024):
            ids = torch.tensor([sample[i] for i in batch])
            network.eval().encoder(ids, torch.ones_like(ids, dtype=torch.bool))
    for hook in hooks:
        hook.remove()
    return ranges
