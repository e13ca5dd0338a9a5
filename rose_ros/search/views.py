"""The views of an object that a caller gives: loaded, and refused if they cannot be searched for."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from rose_ros.errors import RoseError
from rose_ros.limits import MAX_PIXELS, MAX_VIEWS
from rose_ros.records import Image, Photo
from rose_ros.sources.photos import load_photo

View = str | Path | bytes | Image | Photo
Views = View | Sequence[View]

MIN_SIDE = 8  # px
BLANK = 6  # grey levels


def listed(views: Views) -> list[View]:
    return [views] if isinstance(views, (str, Path, bytes, np.ndarray, Photo)) else list(views)


def load_views(views: Views) -> list[Photo]:
    given = listed(views)
    if not 1 <= len(given) <= MAX_VIEWS:
        raise RoseError(f"{len(given)} views of the object were given; give from 1 to {MAX_VIEWS}")
    photos, pixels = [], 0
    for view in given:
        photo = Photo(view) if isinstance(view, np.ndarray) else view if isinstance(view, Photo) else load_photo(view)
        photos.append(_checked(photo, str(view) if isinstance(view, (str, Path)) else "the photo"))
        if (pixels := pixels + photo.image.size // 3) > MAX_PIXELS:
            raise RoseError(f"the views have over {MAX_PIXELS:,} pixels together")
    return photos


def _checked(photo: Photo, name: str) -> Photo:
    """The photo, less any transparent margin."""
    image, alpha = photo.image, photo.alpha
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3:
        raise RoseError(f"{name} is {image.dtype} of shape {image.shape}; give uint8 RGB of shape (height, width, 3)")
    if alpha is not None:
        solid = alpha > alpha.max(initial=0) // 2
        rows, columns = np.flatnonzero(solid.any(axis=1)), np.flatnonzero(solid.any(axis=0))
        if not len(rows):
            raise RoseError(f"{name} is wholly transparent")
        part = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        image, alpha = image[part], alpha[part]
    height, width = image.shape[:2]
    if min(height, width) < MIN_SIDE:
        raise RoseError(f"{name} is {width}x{height} pixels; the least is {MIN_SIDE}x{MIN_SIDE}")
    sample = np.s_[:: 1 + height // 512, :: 1 + width // 512]
    shades = image[sample] if alpha is None else np.dstack([image[sample], alpha[sample]])
    if max(np.ptp(shades[..., channel]) for channel in range(shades.shape[2])) < BLANK:
        raise RoseError(f"{name} is blank: it shows one colour and no object")
    return Photo(image, alpha)
