"""The CPU back end: int8 in ONNX Runtime, one batch on each core."""

from collections.abc import Sequence
from concurrent.futures import Executor
from functools import partial

import numpy as np
import onnxruntime

from tingchao.models.batching import Floats, of_equal_length
from tingchao.models.bundle import Model

_BATCH_TOKENS = 512


class OnnxBackend:
    """A result cannot depend on its neighbours: no quantisation range spans texts, and nothing is padded."""

    def __init__(self, model: Model, cores: Executor) -> None:
        self._widths = model.design.outputs
        self._cores = cores
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # a plan would be kept for each of thousands of shapes
        options.log_severity_level = 3
        names = [name for name in model.arrays if not name.startswith("ngrams.")]
        weights = [onnxruntime.OrtValue.ortvalue_from_numpy(model.arrays[name]) for name in names]
        options.add_external_initializers(names, weights)
        self._session = onnxruntime.InferenceSession(model.graph, options, ["CPUExecutionProvider"])

    def outputs(self, sequences: Sequence[list[int]]) -> dict[str, Floats]:
        batches = list(of_equal_length([len(sequence) for sequence in sequences], _BATCH_TOKENS))
        inputs = [{"ids": np.array([sequences[i] for i in batch], np.int64)} for batch in batches]
        outputs = {
            name: np.empty((len(sequences), width), np.float32) for name, width in self._widths.items()
        }
        results = self._cores.map(partial(self._session.run, list(outputs)), inputs)
        for batch, parts in zip(batches, results, strict=True):
            for output, part in zip(outputs.values(), parts, strict=True):
                output[batch] = part
        return outputs
