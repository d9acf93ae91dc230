"""mDeBERTa on ONNX Runtime, built from its published weights so that it runs without torch."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Final

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from tingchao.models.factcheck.pretrained import Weights

Floats = NDArray[np.float32]

LAYERS: Final = 12
WIDTH: Final = 768
HEADS: Final = 12
_EXACT_DISTANCE = 128  # tokens further apart share logarithmic buckets

PROJECTIONS: Final = {
    "query": "attention.self.query_proj",
    "key": "attention.self.key_proj",
    "value": "attention.self.value_proj",
    "merge": "attention.output.dense",
    "expand": "intermediate.dense",
    "contract": "output.dense",
}
_NORMS = {"attention_norm": "attention.output.LayerNorm", "output_norm": "output.LayerNorm"}

# One text at a time, so there is no padding to mask. A token attends by content to content, by content
# to relative position, and by relative position to content. It stays in float32: a few of DeBERTa's
# activations are huge, and in eight bits they flatten the rest.
_LAYER = """
<ir_version: 10, opset_import: ["": 20, "com.microsoft": 1]>
layer (float[N, 768] states, int64[R] distances, int64[12, N, N] pairs) => (float[N, 768] output)
<int64[3] by_head = {0, 12, 64}, int64[2] whole = {0, 768}, float scale = {0.07216878}> {
    query = Gemm <transB = 1> (states, query_weight, query_bias)
    key = Gemm <transB = 1> (states, key_weight, key_bias)
    value = Gemm <transB = 1> (states, value_weight, value_bias)
    query_heads = Reshape (query, by_head)
    key_heads = Reshape (key, by_head)
    value_heads = Reshape (value, by_head)
    q = Transpose <perm = [1, 0, 2]> (query_heads)
    k = Transpose <perm = [1, 0, 2]> (key_heads)
    v = Transpose <perm = [1, 0, 2]> (value_heads)

    content = com.microsoft.FusedMatMul <transB = 1> (q, k)
    near_keys = Gather <axis = 1> (position_keys, distances)
    near_queries = Gather <axis = 1> (position_queries, distances)
    query_by_distance = com.microsoft.FusedMatMul <transB = 1> (q, near_keys)
    distance_by_key = com.microsoft.FusedMatMul <transB = 1> (near_queries, k)
    to_position = GatherElements <axis = 2> (query_by_distance, pairs)
    from_position = GatherElements <axis = 1> (distance_by_key, pairs)
    affinity = Sum (content, to_position, from_position)
    scaled = Mul (affinity, scale)
    attention = Softmax (scaled)
    gathered = MatMul (attention, v)
    by_token = Transpose <perm = [1, 0, 2]> (gathered)
    context = Reshape (by_token, whole)

    merged = Gemm <transB = 1> (context, merge_weight, merge_bias)
    attended = Add (states, merged)
    middle = LayerNormalization <epsilon = 1e-7> (attended, attention_norm_weight, attention_norm_bias)
    expanded = Gemm <transB = 1> (middle, expand_weight, expand_bias)
    activated = Gelu (expanded)
    update = Gemm <transB = 1> (activated, contract_weight, contract_bias)
    updated = Add (middle, update)
    output = LayerNormalization <epsilon = 1e-7> (updated, output_norm_weight, output_norm_bias)
}
"""


def open_session(model: bytes | Path) -> onnxruntime.InferenceSession:
    """Runs on the calling thread alone, and so at that thread's priority."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class Encoder:
    """`adapters` holds the fine-tuning: for some projections, two thin matrices whose product is added."""

    def __init__(self, folder: Path, adapters: Mapping[str, NDArray[Any]]) -> None:
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.tokenizer.no_truncation()
        self.tokenizer.no_padding()
        self._weights = Weights(folder)
        self._adapters = adapters

    def embed(self, ids: NDArray[np.int64]) -> Floats:
        return self._normalized(self._weights.word_vectors(ids), "embeddings")

    def encode(self, ids: NDArray[np.int64]) -> Floats:
        """The last layer's state of each token of one text."""
        states = self.embed(ids)
        distances, pairs = relative_positions(len(states))
        positions = {"distances": distances, "pairs": np.tile(pairs, (HEADS, 1, 1))}
        for layer in self._layers:
            (states,) = layer.run(None, {"states": states, **positions})
        return states

    @cached_property
    def _layers(self) -> list[onnxruntime.InferenceSession]:
        return [_build_layer(self.layer_weights(number), self.positions()) for number in range(LAYERS)]

    def positions(self) -> Floats:
        return self._normalized(self._weights["encoder.rel_embeddings.weight"], "encoder")

    def layer_weights(self, number: int) -> dict[str, Floats]:
        tensors = {}
        for name, path in (PROJECTIONS | _NORMS).items():
            for part in ("weight", "bias"):
                tensors[f"{name}_{part}"] = self.weight(f"encoder.layer.{number}.{path}.{part}")
            if (up := self._adapters.get(f"{number}.{name}.up")) is not None:
                tensors[f"{name}_weight"] += np.matmul(up, self._adapters[f"{number}.{name}.down"], dtype="f")
        return tensors

    def weight(self, name: str) -> Floats:
        return self._weights[name].astype(np.float32)

    def _normalized(self, vectors: NDArray[np.float16], owner: str) -> Floats:
        wide = vectors.astype(np.float32)
        standard = (wide - wide.mean(-1, keepdims=True)) / np.sqrt(wide.var(-1, keepdims=True) + 1e-7)
        gain, bias = (self.weight(f"{owner}.LayerNorm.{part}") for part in ("weight", "bias"))
        return np.asarray(standard * gain + bias)


def _build_layer(tensors: dict[str, Floats], positions: Floats) -> onnxruntime.InferenceSession:
    for name, table in (("key", "position_keys"), ("query", "position_queries")):
        projected = positions @ tensors[f"{name}_weight"].T + tensors[f"{name}_bias"]
        tensors[table] = projected.reshape(len(positions), HEADS, -1).transpose(1, 0, 2)
    model = onnx.parser.parse_model(_LAYER)
    model.graph.initializer.extend(onnx.numpy_helper.from_array(v, name) for name, v in tensors.items())
    return open_session(model.SerializeToString())


def relative_positions(length: int) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """The position table's row for each signed distance, and the index of each two tokens' distance."""
    places = np.arange(length)
    distances = np.arange(1 - length, length)
    exact = _EXACT_DISTANCE
    far = np.log(np.maximum(np.abs(distances), exact) / exact) / np.log((4 * exact - 1) / exact)
    buckets = np.minimum(np.abs(distances), exact) + np.ceil(far * (exact - 1)).astype(np.int64)
    rows = (np.sign(distances) * buckets + 2 * exact).clip(0, 4 * exact - 1)
    return rows, places[:, None] - places + length - 1
