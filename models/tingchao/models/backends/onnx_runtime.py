"""The CPU back end: int8 in ONNX Runtime, one batch on each core."""

from collections.abc import Sequence
from concurrent.futures import Executor

import numpy as np
import onnxruntime

from tingchao.core.analysis import LABELS, Task
from tingchao.models.batching import Floats, of_equal_length
from tingchao.models.bundle import Model

_BATCH_TOKENS = 512


class OnnxBackend:
    """A result cannot depend on its neighbours: no quantisation range spans texts, and nothing is padded."""

    def __init__(self, model: Model, cores: Executor) -> None:
        self._tasks = list(model.design.heads)
        self._cores = cores
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # a plan would be kept for each of thousands of shapes
        options.log_severity_level = 3
        names = [name for name in model.arrays if not name.startswith("ngrams.")]
        weights = [onnxruntime.OrtValue.ortvalue_from_numpy(model.arrays[name]) for name in names]
        options.add_external_initializers(names, weights)
        self._session = onnxruntime.InferenceSession(model.graph, options, ["CPUExecutionProvider"])

    def logits(self, sequences: Sequence[list[int]]) -> dict[Task, Floats]:
        batches = list(of_equal_length([len(sequence) for sequence in sequences], _BATCH_TOKENS))
        inputs = [{"ids": np.array([sequences[i] for i in batch], np.int64)} for batch in batches]
        logits = {task: np.empty((len(sequences), len(LABELS[task])), np.float32) for task in self._tasks}
        results = self._cores.map(lambda feed: self._session.run(self._tasks, feed), inputs)
        for batch, outputs in zip(batches, results, strict=True):
            for task, output in zip(self._tasks, outputs, strict=True):
                logits[task][batch] = output
        return logits
