"""Colour for each patch, since DINOv2 is nearly colour-blind."""

from functools import cache

import numpy as np

from rose_ros.records import Floats, Image
from rose_ros.vectors import unit


@cache
def _bins() -> Floats:
    return np.linspace(-0.9, 0.9, 6, dtype=np.float32)


def histograms(pixels: Image) -> Floats:
    """(n, 588) patches -> (n, 36) unit rows."""
    logs = np.log(pixels.reshape(len(pixels), 14, 14, 3)[:, 1::3, 1::3].reshape(len(pixels), -1, 3) + np.float32(16))
    red, green, blue = logs[..., 0], logs[..., 1], logs[..., 2]
    a, b = (
        np.exp(-(((c.clip(-0.9, 0.9)[..., None] - _bins()) / 0.3) ** 2))
        for c in (red - green, (red + green) / 2 - blue)
    )
    return unit(np.sqrt((a.transpose(0, 2, 1) @ b).reshape(len(pixels), -1)))
