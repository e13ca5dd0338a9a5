"""Builds a transformer's ONNX graph straight from its weights, so that converting needs no torch."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from rose_ros.records import Floats

# Without VNNI, x86 adds two u8 x s8 products in 16 bits. Weights within 64 cannot overflow that,
# so one file is right on every CPU.
WEIGHT_RANGE = 64


def port(name: str, *shape: int | str, kind: int = onnx.TensorProto.FLOAT) -> onnx.ValueInfoProto:
    return helper.make_tensor_value_info(name, kind, shape)


class Builder:
    """In int8, activations share one range, or with `outliers` each token has its own: in some networks a few tokens
    are a thousand times larger than the rest."""

    def __init__(self, weights: Mapping[str, Any], precision: str, outliers: bool = False) -> None:
        self.weights, self.precision, self._outliers = weights, precision, outliers
        self.dtype = np.dtype(np.float16 if precision == "fp16" else np.float32)
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[onnx.TensorProto] = []

    def add(self, kind: str, *inputs: Any, outputs: int = 1, **attributes: Any) -> list[str]:
        names = [f"{kind}_{len(self.nodes)}_{n}" for n in range(outputs)]
        sources = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, sources, names, **attributes))
        return names

    def op(self, kind: str, *inputs: Any, **attributes: Any) -> str:
        return self.add(kind, *inputs, **attributes)[0]

    def _constant(self, value: Any) -> str:
        name = f"constant_{len(self.constants)}"
        self.constants.append(
            numpy_helper.from_array(value.astype(self.dtype) if value.dtype.kind == "f" else value, name)
        )
        return name

    def layer(self, name: str) -> tuple[Floats, Floats]:
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def linear(self, x: str, weight: Floats, bias: Floats) -> str:
        if self.precision != "int8":
            return self.op("Add", self.op("MatMul", x, weight.T), bias)
        if not self._outliers:
            return self._quantised(x, weight, bias)
        ranges = self.op("Add", self.op("ReduceMax", self.op("Abs", x), np.array([-1])), np.array(1e-6))
        return self.op(
            "Add", self.op("Mul", self._quantised(self.op("Div", x, ranges), weight, 0 * bias), ranges), bias
        )

    def _quantised(self, x: str, weight: Floats, bias: Floats) -> str:
        step = np.abs(weight).max(axis=1).clip(1e-12) / WEIGHT_RANGE
        levels = np.round(weight.T / step).astype(np.int8)
        return self.op(
            "DynamicQuantizeMatMul", x, levels, step, np.zeros(len(step), np.int8), bias, domain="com.microsoft"
        )

    def norm(self, x: str, gain: Floats, shift: Floats) -> str:
        return self.op("LayerNormalization", x, gain, shift, epsilon=1e-6)

    def norm_then_linear(self, x: str, norm: str, *linears: str) -> str:
        """The outputs of several layers come side by side."""
        (gain, shift), (weight, bias) = (
            self.layer(norm),
            map(np.concatenate, zip(*map(self.layer, linears), strict=True)),
        )
        # Moves part of each channel's range from the activations into the weights: the same function, less rounding.
        balance = np.sqrt((np.abs(gain) + np.abs(shift) / 4 + 1e-3) / (np.linalg.norm(weight, axis=0) + 1e-6))
        return self.linear(self.norm(x, gain / balance, shift / balance), weight * balance, bias)

    def model(self, name: str, inputs: Sequence[onnx.ValueInfoProto], outputs: Sequence[onnx.ValueInfoProto]) -> bytes:
        model = helper.make_model(
            helper.make_graph(self.nodes, name, inputs, outputs, self.constants),
            opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)],
            ir_version=9,
        )
        return bytes(model.SerializeToString())
