"""Depth images: which topic is a camera's, which message is a frame's, and what it says. For bags and live alike."""

import struct
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import replace
from os.path import commonprefix
from typing import Any

import cv2
import numpy as np

from rose_ros.errors import RoseError
from rose_ros.geometry import depth
from rose_ros.geometry.lens import Lens
from rose_ros.records import SECOND, Floats, Viewpoint
from rose_ros.settings import Settings
from rose_ros.sources import images, schemas, sizes
from rose_ros.sources.footage import unusable_depth
from rose_ros.transports import absolute, base_topic

# Within a namespace of the camera, the best first: RealSense, OpenNI, ZED, OAK and Gazebo.
USUAL = (
    "aligned_depth_to_color/image_raw",
    "depth_registered/image_raw",
    "depth_registered/image",
    "depth/depth_registered",
    "depth/image_rect_raw",
    "depth/image_raw",
    "depth/image",
    "stereo/image_raw",
    "stereo/depth",
    "depth_image",
    "depth",
)
TRANSPORTS = "", "/compressedDepth", "/zstd", "/compressed"  # that can carry 16 bits
LEVELS = 4  # of namespaces above a camera's topic, as in ZED's rgb/color/rect/image
UNITS = {"16uc1": ("u2", 0.001), "mono16": ("u2", 0.001), "32fc1": ("f4", 1.0)}  # REP 118: millimetres or metres
HEADER = struct.Struct("<iff")  # of compressedDepth; a 32FC1 depth is the first float / (value - the second)
MAX_SKEW = SECOND // 10  # between a frame and its depth image
RECENT_IMAGES, RECENT_FRAMES = 8, 16  # that wait for each other, since either may arrive first


def find_topic(camera: str, topics: Collection[str], settings: Settings) -> str:
    """The camera's depth topic among `topics`, or empty."""
    offered = (name + transport for name in candidates(camera, settings) for transport in TRANSPORTS)
    found = (topic for topic in offered if topic in topics and base_topic(topic) != base_topic(camera))
    return next(found, "") if settings.depth else ""


def candidates(camera: str, settings: Settings) -> list[str]:
    """The names that its depth topic may have, the best first."""
    if named := [absolute(name.strip()) for name in settings.depth_topic.split(",") if name.strip()]:
        return [max(named, key=lambda name: len(commonprefix([name, camera])))]  # noqa: RUF071
    parts = base_topic(camera).split("/")[:-1]
    spaces = ["/".join(parts[:n]) for n in range(len(parts), 1, -1)][:LEVELS] or [""]
    return [f"{space}/{name}" for space in spaces for name in USUAL]


def decode(msg: Any) -> Floats:
    """An Image or a CompressedImage -> (h, w) metres; 0 or NaN where unknown."""
    if images.is_raw(msg):
        if msg.encoding.lower() not in UNITS:
            raise RoseError(f"its encoding is {msg.encoding!r}; depth is read from 16UC1 and 32FC1")
        kind, unit = UNITS[msg.encoding.lower()]
        dtype = np.dtype(("<", ">")[bool(msg.is_bigendian)] + kind)
        sizes.checked_bytes(msg.width, msg.height, 4)
        if len(msg.data) < msg.step * msg.height or msg.step < msg.width * dtype.itemsize:
            raise RoseError(f"{len(msg.data)} bytes are too few for {msg.width}x{msg.height} {msg.encoding}")
        values = np.ndarray(
            (msg.height, msg.width), dtype, np.frombuffer(msg.data, np.uint8), 0, (msg.step, dtype.itemsize)
        )
        return np.asarray(values * np.float32(unit), np.float32)
    data, label = bytes(msg.data), msg.format.lower()
    if "rvl" in label:
        raise RoseError("it is packed as RVL; set compressedDepth's format to png, or use the raw topic")
    png = data[HEADER.size :] if "compresseddepth" in label else data
    with sizes.open_picture(png, ("PNG",)):
        levels = cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED)
    if levels is None or levels.dtype != np.uint16 or levels.ndim != 2:
        raise RoseError("it is not a whole 16-bit grey PNG")
    if label.startswith("32fc1"):
        _, scale, offset = HEADER.unpack_from(data)
        return np.asarray(scale / np.where(levels > 0, levels - np.float32(offset), np.inf), np.float32)
    return np.asarray(levels * np.float32(0.001), np.float32)


class Pairing:
    """Pairs one camera's frames with the depth images nearest in time. Only a keyframe's is ever parsed or decoded."""

    def __init__(self, topic: str) -> None:
        self.topic = topic
        self.fault = ""  # why a keyframe's depth could not be used
        self.used = 0  # keyframes
        self._images: deque[_Image] = deque(maxlen=RECENT_IMAGES)
        self._frames: deque[_Frame] = deque(maxlen=RECENT_FRAMES)

    @property
    def problem(self) -> str:
        return unusable_depth(self.topic, self.fault)

    def add_image(self, stamp: int, parse: Callable[[], Any], locate: Callable[[str], Viewpoint]) -> None:
        """`locate` takes the image's frame_id."""
        self._images.append(image := (stamp, parse, locate))
        for frame in self._frames:
            frame.offer(image)

    def add_frame(self, stamp: int, frame_id: str, locate: Callable[[], Viewpoint]) -> Callable[[], Viewpoint]:
        """Returns `locate`, with depth."""
        self._frames.append(frame := _Frame(self, stamp, frame_id, locate))
        for image in self._images:
            frame.offer(image)
        return frame.locate


_Image = tuple[int, Callable[[], Any], Callable[[str], Viewpoint]]


class _Frame:
    def __init__(self, pairing: Pairing, stamp: int, frame_id: str, locate: Callable[[], Viewpoint]) -> None:
        self._pairing, self._stamp, self._frame_id, self._locate = pairing, stamp, frame_id, locate
        self._image: _Image | None = None
        self._skew = MAX_SKEW + 1
        self._packed = b""

    def offer(self, image: _Image) -> None:
        if (skew := abs(image[0] - self._stamp)) < self._skew:
            self._image, self._skew = image, skew

    def locate(self) -> Viewpoint:
        viewpoint = self._locate()
        if not self._packed and (image := self._image) and (colour := Lens.of(replace(viewpoint, turns=0))):
            try:
                with schemas.checking():
                    self._packed, self._image = self._register(image, viewpoint, colour), None
                self._pairing.used += 1
                self._pairing.fault = ""
            except RoseError as error:
                self._pairing.fault = str(error)
        return replace(viewpoint, depth=self._packed)

    def _register(self, image: _Image, viewpoint: Viewpoint, colour: Lens) -> bytes:
        """Through the world, which also takes out the camera's motion between the two stamps."""
        _, parse, locate = image
        msg = images.unpacked(schemas.standard(parse()))
        own = locate(msg.header.frame_id)
        if msg.header.frame_id == self._frame_id:
            own = replace(own if own.intrinsics else viewpoint, camera=own.camera or viewpoint.camera)
        if (source := Lens.of(replace(own, turns=0))) is None or source.world != colour.world:
            raise RoseError(f"it is not aligned, and its frame {msg.header.frame_id!r} lacks TF or CameraInfo")
        return depth.pack(decode(msg), source, colour)
