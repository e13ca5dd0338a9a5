"""A frame as other cameras would have given it, for the tests and the benchmarks."""

import zlib
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rose_ros.records import Image


def infrared(frame: Image, tint: tuple[float, float, float] = (1.1, 0.75, 1.0)) -> Image:
    """A colour camera without its filter, under an infrared lamp: one tint, and shades mostly from the red."""
    return _bytes((frame @ np.array([0.6, 0.3, 0.1], np.float32))[..., None] * np.array(tint, np.float32))


def dim(frame: Image) -> Image:
    """A quarter of the brightness, with noise of 4 grey levels in each channel."""
    random = np.random.default_rng(zlib.crc32(frame.tobytes()))
    return _bytes(frame / np.float32(4) + 4 * random.standard_normal(frame.shape, np.float32))


def blurred(frame: Image) -> Image:
    """Smeared sideways over 7 px."""
    return np.asarray(cv2.blur(frame, (7, 1)), np.uint8)


def _bytes(values: NDArray[Any]) -> Image:
    return np.asarray(values.round().clip(0, 255), np.uint8)
