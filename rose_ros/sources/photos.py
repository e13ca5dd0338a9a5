"""Photos of an object, from files and messages: upright, in sRGB, with their transparency."""

import io
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import PIL.Image
import pillow_heif
from PIL import ExifTags, ImageCms, ImageOps

from rose_ros.errors import RoseError
from rose_ros.records import Box, Photo
from rose_ros.sources import images, sizes

pillow_heif.register_heif_opener()
PIL.Image.init()

FORMATS = tuple(
    name for name in ("JPEG", "PNG", "WEBP", "HEIF", "AVIF", "TIFF", "BMP", "GIF", "PPM") if name in PIL.Image.OPEN
)
ENOUGH = 900  # pixels on the shorter side; no front end looks at more


@dataclass(frozen=True)
class _Reduced(Photo):
    """A large photo, read at a fraction of its size. It keeps its file, since a box refers to the full size."""

    file: Path | bytes = b""


def load_photo(file: str | Path | bytes, box: Box | None = None, *, full_size: bool = False) -> Photo:
    """A file or its bytes -> the photo, or the part in `box`, which is in the upright photo's own pixels."""
    file = Path(file) if isinstance(file, str) else file
    try:
        with sizes.open_picture(file, FORMATS, drafted=True) as picture:
            size = _upright_size(picture)
            corners = _corners(box, size) if box else (0, 0, *size)
            shorter = min(corners[2] - corners[0], corners[3] - corners[1])
            # A cut-out may fill only a corner of its canvas.
            shrink = 1 if full_size or picture.has_transparency_data else max(1, shorter // ENOUGH)
            photo = _read(picture, corners, shrink)
    except RoseError as error:
        raise RoseError(f"cannot read {'the photo' if isinstance(file, bytes) else file}: {error}") from None
    return _Reduced(photo.image, photo.alpha, file) if shrink > 1 and not box else photo


def photo_from_message(msg: Any) -> Photo:
    """An Image or a CompressedImage -> a photo. A compressed one may hold any file that `load_photo` reads."""
    msg = images.unpacked(msg)
    images.check_kind(msg)
    if not images.is_raw(msg):
        return Photo(images.decode_compressed(msg)) if _from_camera(msg) else load_photo(bytes(msg.data))
    image = images.decode_raw(msg)
    if images.LAYOUTS[msg.encoding.lower()].channels < 4:
        return Photo(image)
    alpha = images.raw_values(msg)[..., 3]
    return Photo(image, alpha if alpha.min() < alpha.max() else None)  # cameras pad with 0 or 255


def photo_bytes(msg: Any) -> int:
    """How many bytes decoding the message would give, from its header alone. Raises if that is over the limit."""
    msg = images.unpacked(msg)
    if images.is_raw(msg) or _from_camera(msg):
        return images.frame_bytes(msg)
    images.check_kind(msg)
    with sizes.open_picture(bytes(msg.data), FORMATS) as picture:
        return sizes.picture_bytes(picture)


def crop(photo: Photo, box: Box) -> Photo:
    """The part of the photo in `box`, which is in the pixels of the file or message that it came from."""
    if isinstance(photo, _Reduced):
        return load_photo(photo.file, box)
    left, top, right, bottom = _corners(box, (photo.image.shape[1], photo.image.shape[0]))
    part = np.s_[top:bottom, left:right]
    return Photo(photo.image[part], None if photo.alpha is None else photo.alpha[part])


def _from_camera(msg: Any) -> bool:
    return ";" in msg.format  # image_transport's label, which may announce Bayer or swapped channels


def _corners(box: Box, size: tuple[int, int]) -> tuple[int, int, int, int]:
    x, y, width, height = box
    left, top, right, bottom = max(x, 0), max(y, 0), min(x + width, size[0]), min(y + height, size[1])
    if right <= left or bottom <= top:
        raise RoseError(f"the box {x},{y},{width},{height} holds nothing of the {size[0]}x{size[1]} photo")
    return left, top, right, bottom


def _upright_size(picture: PIL.Image.Image) -> tuple[int, int]:
    if picture.format == "TIFF":
        picture.load()  # Pillow turns a TIFF itself, and only then drops the tag
    on_its_side = picture.getexif().get(ExifTags.Base.Orientation) in (5, 6, 7, 8)
    return (picture.height, picture.width) if on_its_side else picture.size


def _read(picture: PIL.Image.Image, corners: tuple[int, int, int, int], shrink: int) -> Photo:
    width, profile = picture.width, picture.info.get("icc_profile")
    if shrink > 1 and picture.format in ("JPEG", "MPO"):  # decodes at 1/2, 1/4 or 1/8 for a fraction of the work
        picture.draft(None, (picture.width // shrink, picture.height // shrink))
    sizes.picture_bytes(picture)
    scale = picture.width / width
    ImageOps.exif_transpose(picture, in_place=True)
    left, top, right, bottom = (round(edge * scale) for edge in corners)
    # Pillow copies the pixels even for a step that changes nothing, so those are left out.
    if (part := (left, top, min(right, picture.width), min(bottom, picture.height))) != (0, 0, *picture.size):
        picture = picture.crop(part)
    if picture.mode == "F":
        raise RoseError("it holds floating-point values, as a depth image does")
    if picture.mode.startswith("I"):
        picture = PIL.Image.fromarray(images.to_bytes(np.asarray(picture).clip(0, 65535).astype(np.uint16, copy=False)))
    alpha = None
    if picture.has_transparency_data:
        picture = _in_mode(picture, "RGBA")
        alpha = np.asarray(picture.getchannel("A"))
    picture = _in_mode(picture, "CMYK" if picture.mode == "CMYK" else "RGB")
    if (factor := int(shrink * scale)) > 1:
        picture = picture.reduce(factor)
    if profile:
        with suppress(ImageCms.PyCMSError):  # a damaged or unfitting profile leaves the colours as they are
            srgb = ImageCms.createProfile("sRGB")
            picture = ImageCms.profileToProfile(picture, io.BytesIO(profile), srgb, outputMode="RGB") or picture
    return Photo(np.asarray(_in_mode(picture, "RGB")), alpha if alpha is not None and alpha.min() < 255 else None)


def _in_mode(picture: PIL.Image.Image, mode: str) -> PIL.Image.Image:
    return picture if picture.mode == mode else picture.convert(mode)
