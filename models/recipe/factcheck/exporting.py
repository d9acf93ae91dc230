"""Saves a small network as ONNX, so that checking needs no torch."""

from pathlib import Path

import torch
from torch import Tensor, nn


def export(network: nn.Module, sample: dict[str, Tensor], free_axes: dict[str, int], result: Path) -> None:
    """`free_axes` says how many of each input's leading axes vary in size."""
    torch.onnx.export(
        network.eval(),
        tuple(sample.values()),
        result,
        input_names=list(sample),
        output_names=["logits"],
        dynamic_axes={name: {axis: f"{name}{axis}" for axis in range(n)} for name, n in free_axes.items()},
        opset_version=20,
        dynamo=False,
    )
