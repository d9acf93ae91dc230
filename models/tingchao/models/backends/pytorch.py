"""The GPU back end: half precision, a few fixed shapes, a CUDA graph for each. It also runs on a CPU."""

import threading
from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from tingchao.models.batching import POSITIONS, Floats, of_equal_length, pad
from tingchao.models.bundle import Model
from tingchao.models.network import Network

_LENGTHS = (16, 32, 48, 64, 96, 128, 192, POSITIONS)
_ROWS = (1, 8, 32, 128, 512, 2048)
_GPU_BATCH_TOKENS = 32_768
_CPU_BATCH_TOKENS = 2048
_WARM_UP_RUNS = 3

# Graphs share their buffers between runs, and nothing else may use the device while one is captured.
_device_lock = threading.Lock()


class _Graph(NamedTuple):
    recording: torch.cuda.CUDAGraph
    ids: Tensor
    mask: Tensor
    joined: Tensor


class TorchBackend:
    def __init__(self, model: Model) -> None:
        self._on_gpu = torch.cuda.is_available()
        self._batch_tokens = _GPU_BATCH_TOKENS if self._on_gpu else _CPU_BATCH_TOKENS
        self._widths = model.design.outputs
        self._network = Network.restored(model).eval()
        self._graphs: dict[torch.Size, _Graph] = {}
        if self._on_gpu:
            with _device_lock:
                self._network.to("cuda", torch.float16)

    def outputs(self, sequences: Sequence[list[int]]) -> dict[str, Floats]:
        """Only the device's work is under the lock, so one caller tokenises while another's batch runs."""
        lengths = [_LENGTHS[bisect_left(_LENGTHS, len(sequence))] for sequence in sequences]
        with _device_lock, torch.inference_mode():
            while True:
                try:
                    joined = self._run_all(sequences, lengths)
                    break
                except torch.OutOfMemoryError:
                    if self._batch_tokens <= POSITIONS:
                        raise
                # Outside the handler, whose traceback would keep the failed batch's tensors alive.
                self._batch_tokens //= 2
                self._graphs.clear()
                torch.cuda.empty_cache()
        edges = np.cumsum(list(self._widths.values()))
        return dict(zip(self._widths, np.split(joined, edges[:-1], axis=1), strict=True))

    def _run_all(self, sequences: Sequence[list[int]], lengths: list[int]) -> Floats:
        """Queue every batch and wait once: the next is padded while the device works on the last."""
        order: list[int] = []
        outputs = []
        for batch in of_equal_length(lengths, self._batch_tokens):
            length = lengths[batch[0]]
            rows = min(_ROWS[bisect_left(_ROWS, len(batch))], self._batch_tokens // length)
            filler = [[0]] * (rows - len(batch))
            ids, mask = map(torch.from_numpy, pad([*(sequences[i] for i in batch), *filler], length))
            outputs.append((self._replay if self._on_gpu else self._forward)(ids, mask)[: len(batch)])
            order += batch
        joined: Floats = torch.cat(outputs).float().cpu().numpy()
        return joined[np.argsort(order)]

    def _forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        outputs = self._network(ids, mask)
        return torch.cat([outputs[name] for name in self._widths], 1)

    def _replay(self, ids: Tensor, mask: Tensor) -> Tensor:
        if ids.shape not in self._graphs:
            self._graphs[ids.shape] = self._capture(ids.cuda(), mask.cuda())
        graph = self._graphs[ids.shape]
        graph.ids.copy_(ids.pin_memory(), non_blocking=True)
        graph.mask.copy_(mask.pin_memory(), non_blocking=True)
        graph.recording.replay()
        return graph.joined.clone()  # the next replay of any graph may write over it

    def _capture(self, ids: Tensor, mask: Tensor) -> _Graph:
        # Libraries set themselves up on first use, which must be before the capture and on a side stream.
        side = torch.cuda.Stream()  # type: ignore[no-untyped-call]
        side.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(side):
            for _ in range(_WARM_UP_RUNS):
                self._forward(ids, mask)
        torch.cuda.current_stream().wait_stream(side)
        recording = torch.cuda.CUDAGraph()
        pool = next((graph.recording.pool() for graph in self._graphs.values()), None)
        with torch.cuda.graph(recording, pool=pool, capture_error_mode="thread_local"):
            joined = self._forward(ids, mask)
        return _Graph(recording, ids, mask, joined)
