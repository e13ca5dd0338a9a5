"""Scaling and cutting images, and areas within them."""

import math
from collections.abc import Sequence
from typing import Any, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from rose_ros.records import Area, Box, Floats, Image


def resize(image: Image, width: int, height: int) -> Image:
    shrinks = width * height < image.shape[0] * image.shape[1]
    return cast(Image, cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC))


def resize_mask(mask: NDArray[Any], width: int, height: int) -> Floats:
    shrinks = width * height < mask.size
    kind = cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    return cast(Floats, cv2.resize(np.ascontiguousarray(mask, np.float32), (width, height), interpolation=kind))


def scale_down(image: Image, side: int) -> Image:
    """`image`, with its long side at most `side`."""
    height, width = image.shape[:2]
    scale = side / max(height, width)
    return image if scale >= 1 else resize(image, max(1, round(width * scale)), max(1, round(height * scale)))


def extent(mass: Floats, tail: float) -> Area:
    """The area that holds an (h, w) grid's mass, but for the share `tail` on each side."""
    spans = []
    for profile in mass.sum(axis=0), mass.sum(axis=1):
        total = np.concatenate([[0], np.cumsum(profile + 1e-9, dtype=float)])
        spans.append(np.interp([tail, 1 - tail], total / total[-1], np.linspace(0, 1, len(total))).tolist())
    (left, right), (top, bottom) = spans
    return left, top, right, bottom


def frame_box(
    area: Area, size: tuple[int, int], margin: float = 1.0, aspect: float = math.inf, least: float = 0
) -> Box:
    """`area` in an image of `size`: grown by `margin`, to at most `aspect` : 1 and to `least` px, within the image."""
    left, top, right, bottom = (edge * side for edge, side in zip(area, size * 2, strict=True))
    width, height = (right - left) * margin, (bottom - top) * margin
    width, height = max(width, height / aspect, least), max(height, width / aspect, least)
    x, y = max(0, int((left + right - width) / 2)), max(0, int((top + bottom - height) / 2))
    x_end, y_end = math.ceil((left + right + width) / 2), math.ceil((top + bottom + height) / 2)
    return x, y, max(1, min(size[0], x_end) - x), max(1, min(size[1], y_end) - y)


def centred(middle: Sequence[float], size: Sequence[float]) -> Area:
    """The area of that size whose middle is nearest to `middle`, within the image. All are fractions of it."""
    left, top = (min(max(0, at - side / 2), 1 - side) for at, side in zip(middle, size, strict=True))
    return left, top, left + size[0], top + size[1]


def box_area(box: Box, size: tuple[int, int]) -> Area:
    x, y, width, height = box
    return x / size[0], y / size[1], (x + width) / size[0], (y + height) / size[1]


def area_in(part: Area, outer: Area) -> Area:
    """`part`, given as fractions of `outer`, as fractions of the image and within it."""
    corner, size = np.array(outer[:2]), np.subtract(outer[2:], outer[:2])
    left, top, right, bottom = (corner + np.reshape(part, (2, 2)) * size).clip(0, [[0.999], [1]]).ravel().tolist()
    return left, top, right, bottom


def area_within(part: Area, outer: Area) -> Area:
    """The inverse of `area_in`."""
    corner, size = np.array(outer[:2]), np.subtract(outer[2:], outer[:2])
    left, top, right, bottom = ((np.reshape(part, (2, 2)) - corner) / size).ravel().tolist()
    return left, top, right, bottom


def turn(image: Image, turns: int) -> Image:
    """By quarter turns clockwise."""
    codes = {1: cv2.ROTATE_90_CLOCKWISE, 2: cv2.ROTATE_180, 3: cv2.ROTATE_90_COUNTERCLOCKWISE}
    return cast(Image, cv2.rotate(image, codes[turns % 4])) if turns % 4 else image


def turn_area(area: Area, turns: int) -> Area:
    """Where `area` is once its image has had `turn`."""
    for _ in range(turns % 4):
        area = 1 - area[3], area[0], 1 - area[1], area[2]
    return area


def overlap(one: Sequence[float], other: Sequence[float]) -> float:
    """The size of what two areas share."""
    width, height = (min(one[n + 2], other[n + 2]) - max(one[n], other[n]) for n in (0, 1))
    return max(0, width) * max(0, height)


def iou(one: Area, other: Area) -> float:
    shared = overlap(one, other)
    return shared and shared / (overlap(one, one) + overlap(other, other) - shared)


def cut(image: NDArray[Any], box: Box) -> NDArray[Any]:
    x, y, width, height = box
    return image[y : y + height, x : x + width]


def sharpness(image: Image) -> float:
    edges = cv2.Laplacian(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), cv2.CV_16S)
    return float(cv2.norm(edges, cv2.NORM_L2)) / float(np.sqrt(edges.size))


def size_of(image: NDArray[Any]) -> tuple[int, int]:
    return image.shape[1], image.shape[0]


def to_jpeg(image: Image) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
