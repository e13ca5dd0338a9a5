"""What can be shown of a taught view, of which no pixels are kept: the mean colour of each patch."""

import hashlib

import cv2
import numpy as np

from rose_ros.features.dino import colour, templates
from rose_ros.features.dino.backbone import PATCH
from rose_ros.features.protocol import Query
from rose_ros.records import Photo

FADE = 0.75  # of what is not the object, towards white


def sketched(query: Query) -> dict[str, templates.Template]:
    """What each view's sketch is drawn from, by a key that stays the same when views are added."""
    sharp = (view["sharp"] for view in templates.from_arrays(query.templates))
    return {hashlib.sha256(one.colours.tobytes()).hexdigest()[:16]: one for one in sharp}


def sketch(view: templates.Template) -> Photo:
    colours = (np.exp(view.colours) - colour.DARK).reshape(*view.mask.shape, 3)
    faded = (colours + FADE * (1 - view.mask[..., None]) * (255 - colours)).clip(0, 255).astype(np.uint8)
    return Photo(np.asarray(cv2.resize(faded, None, fx=PATCH, fy=PATCH, interpolation=cv2.INTER_CUBIC), np.uint8))
