"""A sighting's picture with its box drawn on it."""

import cv2

from rose_ros import pictures, pixels
from rose_ros.records import Image, Sighting
from rose_ros.sources.photos import load_photo


def outlined(sighting: Sighting, colour: tuple[int, int, int], side: int = pictures.RENDERED_SIDE) -> Image:
    """At most `side` px long. The black rim shows on any background."""
    image, (size, box) = pixels.scale_down(load_photo(sighting.picture).image, side).copy(), sighting.upright
    outline = pixels.frame_box(pixels.box_area(box, size), pixels.size_of(image))
    for ink, thickness in ((0, 0, 0), 4), (colour, 2):
        cv2.rectangle(image, outline, ink, thickness)
    return image
