"""DINOv2-S on ONNX Runtime: patches in, tokens out."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from itertools import groupby

import numpy as np
import PIL.Image
from safetensors import safe_open

from rose_ros.features import onnx_session, weights
from rose_ros.records import Floats, Image
from rose_ros.settings import Settings
from rose_ros.vectors import softmax

PATCH = 14  # px
HEADS = 6
MAX_ASPECT = 4  # a thinner image is stretched
MEAN = np.tile(np.array([0.485, 0.456, 0.406], np.float32) * 255, PATCH * PATCH)
SPREAD = np.tile(np.array([0.229, 0.224, 0.225], np.float32) * 255, PATCH * PATCH)


@dataclass(frozen=True)
class Patches:
    pixels: Image  # (n, 588)
    positions: Floats  # (n, 384)


@dataclass(frozen=True)
class Tokens:
    summary: Floats  # (384,), the class token
    patches: Floats  # (n, 384)
    attention: Floats  # (heads, n): what the class token attends to in the last block; rows sum to 1


class Backbone:
    """Runs in int8 on a CPU and in fp16 on CUDA, unless `precision` says otherwise. Safe to share between threads."""

    def __init__(self, settings: Settings, precision: str = "") -> None:
        source = weights.fetch(weights.DINO, settings.weights)
        self.digest = weights.DINO_DIGEST
        with safe_open(source, "numpy") as file:
            positions, bias = file.get_tensor("pos_embed")[0], file.get_tensor("patch_embed.proj.bias")
            self._first = positions[0] + file.get_tensor("cls_token")[0, 0]
        side = round((len(positions) - 1) ** 0.5)
        self._positions = (positions[1:] + bias).reshape(side, side, -1)

        gpu = onnx_session.start_on_gpu(lambda: weights.converted(source, precision or "fp16"), settings)
        self.on_gpu = gpu is not None
        self._session = gpu or onnx_session.start(weights.converted(source, precision or "int8"), settings.threads)

    def patches(self, image: Image) -> Patches:
        """An image whose sides are multiples of PATCH -> all its patches, row by row."""
        rows, columns = image.shape[0] // PATCH, image.shape[1] // PATCH
        pixels = image.reshape(rows, PATCH, columns, PATCH * 3).transpose(0, 2, 1, 3).reshape(rows * columns, -1)
        side = len(self._positions)
        by_row = (resampling(side, rows) @ self._positions.reshape(side, -1)).reshape(rows, side, -1)
        return Patches(pixels, (resampling(side, columns) @ by_row).reshape(rows * columns, -1))

    def run(self, inputs: Sequence[Patches]) -> list[Tokens]:
        # On a CPU batches gain nothing, and int8 ranges would make an image's tokens depend on its neighbours'.
        batches = (
            [list(same) for _, same in groupby(inputs, lambda one: len(one.pixels))]
            if self.on_gpu
            else [[one] for one in inputs]
        )
        return [tokens for batch in batches for tokens in self._run(batch)]

    def _run(self, batch: list[Patches]) -> list[Tokens]:
        patches = np.zeros((len(batch), len(batch[0].pixels) + 1, len(MEAN)), np.float32)
        patches[:, 1:] = [(one.pixels - MEAN) / SPREAD for one in batch]
        offsets = np.stack([np.vstack([self._first, one.positions]) for one in batch])
        outputs = self._session.run(None, {"patches": patches, "offsets": offsets})
        return [
            Tokens(tokens[0], tokens[1:], _attention(queries[0], keys[1:]))
            for tokens, queries, keys in zip(*outputs, strict=True)
        ]


def _attention(query: Floats, keys: Floats) -> Floats:
    logits = (keys * query).reshape(len(keys), HEADS, -1).sum(axis=2).T * (HEADS / len(query)) ** 0.5
    return softmax(logits)


def grid_for(image: Image, count: int) -> tuple[int, int]:
    """Rows and columns of about `count` patches, in the image's shape."""
    aspect = min(max(image.shape[1] / image.shape[0], 1 / MAX_ASPECT), MAX_ASPECT)
    return round((count / aspect) ** 0.5), round((count * aspect) ** 0.5)


@cache
def resampling(before: int, after: int) -> Floats:
    """(after, before): antialiased bicubic resampling, as timm applies it to the position embedding."""
    identity = PIL.Image.fromarray(np.eye(before, dtype=np.float32))
    return np.asarray(identity.resize((before, after), PIL.Image.Resampling.BICUBIC))
