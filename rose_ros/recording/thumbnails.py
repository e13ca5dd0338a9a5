"""Grey thumbnails, by which a view is recognised even if the camera points a little elsewhere."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rose_ros.records import Floats, Image
from rose_ros.vectors import unit

SIZE, MARGIN = (20, 15), (4, 2)  # px; a view may be shifted by the margin, so only the rest is stored
MIDDLE = SIZE[1] - 2 * MARGIN[1], SIZE[0] - 2 * MARGIN[0]  # its rows and columns


def pack(image: Image) -> bytes:
    return bytes(_parts(image)[MARGIN[::-1]].ravel())


def unpack(thumbnails: bytes) -> Floats:
    """Any number of them, joined -> (n, d), centred and at unit length."""
    rows = np.frombuffer(thumbnails, np.uint8).reshape(-1, MIDDLE[0] * MIDDLE[1]).astype(np.float32)
    return unit(rows - rows.mean(axis=1, keepdims=True))


def match(image: Image, rows: Floats) -> tuple[Floats, Floats]:
    """(n, d) -> (n,) the best correlation with each, and (n, 2) the shift to it, in fractions of the frame."""
    parts = _parts(image)
    likeness = unpack(parts.tobytes()) @ rows.T
    y, x = np.divmod(likeness.argmax(axis=0), parts.shape[1])
    return likeness.max(axis=0), (MARGIN - np.c_[x, y]) / SIZE


def _parts(image: Image) -> Image:
    """(down, across, rows, columns): each part of the thumbnail that is the size of its middle."""
    small = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), SIZE, interpolation=cv2.INTER_AREA)
    return sliding_window_view(np.asarray(small, np.uint8), MIDDLE)
