"""Pixels of `sensor_msgs` images, raw or compressed. Messages may come from rclpy or from rosbags."""

from contextlib import suppress
from types import SimpleNamespace
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rose_ros.errors import RoseError
from rose_ros.records import Image
from rose_ros.sources import infrared
from rose_ros.sources.sizes import checked_bytes, open_picture, picture_bytes, stored_depth
from rose_ros.sources.zstd import PackedImage


class NotACamera(RoseError):
    """The topic's kind of message can never be used, unlike a single damaged frame."""


class Layout(NamedTuple):
    channels: int
    depth: int  # bytes a value
    to_rgb: int | None  # OpenCV's conversion


# OpenCV names a Bayer pattern by its second row, ROS by its first.
BAYER = {
    "rggb": cv2.COLOR_BayerBG2RGB,
    "bggr": cv2.COLOR_BayerRG2RGB,
    "gbrg": cv2.COLOR_BayerGR2RGB,
    "grbg": cv2.COLOR_BayerGB2RGB,
}
COLOURS = {
    "mono": (1, cv2.COLOR_GRAY2RGB),
    "rgb": (3, None),
    "bgr": (3, cv2.COLOR_BGR2RGB),
    "rgba": (4, cv2.COLOR_RGBA2RGB),
    "bgra": (4, cv2.COLOR_BGRA2RGB),
} | {f"bayer_{pattern}": (1, code) for pattern, code in BAYER.items()}
LAYOUTS = {f"{name}{8 * depth}": Layout(n, depth, code) for name, (n, code) in COLOURS.items() for depth in (1, 2)} | {
    "8uc1": Layout(1, 1, cv2.COLOR_GRAY2RGB),
    "8uc3": Layout(3, 1, cv2.COLOR_BGR2RGB),
    "8uc4": Layout(4, 1, cv2.COLOR_BGRA2RGB),
    "yuv422": Layout(2, 1, cv2.COLOR_YUV2RGB_UYVY),
    "uyvy": Layout(2, 1, cv2.COLOR_YUV2RGB_UYVY),
    "yuv422_yuy2": Layout(2, 1, cv2.COLOR_YUV2RGB_YUY2),
    "yuyv": Layout(2, 1, cv2.COLOR_YUV2RGB_YUY2),
    "nv12": Layout(1, 1, cv2.COLOR_YUV2RGB_NV12),
    "nv21": Layout(1, 1, cv2.COLOR_YUV2RGB_NV21),
}
PLANAR = ("nv12", "nv21")
DEPTH = ("16uc1", "16sc1", "32fc1", "64fc1", "compresseddepth")
# FFmpeg's decoder, and what a label may call the codec or its encoder.
CODECS = {
    "h264": ("264", "avc"),
    "hevc": ("265", "hevc"),
    "libdav1d": ("av1",),
    "vp9": ("vp9",),
    "vp8": ("vp8", "libvpx"),
    "mjpeg": ("video mjpeg",),
    "mpeg4": ("mpeg4",),
}
DEPTH_HEADER = 12  # bytes before compressedDepth's PNG
FRAME_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")


def is_raw(msg: Any) -> bool:
    return hasattr(msg, "encoding")


def label(msg: Any) -> str:
    return str(msg.encoding if is_raw(msg) else msg.format)[:80]


def video_codec(msg: Any) -> str:
    """FFmpeg's decoder for a message that holds video packets, or empty. Some drivers put them into an Image."""
    text = label(msg).lower()
    return next((codec for codec, words in CODECS.items() if any(word in text for word in words)), "")


def check_kind(msg: Any) -> None:
    """Raises NotACamera for depth, video packets and unknown encodings. Reads no pixels."""
    text = label(msg)
    if any(word in text.lower() for word in DEPTH):
        raise NotACamera(f"{text} is a depth encoding; use the camera's colour or mono topic")
    if video_codec(msg):
        raise NotACamera(f"{text} is a video codec, whose packets are no images by themselves; use raw, JPEG or PNG")
    if text.lower().startswith(("video ", "theora")):
        raise NotACamera(f"{text} is not read; use the camera's raw, JPEG, PNG, H.264 or H.265 topic")
    if is_raw(msg) and text.lower() not in LAYOUTS:
        raise NotACamera(f"the encoding {text!r} is unknown; use an RGB, BGR, mono, YUV 4:2:2, NV12 or Bayer topic")


def unpacked(msg: Any) -> Any:
    """The Image within a message of the zstd transport. Others as given."""
    return PackedImage(msg) if not is_raw(msg) and msg.format.strip().lower() == "zstd" else msg


def is_infrared(msg: Any, topic: str) -> bool:
    """Whether a message is labelled 16UC1, as depth is, and yet is a camera's."""
    text = label(msg).lower()
    if not text.startswith("16uc1"):
        return False
    if (named := infrared.by_name(topic)) is not None or "compresseddepth" in text:
        return bool(named)
    grey = as_mono16(msg)
    return infrared.by_content((_stored_values(grey) if is_raw(grey) else _decoded_values(grey))[..., 0])


def as_mono16(msg: Any) -> Any:
    """A 16UC1 message under the label of a camera. Others as given."""
    text = label(msg).lower()
    if not text.startswith("16uc1"):
        return msg
    if not is_raw(msg):
        return SimpleNamespace(format="mono16", data=msg.data[DEPTH_HEADER if "compresseddepth" in text else 0 :])
    fields = {name: getattr(msg, name) for name in ("height", "width", "step", "is_bigendian", "data")}
    return SimpleNamespace(encoding="mono16", **fields)


def frame_bytes(msg: Any) -> int:
    """`checked_bytes` of what `decode` would make of the message, from its header alone."""
    check_kind(msg)
    if is_raw(msg):
        channels, depth, _ = LAYOUTS[msg.encoding.lower()]
        return checked_bytes(int(msg.width), int(msg.height), channels * depth)
    with open_picture(bytes(msg.data), FRAME_FORMATS) as picture:
        return picture_bytes(picture, stored_depth(picture))


def to_bytes(values: NDArray[Any]) -> NDArray[np.uint8]:
    """8- or 16-bit values -> 8-bit. Sensors often fill only the low 10, 12 or 14 bits, and no header says so."""
    if values.dtype == np.uint8:
        return values
    result = np.empty(values.shape, np.uint8)
    np.right_shift(values, _spare_bits(values), out=result, casting="unsafe")  # with no 16-bit copy
    return result


def _spare_bits(values: NDArray[Any]) -> int:
    used = int(values.max()).bit_length()
    return max(10, used + used % 2) - 8


def _camera_bytes(values: NDArray[Any], encoding: str) -> NDArray[np.uint8]:
    """As `to_bytes`, but 16-bit grey, which is mostly infrared, is given contrast where it would have none."""
    deep_grey = values.dtype != np.uint8 and encoding.startswith("mono")
    stretched = infrared.stretch(values[..., 0], _spare_bits(values)) if deep_grey else None
    return to_bytes(values) if stretched is None else stretched[..., None]


def raw_values(msg: Any) -> NDArray[np.uint8]:
    """Image -> (rows, width, channels) in the message's own colour layout, without padding."""
    return _camera_bytes(_stored_values(msg), msg.encoding.lower())


def _stored_values(msg: Any) -> NDArray[Any]:
    frame_bytes(msg)
    encoding, width, height, step = msg.encoding.lower(), int(msg.width), int(msg.height), int(msg.step)
    channels, depth, _ = LAYOUTS[encoding]
    planar = encoding in PLANAR
    if (width % 2 and (planar or channels == 2)) or (height % 2 and planar):
        raise RoseError(f"{encoding} cannot have the odd size {width}x{height}")
    data = np.frombuffer(msg.data, np.uint8)
    rows, row_bytes = height * 3 // 2 if planar else height, width * channels * depth
    if planar and 2 * step == 3 * width and data.size == step * height:
        step = width  # some drivers spread the chroma plane over `step`, to keep size = step * height
    if step < row_bytes:
        raise RoseError(f"step is {step}, but a row of {width} {encoding} pixels takes {row_bytes} bytes")
    if data.size < rows * step:
        raise RoseError(f"the data is {data.size} bytes, but {width}x{height} {encoding} takes {rows * step}")
    packed = np.ascontiguousarray(data[: rows * step].reshape(rows, step)[:, :row_bytes])
    return packed.view(f"{'>' if msg.is_bigendian else '<'}u{depth}").reshape(rows, width, channels)


def decode_raw(msg: Any) -> Image:
    """`sensor_msgs/Image` -> RGB. For `rgb8` the result shares the message's memory."""
    return _to_rgb(raw_values(msg), msg.encoding.lower())


def decode_compressed(msg: Any) -> Image:
    """`sensor_msgs/CompressedImage` -> RGB."""
    values = _decoded_values(msg)
    # image_transport writes "<the camera's encoding>; <codec> compressed <what it converted that to, if anything>".
    original, _, packing = msg.format.lower().partition(";")
    converted = packing.partition("compressed")[2].strip()
    if values.shape[2] == 1:
        is_mosaic = original.startswith("bayer") and original in LAYOUTS and not converted.startswith("mono")
        encoding = original if is_mosaic else "mono8"
    else:
        order = converted or (original if "tiff" in packing else "")
        encoding = ("rgb" if order.startswith("rgb") else "bgr") + ("a8" if values.shape[2] == 4 else "8")
    return _to_rgb(_camera_bytes(values, encoding), encoding)


def _decoded_values(msg: Any) -> NDArray[Any]:
    frame_bytes(msg)
    decoded = None
    with suppress(cv2.error):
        decoded = cv2.imdecode(np.frombuffer(msg.data, np.uint8), cv2.IMREAD_UNCHANGED)
    if decoded is None or decoded.dtype not in (np.uint8, np.uint16):
        raise RoseError(f"the {len(msg.data)} bytes of the compressed image are damaged, or not 8- or 16-bit")
    return np.atleast_3d(decoded)


def decode(msg: Any) -> Image:
    return decode_raw(msg) if is_raw(msg) else decode_compressed(msg)


def _to_rgb(values: NDArray[np.uint8], encoding: str) -> Image:
    code = LAYOUTS[encoding].to_rgb
    if encoding.startswith("bayer") and min(values.shape[:2]) < 3:
        raise RoseError(f"{values.shape[1]}x{values.shape[0]} is too small for a Bayer pattern")
    return values if code is None else np.asarray(cv2.cvtColor(values, code), np.uint8)
