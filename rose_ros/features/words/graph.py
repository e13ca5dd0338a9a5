"""SigLIP's two towers as ONNX graphs."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx

from rose_ros.features.onnx_graph import Builder, port

WIDTH, HEADS, BLOCKS, PATCH = 768, 12, 12, 16


def _mlp(graph: Builder, x: str, norm: str, mlp: str) -> str:
    hidden = graph.op("FastGelu", graph.norm_then_linear(x, norm, f"{mlp}.fc1"), domain="com.microsoft")
    return graph.op("Add", x, graph.linear(hidden, *graph.layer(f"{mlp}.fc2")))


def _attend(graph: Builder, *inputs: str) -> str:
    return graph.op("MultiHeadAttention", *inputs, num_heads=HEADS, domain="com.microsoft")


def _encoder(graph: Builder, x: str, tower: str) -> str:
    for block in (f"{tower}.encoder.layers.{n}" for n in range(BLOCKS)):
        mixed = graph.norm_then_linear(x, f"{block}.layer_norm1", *(f"{block}.self_attn.{one}_proj" for one in "qkv"))
        attended = _attend(graph, *graph.add("Split", mixed, outputs=3, axis=2, num_outputs=3))
        x = graph.op("Add", x, graph.linear(attended, *graph.layer(f"{block}.self_attn.out_proj")))
        x = _mlp(graph, x, f"{block}.layer_norm2", f"{block}.mlp")
    return x


def text(weights: Mapping[str, Any]) -> bytes:
    """`tokens` (1, 64) -> the embedding (1, 768)."""
    graph = Builder(weights, "int8", outliers=True)
    table = weights["text_model.embeddings.token_embedding.weight"]
    step = np.abs(table).max(axis=1, keepdims=True).clip(1e-12) / 127
    levels = graph.op("Gather", np.round(table / step).astype(np.int8), "tokens")
    x = graph.op("Mul", graph.op("Cast", levels, to=onnx.TensorProto.FLOAT), graph.op("Gather", step, "tokens"))
    x = _encoder(graph, graph.op("Add", x, weights["text_model.embeddings.position_embedding.weight"]), "text_model")
    last = graph.op("Gather", x, np.array(-1), axis=1)
    output = graph.norm_then_linear(last, "text_model.final_layer_norm", "text_model.head")
    return graph.model("siglip_text", [port("tokens", 1, 64, kind=onnx.TensorProto.INT64)], [port(output, 1, WIDTH)])


def vision(weights: Mapping[str, Any]) -> bytes:
    """`patches` (1, n, 768) of a grid, `resampling` (n, 196) from the trained grid to it, and `masks` (1, 1, m, n) to
    add to the pooling head's logits -> (1, m, 768): an embedding of what each mask lets through."""
    graph, head = Builder(weights, "int8", outliers=True), "vision_model.head"
    kernel, bias = graph.layer("vision_model.embeddings.patch_embedding")
    positions = graph.op("MatMul", "resampling", weights["vision_model.embeddings.position_embedding.weight"] + bias)
    x = graph.op("Add", graph.op("MatMul", "patches", kernel.transpose(2, 3, 1, 0).reshape(-1, WIDTH)), positions)
    x = graph.norm(_encoder(graph, x, "vision_model"), *graph.layer("vision_model.post_layernorm"))

    projections, biases = (np.split(weights[f"{head}.attention.in_proj_{name}"], 3) for name in ("weight", "bias"))
    keys, values = (graph.linear(x, projections[n], biases[n]) for n in (1, 2))
    shape = graph.op("Concat", graph.op("Shape", "masks", start=1, end=3), np.array([WIDTH]), axis=0)
    probes = graph.op("Expand", weights[f"{head}.probe"] @ projections[0].T + biases[0], shape)
    masks = graph.op("Expand", "masks", np.array([1, HEADS, 1, 1]))  # ONNX Runtime 1.18 does not broadcast them
    x = graph.linear(_attend(graph, probes, keys, values, "", "", masks), *graph.layer(f"{head}.attention.out_proj"))
    output = _mlp(graph, x, f"{head}.layernorm", f"{head}.mlp")
    inputs = port("patches", 1, "n", 3 * PATCH**2), port("resampling", "n", 196), port("masks", 1, 1, "m", "n")
    return graph.model("siglip_vision", inputs, [port(output, 1, "m", WIDTH)])
