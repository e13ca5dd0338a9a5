"""Scaling and cutting images, and the form in which pictures are stored."""

import io
import math
from typing import Any, cast

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray

from rose_ros.records import Area, Box, Floats, Image

PICTURE_BYTES = 7_900  # what a keyframe's picture aims at; a plain scene takes less
QUALITIES = (5, 50)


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


def frame_box(area: Area, size: tuple[int, int], margin: float = 1.0, aspect: float = math.inf) -> Box:
    """`area` in an image of `size`, grown by `margin` and to at most `aspect` : 1, and kept within the image."""
    left, top, right, bottom = (edge * side for edge, side in zip(area, size * 2, strict=True))
    width, height = (right - left) * margin, (bottom - top) * margin
    width, height = max(width, height / aspect), max(height, width / aspect)
    x, y = max(0, int((left + right - width) / 2)), max(0, int((top + bottom - height) / 2))
    x_end, y_end = math.ceil((left + right + width) / 2), math.ceil((top + bottom + height) / 2)
    return x, y, max(1, min(size[0], x_end) - x), max(1, min(size[1], y_end) - y)


def cut(image: NDArray[Any], box: Box) -> NDArray[Any]:
    x, y, width, height = box
    return image[y : y + height, x : x + width]


def size_of(image: NDArray[Any]) -> tuple[int, int]:
    return image.shape[1], image.shape[0]


def pack(image: Image, quality: int | None = None) -> bytes:
    """An AVIF file; without `quality`, of about PICTURE_BYTES."""
    if quality is None:
        # A JPEG takes a millisecond, and its size predicts the AVIF's within a tenth.
        probe = len(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 20, cv2.IMWRITE_JPEG_OPTIMIZE, 1])[1])
        quality = int(np.clip((math.log(PICTURE_BYTES) - 1.278 * math.log(probe) + 4.24) / 0.03325, *QUALITIES))
    file = io.BytesIO()
    PIL.Image.fromarray(image).save(file, "AVIF", quality=quality, speed=9, max_threads=1, advanced={"tune": "psnr"})
    return file.getvalue()


def unpack(picture: bytes) -> Image:
    with PIL.Image.open(io.BytesIO(picture), formats=["AVIF"]) as file:
        return np.asarray(file)


def to_jpeg(image: Image) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
