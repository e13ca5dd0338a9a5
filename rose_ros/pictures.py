"""What is kept of a keyframe's pixels: the whole frame scaled down, and its zoomed windows at their own resolution."""

import io
import math
import struct
from collections.abc import Sequence
from functools import cached_property

import cv2
import numpy as np
import PIL.Image

from rose_ros.pixels import cut, frame_box, overlap, resize, scale_down, size_of
from rose_ros.records import Area, Box, Image

SIDE = 640  # px, the long side of the whole frame
FRAME_BYTES = 7_900  # what the whole frame aims at; a plain scene takes less
SOFT_BYTES, WINDOW_BYTES, MOST_BYTES = 6_500, 750, 40_000  # the same if it holds the windows: so much more for each
LEAST_QUALITY, PLAIN_QUALITY, WINDOW_QUALITY = 5, 50, 72
FINER = 1.25  # from this many source pixels to one of the whole frame's, windows get tiles of their own
TILE, TILES_ACROSS, TILE_QUALITY = 128, 8, 64
RENDERED_SIDE = 1_280  # px, at most

# A picture with tiles is this header, a record for each tile, and two AVIF files. Without tiles it is one AVIF file.
MAGIC = b"TILE"
HEADER = struct.Struct("<4sII")  # MAGIC, the number of tiles, the bytes of the first file
RECORD = np.dtype([("area", "<f4", 4), ("side", "<u2")])


def pack(image: Image, windows: Sequence[Area] = ()) -> bytes:
    """The bytes go to the windows, since the verifier is far more sensitive to a codec's smoothing than the eye is."""
    whole = scale_down(image, SIDE)
    if not windows:
        return _encode_within(whole, FRAME_BYTES, PLAIN_QUALITY)
    if max(image.shape) < FINER * SIDE:
        size = min(SOFT_BYTES + WINDOW_BYTES * len(windows), MOST_BYTES)
        return _encode_within(_softened(whole, windows), size, WINDOW_QUALITY)

    records = np.zeros(len(windows), RECORD)
    mosaic = np.full((TILE * math.ceil(len(windows) / TILES_ACROSS), TILE * TILES_ACROSS, 3), 128, np.uint8)
    for n, area in enumerate(sorted(windows, key=lambda area: area[0] - area[2])):  # finer ones are drawn last
        box = frame_box(area, size_of(image))
        side = min(TILE, max(box[2:]))
        records[n] = np.divide((*box[:2], box[0] + box[2], box[1] + box[3]), size_of(image) * 2), side
        _tile(mosaic, n, side)[:] = resize(cut(image, box), side, side)
    first = _encode_within(whole, FRAME_BYTES, PLAIN_QUALITY)
    return HEADER.pack(MAGIC, len(windows), len(first)) + records.tobytes() + first + encode(mosaic, TILE_QUALITY)


class Picture:
    """What `pack` gave, decoded as far as it is asked for. Boxes are in the pixels of `whole`."""

    def __init__(self, data: bytes) -> None:
        self._records = np.zeros(0, RECORD)
        if data.startswith(MAGIC):
            _, count, length = HEADER.unpack_from(data)
            self._records = np.frombuffer(data, RECORD, count, HEADER.size)
            start = HEADER.size + self._records.nbytes
            data, self._packed_tiles = data[start : start + length], data[start + length :]
        self.whole = decode(data)
        self.size = size_of(self.whole)

    @cached_property
    def _mosaic(self) -> Image:
        return decode(self._packed_tiles)

    def render(self, box: Box) -> Image:
        """That part of the frame, enlarged as far as its finest tile has pixels."""
        corner, image = np.tile(box[:2], 2), cut(self.whole, box)
        edges = self._records["area"] * (self.size * 2) - corner
        shown = [n for n, tile in enumerate(edges.tolist()) if overlap(tile, (0, 0, *box[2:]))]
        if not shown:
            return image
        finest = max(self._records["side"][n] / (edges[n, 2] - edges[n, 0]) for n in shown)
        scale = max(1, min(round(finest), RENDERED_SIDE // max(box[2:])))
        image = resize(image, box[2] * scale, box[3] * scale)
        for n in shown:
            left, top, right, bottom = np.rint(edges[n] * scale).astype(int).tolist()
            tile = resize(_tile(self._mosaic, n, self._records["side"][n]), max(1, right - left), max(1, bottom - top))
            target = image[max(0, top) : max(0, bottom), max(0, left) : max(0, right)]
            target[:] = cut(tile, (max(0, -left), max(0, -top), *size_of(target)))
        return image


def encode(image: Image, quality: int) -> bytes:
    file = io.BytesIO()
    PIL.Image.fromarray(image).save(file, "AVIF", quality=quality, speed=9, max_threads=1, advanced={"tune": "psnr"})
    return file.getvalue()


def decode(data: bytes) -> Image:
    with PIL.Image.open(io.BytesIO(data), formats=["AVIF"]) as file:
        return np.asarray(file)


def _encode_within(image: Image, size: int, best_quality: int) -> bytes:
    # A JPEG takes a millisecond, and its size predicts the AVIF's within a tenth.
    probe = len(cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 20, cv2.IMWRITE_JPEG_OPTIMIZE, 1])[1])
    quality = (math.log(size) - 1.278 * math.log(probe) + 4.24) / 0.03325
    return encode(image, int(np.clip(quality, LEAST_QUALITY, best_quality)))


def _softened(image: Image, windows: Sequence[Area]) -> Image:
    """Blurred a little away from the windows, where it then takes few bytes at any quality."""
    softened = np.asarray(cv2.GaussianBlur(image, (0, 0), 1.2), np.uint8)
    for area in windows:
        box = frame_box(area, size_of(image), 1.25)
        cut(softened, box)[:] = cut(image, box)
    return softened


def _tile(mosaic: Image, n: int, side: int) -> Image:
    return cut(mosaic, (n % TILES_ACROSS * TILE, n // TILES_ACROSS * TILE, int(side), int(side)))
