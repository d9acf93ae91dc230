"""A trained network as a `Model`: its int8 arrays, and an ONNX graph that refers to them by name."""

import io
import random
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper

from tingchao.models.batching import Sequencer, windows
from tingchao.models.bundle import Arrays, Model
from tingchao.models.heads.base import RECENT_LAYERS
from tingchao.models.manifest import VECTOR, Shape
from tingchao.models.network import Network
from tingchao.models.training.examples import Example
from tingchao.models.training.quantising import quantise

_OPSET = 20
_IR_VERSION = 9
_FUSED = "com.microsoft"
_SAMPLE_ROWS = 512


def export(network: Network, examples: Sequence[Example]) -> Model:
    """`examples` should be like what the model will read: they fix the ranges of its activations."""
    sample = random.Random(0).sample(examples, min(len(examples), _SAMPLE_ROWS))
    sequences = Sequencer(network.tokenizer, network.design.template)(
        [windows(row.text)[0] for row in sample], [row.target for row in sample]
    )
    arrays = quantise(network, sequences)
    graph = _Graph(network.design.shape)
    head_inputs = graph.encoder()
    for task in network.design.heads:
        graph.attach(task, _traced_head(network, task), head_inputs)
    design = network.design.model_copy(update={"gives_vector": True})
    return Model(design, network.tokenizer, graph.serialised(list(design.outputs), arrays), arrays)


class _Graph:
    """The encoder is written out node by node, which puts fused and integer operators just where they pay."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._nodes: list[onnx.NodeProto] = []

    def encoder(self) -> dict[str, str]:
        """Adds the encoder for unpadded `ids`, and names the values that a head may read."""
        words = self._add("Cast", self._add("Gather", "encoder.words.weight", "ids"), to=TensorProto.FLOAT)
        words = self._add("Mul", words, self._add("Gather", "encoder.words.weight_step", "ids"))
        length = self._add("Shape", "ids", start=1)
        places = self._add("Slice", "encoder.positions.weight", self._add("Constant", value_ints=[0]), length)
        layers = [self._sum_and_normalise("encoder.norm", words, places)]
        for number in range(self._shape.layers):
            layers.append(self._layer(f"encoder.layers.{number}", layers[-1]))
        over_tokens = self._add("Constant", value_ints=[1])
        self._nodes.append(helper.make_node("ReduceMean", [layers[-1], over_tokens], [VECTOR], keepdims=0))
        true = numpy_helper.from_array(np.array([True]))
        return {
            "states": layers[-1],
            "recent": self._add("Mean", *layers[1:][-RECENT_LAYERS:]),
            "ids": "ids",
            "mask": self._add("ConstantOfShape", self._add("Shape", "ids"), value=true),
        }

    def attach(self, task: str, head: onnx.GraphProto, inputs: dict[str, str]) -> None:
        """Adds a head, under the names that its parameters have in the network."""
        names = {"": "", "logits": task, **inputs}
        for node in head.node:
            node.ClearField("name")
            for values in (node.input, node.output):
                values[:] = [names.get(value, f"heads.{task}.{value}") for value in values]
            self._nodes.append(node)

    def serialised(self, outputs: Sequence[str], arrays: Arrays) -> bytes:
        needed = set(outputs)
        nodes = []
        for node in reversed(self._nodes):
            if needed.intersection(node.output):
                needed.update(node.input)
                nodes.append(node)
        graph = helper.make_graph(
            nodes[::-1],
            "tingchao",
            [helper.make_tensor_value_info("ids", TensorProto.INT64, ["rows", "tokens"])],
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
            [_reference(name, array) for name, array in arrays.items()],
        )
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_FUSED, 1)]
        return bytes(
            helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION).SerializeToString()
        )

    def _layer(self, name: str, states: str) -> str:
        parts = [f"{name}.{part}" for part in ("query", "key", "value")]
        joined = self._linear(f"{name}.query_key_value", states)
        self._nodes.append(helper.make_node("Split", [joined], parts, axis=2, num_outputs=3))
        context = self._add(
            "MultiHeadAttention", *parts, domain=_FUSED, num_heads=self._shape.attention_heads
        )
        states = self._sum_and_normalise(
            f"{name}.attention_norm", states, self._linear(f"{name}.merge", context)
        )
        inner = self._add(self._shape.activation.title(), self._linear(f"{name}.expand", states))
        update = self._linear_by_token(f"{name}.contract", inner)
        return self._sum_and_normalise(f"{name}.output_norm", states, update)

    def _linear(self, name: str, values: str) -> str:
        step, zero = f"{name}.input_step", f"{name}.input_zero"
        small = self._add("QuantizeLinear", self._add("Mul", values, f"{name}.smoothing"), step, zero)
        inputs = (small, f"{name}.weight", step, f"{name}.weight_step", zero, "", f"{name}.bias")
        return self._add("MatMulIntegerToFloat", *inputs, domain=_FUSED)

    def _linear_by_token(self, name: str, values: str) -> str:
        """After the activation a few tokens are far larger than the rest, so each gets a range of its own."""
        peak = self._add("ReduceMax", values, self._add("Constant", value_ints=[-1]))
        peak = self._add("Max", peak, self._add("Constant", value_float=1.0))
        step, zero = f"{name}.input_step", f"{name}.input_zero"
        shrunk = self._add("Mul", values, self._add("Reciprocal", peak))
        inputs = (
            self._add("QuantizeLinear", shrunk, step, zero),
            f"{name}.weight",
            step,
            f"{name}.weight_step",
        )
        product = self._add("MatMulIntegerToFloat", *inputs, zero, domain=_FUSED)
        return self._add("Add", self._add("Mul", product, peak), f"{name}.bias")

    def _sum_and_normalise(self, name: str, one: str, other: str) -> str:
        total = self._add("Add", one, other)
        return self._add(
            "LayerNormalization", total, f"{name}.weight", f"{name}.bias", epsilon=self._shape.epsilon
        )

    def _add(self, operator: str, *inputs: str, **attributes: Any) -> str:
        output = f"{operator}{len(self._nodes)}"
        self._nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output


def _traced_head(network: Network, task: str) -> onnx.GraphProto:
    size = (2, 5, network.design.shape.width)
    inputs = {
        "states": torch.zeros(size),
        "recent": torch.ones(size),
        "ids": torch.zeros(size[:2], dtype=torch.long),
        "mask": torch.ones(size[:2], dtype=torch.bool),
    }
    traced = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        # The tracing exporter, because it leaves the length of a recurrent layer's input open.
        torch.onnx.export(
            network.heads[task],
            tuple(inputs.values()),
            traced,  # type: ignore[arg-type]
            input_names=list(inputs),
            output_names=["logits"],
            dynamic_axes={name: {0: "rows", 1: "tokens"} for name in inputs},
            opset_version=_OPSET,
            export_params=False,
            keep_initializers_as_inputs=True,  # or parameters that happen to be equal are merged into one
            do_constant_folding=False,
            dynamo=False,
        )
    return onnx.load_from_string(traced.getvalue()).graph


def _reference(name: str, array: np.ndarray[Any, Any]) -> TensorProto:
    """A tensor without its data, which the back end supplies."""
    tensor = TensorProto(name=name, dims=array.shape, data_type=helper.np_dtype_to_tensor_dtype(array.dtype))
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="weights.npz")
    return tensor
