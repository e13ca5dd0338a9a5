"""Pixels of `sensor_msgs` images, raw or compressed. Messages may come from rclpy or from rosbags."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL import ImageMode, TiffImagePlugin

from rose_ros.errors import RoseError
from rose_ros.limits import MAX_IMAGE_BYTES
from rose_ros.records import Image

# Pillow warns below our own limit, which `open_picture` enforces.
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)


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
VIDEO = ("264", "265", "hevc", "avc", "av1", "vp8", "vp9", "theora")
FRAME_FORMATS = ("JPEG", "PNG", "TIFF", "WEBP", "BMP")
LIMIT = f"the limit is {MAX_IMAGE_BYTES // 10**6} MB, or {MAX_IMAGE_BYTES // 3 // 10**6} megapixels of 8-bit colour"


def is_raw(msg: Any) -> bool:
    return hasattr(msg, "encoding")


def check_kind(msg: Any) -> None:
    """Raises NotACamera for depth, video packets and unknown encodings. Reads no pixels."""
    label = (msg.encoding if is_raw(msg) else msg.format)[:80]
    if any(word in label.lower() for word in DEPTH):
        raise NotACamera(f"{label} is a depth encoding; use the camera's colour or mono topic")
    if any(word in label.lower() for word in VIDEO):
        raise NotACamera(f"{label} is a video codec; use the camera's raw, JPEG or PNG topic")
    if is_raw(msg) and label.lower() not in LAYOUTS:
        raise NotACamera(f"the encoding {label!r} is unknown; use an RGB, BGR, mono, YUV 4:2:2, NV12 or Bayer topic")


def checked_bytes(width: int, height: int, pixel_bytes: int = 3) -> int:
    """The size of the decoded image, which is at least that of 8-bit RGB. Raises if it is empty or over the limit."""
    if width < 1 or height < 1:
        raise RoseError(f"the image is empty ({width}x{height})")
    if (size := width * height * max(3, pixel_bytes)) > MAX_IMAGE_BYTES:
        raise RoseError(f"the {width}x{height} image takes {size / 1e6:,.0f} MB when decoded; {LIMIT}")
    return size


def frame_bytes(msg: Any) -> int:
    """`checked_bytes` of what `decode` would make of the message, from its header alone."""
    check_kind(msg)
    if is_raw(msg):
        channels, depth, _ = LAYOUTS[msg.encoding.lower()]
        return checked_bytes(int(msg.width), int(msg.height), channels * depth)
    with open_picture(bytes(msg.data), FRAME_FORMATS) as picture:
        return picture_bytes(picture, _stored_depth(picture))


def picture_bytes(picture: PIL.Image.Image, depth: int = 1) -> int:
    """`checked_bytes` of an opened picture, whose values take at least `depth` bytes."""
    mode = ImageMode.getmode(picture.mode)
    channels = 4 if picture.has_transparency_data else 3 if picture.mode == "P" else len(mode.bands)
    pixel_bytes = channels * max(depth, np.dtype(mode.typestr).itemsize)
    if isinstance(picture, TiffImagePlugin.TiffImageFile):  # a tile is decoded whole, however small the image
        width, height = (picture.tag_v2.get(tag, 1) for tag in (TiffImagePlugin.TILEWIDTH, TiffImagePlugin.TILELENGTH))
        checked_bytes(width, height, channels * _stored_depth(picture))
    return checked_bytes(*picture.size, pixel_bytes)


def _stored_depth(picture: Any) -> int:
    """Bytes a value in the file. OpenCV keeps them all, while Pillow's mode shows deep colour as 8-bit."""
    if picture.format == "TIFF":
        return (int(max(picture.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, (8,)))) + 7) // 8
    return 2 if picture.format == "PNG" and any(";16" in tile.args for tile in picture.tile) else 1


def to_bytes(values: NDArray[Any]) -> NDArray[np.uint8]:
    """8- or 16-bit values -> 8-bit. Sensors often fill only the low 10, 12 or 14 bits, and no header says so."""
    if values.dtype == np.uint8:
        return values
    used = int(values.max()).bit_length()
    result = np.empty(values.shape, np.uint8)
    np.right_shift(values, max(10, used + used % 2) - 8, out=result, casting="unsafe")  # with no 16-bit copy
    return result


def raw_values(msg: Any) -> NDArray[np.uint8]:
    """Image -> (rows, width, channels) in the message's own colour layout, without padding."""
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
    values = packed.view(f"{'>' if msg.is_bigendian else '<'}u{depth}")
    return to_bytes(values).reshape(rows, width, channels)


def decode_raw(msg: Any) -> Image:
    """`sensor_msgs/Image` -> RGB. For `rgb8` the result shares the message's memory."""
    return _to_rgb(raw_values(msg), msg.encoding.lower())


def decode_compressed(msg: Any) -> Image:
    """`sensor_msgs/CompressedImage` -> RGB."""
    frame_bytes(msg)
    decoded = None
    with suppress(cv2.error):
        decoded = cv2.imdecode(np.frombuffer(msg.data, np.uint8), cv2.IMREAD_UNCHANGED)
    if decoded is None or decoded.dtype not in (np.uint8, np.uint16):
        raise RoseError(f"the {len(msg.data)} bytes of the compressed image are damaged, or not 8- or 16-bit")
    values = np.atleast_3d(to_bytes(decoded))
    # image_transport writes "<the camera's encoding>; <codec> compressed <the order that it gave the codec>".
    original, _, packing = msg.format.lower().partition(";")
    if values.shape[2] == 1:
        return _to_rgb(values, original if original.startswith("bayer") and original in LAYOUTS else "mono8")
    return _to_rgb(values, ("rgb" if "compressed rgb" in packing else "bgr") + ("a8" if values.shape[2] == 4 else "8"))


def decode(msg: Any) -> Image:
    return decode_raw(msg) if is_raw(msg) else decode_compressed(msg)


@contextmanager
def open_picture(file: Any, formats: tuple[str, ...], drafted: bool = False) -> Iterator[PIL.Image.Image]:
    """A path or bytes -> the picture, its size checked and no pixels read. Later damage is a RoseError too.

    With `drafted`, the size of a JPEG that can be decoded at a fraction of it is for the caller to check.
    """
    try:
        with PIL.Image.open(io.BytesIO(file) if isinstance(file, bytes) else file, formats=formats) as picture:
            if not (drafted and picture.format in ("JPEG", "MPO") and not picture.info.get("progressive")):
                picture_bytes(picture)
            yield picture
    except (RoseError, MemoryError):
        raise
    except PIL.Image.DecompressionBombError:
        raise RoseError(f"the image is too large to decode; {LIMIT}") from None
    except PIL.UnidentifiedImageError:
        raise RoseError(f"it is empty or not an image ({', '.join(formats)} are read)") from None
    except Exception as error:  # each codec has its own exceptions for a damaged file
        raise RoseError(getattr(error, "strerror", None) or f"the image is damaged: {error}") from None


def _to_rgb(values: NDArray[np.uint8], encoding: str) -> Image:
    code = LAYOUTS[encoding].to_rgb
    if encoding.startswith("bayer") and min(values.shape[:2]) < 3:
        raise RoseError(f"{values.shape[1]}x{values.shape[0]} is too small for a Bayer pattern")
    return values if code is None else np.asarray(cv2.cvtColor(values, code), np.uint8)
