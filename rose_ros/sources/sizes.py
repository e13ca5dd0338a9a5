"""How many bytes an image takes once decoded, from its header alone. Past the limit, it is refused."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import PIL.Image
from PIL import ImageMode, TiffImagePlugin

from rose_ros.errors import RoseError
from rose_ros.limits import MAX_IMAGE_BYTES

LIMIT = f"the limit is {MAX_IMAGE_BYTES // 10**6} MB, or {MAX_IMAGE_BYTES // 3 // 10**6} megapixels of 8-bit colour"

# Pillow warns below our own limit, which `open_picture` enforces.
warnings.filterwarnings("ignore", category=PIL.Image.DecompressionBombWarning)


def checked_bytes(width: int, height: int, pixel_bytes: int = 3) -> int:
    """The size of the decoded image, which is at least that of 8-bit RGB. Raises if it is empty or over the limit."""
    if width < 1 or height < 1:
        raise RoseError(f"the image is empty ({width}x{height})")
    if (size := width * height * max(3, pixel_bytes)) > MAX_IMAGE_BYTES:
        raise RoseError(f"the {width}x{height} image takes {size / 1e6:,.0f} MB when decoded; {LIMIT}")
    return size


def picture_bytes(picture: PIL.Image.Image, depth: int = 1) -> int:
    """`checked_bytes` of an opened picture, whose values take at least `depth` bytes."""
    mode = ImageMode.getmode(picture.mode)
    channels = 4 if picture.has_transparency_data else 3 if picture.mode == "P" else len(mode.bands)
    pixel_bytes = channels * max(depth, np.dtype(mode.typestr).itemsize)
    if isinstance(picture, TiffImagePlugin.TiffImageFile):  # a tile is decoded whole, however small the image
        width, height = (picture.tag_v2.get(tag, 1) for tag in (TiffImagePlugin.TILEWIDTH, TiffImagePlugin.TILELENGTH))
        checked_bytes(width, height, channels * stored_depth(picture))
    return checked_bytes(*picture.size, pixel_bytes)


def stored_depth(picture: Any) -> int:
    """Bytes a value in the file. OpenCV keeps them all, while Pillow's mode shows deep colour as 8-bit."""
    if picture.format == "TIFF":
        return (int(max(picture.tag_v2.get(TiffImagePlugin.BITSPERSAMPLE, (8,)))) + 7) // 8
    return 2 if picture.format == "PNG" and any(";16" in tile.args for tile in picture.tile) else 1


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
