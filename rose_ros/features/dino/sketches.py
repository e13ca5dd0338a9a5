"""What can be shown of a taught view, of which no pixels are kept: the mean colour of each patch."""

import hashlib

import cv2
import numpy as np

from rose_ros.features.dino import colour, templates
from rose_ros.features.dino.backbone import PATCH
from rose_ros.features.protocol import Query
from rose_ros.records import Photo

FADE = 0.75  # of what is not the object, towards white


def sketches(query: Query) -> dict[str, Photo]:
    """Of each view, by a key that stays the same when views are added."""
    found = {}
    for view in templates.from_arrays(query.templates):
        sharp = view["sharp"]
        colours = (np.exp(sharp.colours) - colour.DARK).reshape(*sharp.mask.shape, 3)
        faded = (colours + FADE * (1 - sharp.mask[..., None]) * (255 - colours)).clip(0, 255).astype(np.uint8)
        image = np.asarray(cv2.resize(faded, None, fx=PATCH, fy=PATCH, interpolation=cv2.INTER_CUBIC), np.uint8)
        found[hashlib.sha256(sharp.colours.tobytes()).hexdigest()[:16]] = Photo(image)
    return found
