"""DINOv2-S as an ONNX graph.

Inputs are `patches` (batch, n, 588) and `offsets` (batch, n, 384), which is all that is added to a patch's embedding.
Token 0 is the class token. Any set of patches may be given, of any image size.
"""

import onnx
from onnx import helper

from rose_ros.features.onnx_graph import Builder, port
from rose_ros.records import Arrays

WIDTH, HEADS, BLOCKS = 384, 6, 12


def build(weights: Arrays, precision: str) -> bytes:
    """timm's weights -> a model in `int8`, `fp16` or `fp32`. It gives tokens, and the last block's queries and keys."""
    graph = Builder(weights, precision)

    def residual(x: str, branch: str, linear: str, layer_scale: str) -> str:
        (weight, bias), scale = graph.layer(linear), weights[layer_scale]
        return graph.op("Add", x, graph.linear(branch, weight * scale[:, None], bias * scale))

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
        x = residual(x, attended, f"{block}.attn.proj", f"{block}.ls1.gamma")
        hidden = graph.op("Gelu", graph.norm_then_linear(x, f"{block}.norm2", f"{block}.mlp.fc1"))
        x = residual(x, hidden, f"{block}.mlp.fc2", f"{block}.ls2.gamma")
    outputs = [
        graph.op("Cast", name, to=onnx.TensorProto.FLOAT)
        for name in (graph.norm(x, *graph.layer("norm")), queries, keys)
    ]
    inputs = port("patches", "batch", "n", len(embedding)), port("offsets", "batch", "n", WIDTH)
    return graph.model("dinov2", inputs, [port(name, "batch", "n", WIDTH) for name in outputs])
