"""DINOv2-S as an ONNX graph, built straight from its weights, so that converting needs no torch.

Inputs are `patches` (batch, n, 588) and `offsets` (batch, n, 384), which is all that is added to a patch's embedding.
Token 0 is the class token. Any set of patches may be given, of any image size.
"""

from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from rose_ros.records import Arrays, Floats

WIDTH, HEADS, BLOCKS = 384, 6, 12
# Without VNNI, x86 adds two u8 x s8 products in 16 bits. Weights within 64 cannot overflow that,
# so one file is right on every CPU.
WEIGHT_RANGE = 64


class _Builder:
    def __init__(self, weights: Arrays, precision: str) -> None:
        self.weights, self.precision = weights, precision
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
        step = np.abs(weight).max(axis=1).clip(1e-12) / WEIGHT_RANGE
        levels = np.round(weight.T / step).astype(np.int8)
        return self.op(
            "DynamicQuantizeMatMul", x, levels, step, np.zeros(len(step), np.int8), bias, domain="com.microsoft"
        )

    def norm(self, x: str, gain: Floats, shift: Floats) -> str:
        return self.op("LayerNormalization", x, gain, shift, epsilon=1e-6)

    def norm_then_linear(self, x: str, norm: str, linear: str) -> str:
        (gain, shift), (weight, bias) = self.layer(norm), self.layer(linear)
        # Moves part of each channel's range from the activations into the weights: the same function, less rounding.
        balance = np.sqrt((np.abs(gain) + np.abs(shift) / 4 + 1e-3) / (np.linalg.norm(weight, axis=0) + 1e-6))
        return self.linear(self.norm(x, gain / balance, shift / balance), weight * balance, bias)

    def residual(self, x: str, branch: str, linear: str, layer_scale: str) -> str:
        (weight, bias), scale = self.layer(linear), self.weights[layer_scale]
        return self.op("Add", x, self.linear(branch, weight * scale[:, None], bias * scale))


def build(weights: Arrays, precision: str) -> bytes:
    """timm's weights -> a model in `int8`, `fp16` or `fp32`. It gives tokens, and the last block's queries and keys."""
    graph = _Builder(weights, precision)
    inner = helper.np_dtype_to_tensor_dtype(graph.dtype)
    embedding = weights["patch_embed.proj.weight"].transpose(2, 3, 1, 0).reshape(-1, WIDTH)
    x = graph.op(
        "Add",
        graph.op("MatMul", graph.op("Cast", "patches", to=inner), embedding),
        graph.op("Cast", "offsets", to=inner),
    )
    for block in (f"blocks.{n}" for n in range(BLOCKS)):
        mixed = graph.norm_then_linear(x, f"{block}.norm1", f"{block}.attn.qkv")
        queries, keys, values = graph.add("Split", mixed, outputs=3, axis=2, num_outputs=3)
        attended = graph.op("MultiHeadAttention", queries, keys, values, num_heads=HEADS, domain="com.microsoft")
        x = graph.residual(x, attended, f"{block}.attn.proj", f"{block}.ls1.gamma")
        hidden = graph.op("Gelu", graph.norm_then_linear(x, f"{block}.norm2", f"{block}.mlp.fc1"))
        x = graph.residual(x, hidden, f"{block}.mlp.fc2", f"{block}.ls2.gamma")
    outputs = [
        graph.op("Cast", name, to=onnx.TensorProto.FLOAT)
        for name in (graph.norm(x, *graph.layer("norm")), queries, keys)
    ]

    def port(name: str, width: int = WIDTH) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, ["batch", "n", width])

    ports = [port("patches", len(embedding)), port("offsets")], [port(name) for name in outputs]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "dinov2", *ports, graph.constants),
        opset_imports=[helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)],
        ir_version=9,
    )
    return bytes(model.SerializeToString())
