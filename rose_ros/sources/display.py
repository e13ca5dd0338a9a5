"""A decoded video frame as a player shows it."""

from fractions import Fraction
from typing import Any

import av
import av.filter
import cv2
import numpy as np

from rose_ros.errors import RoseError
from rose_ros.limits import MAX_PIXELS
from rose_ros.pixels import resize
from rose_ros.records import Image
from rose_ros.sources.sizes import checked_bytes

BOUNDED = {"max_pixels": str(MAX_PIXELS)}  # FFmpeg decodes while it opens a file, and a stream may change its size
HDR_CURVES = 16, 18  # PQ and HLG, in ITU-T H.273
TO_SDR = "out_transfer=gamma22:out_primaries=bt709:intent=relative_colorimetric"  # `perceptual` would grey the whites
MOST_ASPECT = 4  # a pixel that is more oblong is a damaged header


class Display:
    """For one stream, since FFmpeg takes seconds to prepare a tone mapping. `aspect` is a pixel's width to height."""

    def __init__(self, threads: int = 1, aspect: float = 1.0) -> None:
        self._reformatter: Any = av.video.reformatter.VideoReformatter()
        self._graph: tuple[object, Any] = None, None  # with the kind of frame that it is for
        self._threads = threads
        self._aspect = aspect if 1 / MOST_ASPECT <= aspect <= MOST_ASPECT else 1.0

    def show(self, frame: Any) -> Image:
        width = max(1, round(frame.width * self._aspect))
        check_size(max(width, frame.width), frame.height, frame.format)
        try:
            if frame.color_trc in HDR_CURVES:
                image = self._tone_map(frame).to_ndarray()
            else:
                image = self._reformatter.reformat(frame, format="rgb24", threads=self._threads).to_ndarray()
        except av.FFmpegError as error:
            raise RoseError(f"{frame.format.name} pixels cannot be converted ({error.strerror})") from None
        image = image if width == frame.width else resize(image, width, frame.height)
        matrix = frame.side_data.get("DISPLAYMATRIX")
        return np.ascontiguousarray(_placed(image, np.frombuffer(bytes(matrix), np.int32)) if matrix else image)

    def _tone_map(self, frame: Any) -> Any:
        """By the scale filter, since PyAV 17's reformatter only labels a frame with the curve that it is given."""
        kind = frame.width, frame.height, frame.format.name
        if self._graph[0] != kind:
            graph = av.filter.Graph()
            source = graph.add_buffer(width=kind[0], height=kind[1], format=kind[2], time_base=Fraction(1))
            scale = graph.add("scale", f"{TO_SDR}:threads={self._threads}")
            graph.link_nodes(source, scale, graph.add("format", "rgb24"), graph.add("buffersink")).configure()
            self._graph = kind, graph
        self._graph[1].push(frame)
        return self._graph[1].pull()


def check_size(width: int, height: int, layout: av.VideoFormat | None) -> None:
    checked_bytes(width, height, -(-layout.padded_bits_per_pixel // 8) if layout else 0)


def _placed(image: Image, matrix: Any) -> Image:
    """The matrix takes a stored (x, y) to (a x + c y, b x + d y). As in ffplay, its scale is left to the aspect."""
    a, b, _, c, d = map(float, matrix[:5])
    if not a * d - b * c:
        return image
    if max(abs(b), abs(c)) < 0.02 * min(abs(a), abs(d)):
        return image[:: int(np.sign(d)), :: int(np.sign(a))]
    if max(abs(a), abs(d)) < 0.02 * min(abs(b), abs(c)):
        return image.transpose(1, 0, 2)[:: int(np.sign(b)), :: int(np.sign(c))]
    turn = np.array([[a, c], [b, d]]) / [np.hypot(a, b), np.hypot(c, d)]
    size = np.array(image.shape[1::-1])
    shown = np.ceil(abs(turn) @ size).astype(int)
    checked_bytes(*shown.tolist())
    affine = np.c_[turn, (shown - 1) / 2 - turn @ (size - 1) / 2]
    return np.asarray(cv2.warpAffine(image, affine, tuple(shown.tolist())), np.uint8)
