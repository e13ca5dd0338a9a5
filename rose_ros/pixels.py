"""Scaling pictures, and the form in which they are stored."""

from typing import cast

import cv2
import numpy as np

from rose_ros.errors import RoseError
from rose_ros.records import Image


def resize(image: Image, width: int, height: int) -> Image:
    shrinks = width * height < image.shape[0] * image.shape[1]
    return cast(Image, cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_CUBIC))


def scale_down(image: Image, side: int) -> Image:
    """`image`, with its long side at most `side`."""
    height, width = image.shape[:2]
    scale = side / max(height, width)
    return image if scale >= 1 else resize(image, max(1, round(width * scale)), max(1, round(height * scale)))


def pack(image: Image) -> bytes:
    """A keyframe as it is stored."""
    return cv2.imencode(".webp", image[..., ::-1], [cv2.IMWRITE_WEBP_QUALITY, 20])[1].tobytes()


def unpack(picture: bytes) -> Image:
    image = cv2.imdecode(np.frombuffer(picture, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise RoseError("a stored picture is damaged")
    return cast(Image, cv2.cvtColor(image, cv2.COLOR_BGR2RGB))


def to_jpeg(image: Image) -> bytes:
    return cv2.imencode(".jpg", cv2.cvtColor(image, cv2.COLOR_RGB2BGR), [cv2.IMWRITE_JPEG_QUALITY, 80])[1].tobytes()
