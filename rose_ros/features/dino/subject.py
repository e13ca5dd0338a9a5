"""Telling the object in a photo from its background."""

from dataclasses import dataclass

import numpy as np

from rose_ros import pixels
from rose_ros.features.dino.backbone import Backbone
from rose_ros.features.dino.crops import Crop, describe_crop
from rose_ros.records import Floats, Image, Photo
from rose_ros.vectors import softmax

SIDE = 900  # px; enough for an object that fills a fifth of the photo's width
PATCHES = 256
MARGIN = 1.35
ASPECT = 1.6
GREY = np.array([124, 116, 104], np.uint8)  # what the network reads as zero


@dataclass(frozen=True)
class Subject:
    """The object with a little of its surroundings."""

    image: Image
    mask: Floats  # (height, width), 1 on the object


def find_subject(backbone: Backbone, photo: Photo) -> Subject:
    image = pixels.scale_down(photo.image, SIDE)
    size = pixels.size_of(image)
    if photo.alpha is None:
        mask = pixels.resize_mask(_foreground(describe_crop(backbone, image, PATCHES)), *size)
    else:
        mask = pixels.resize_mask(photo.alpha, *size) / photo.alpha.max()
        edge = max(size) // 8  # a cut-out comes with no surroundings
        mask, image = np.pad(mask, edge), np.pad(image, ((edge, edge), (edge, edge), (0, 0)))
        image = np.where(mask[..., None] > 0.5, image, GREY)
    box = pixels.frame_box(pixels.extent(mask**2, 0.03), pixels.size_of(image), MARGIN, ASPECT)
    return Subject(pixels.cut(image, box), pixels.cut(mask, box))


def _foreground(crop: Crop) -> Floats:
    """(rows, columns) in 0 to 1. Attention near the centre seeds the object and the corners seed the background;
    both then spread among patches that look alike."""
    y, x = ((np.indices(crop.shape).reshape(2, -1).T + 0.5) / crop.shape * 2 - 1).T
    radius2 = x**2 + y**2
    attention = np.minimum(crop.attention, np.quantile(crop.attention, 0.9))  # a few patches hoard it
    attention /= attention.max()
    seeds = np.stack(
        [attention * np.exp(-radius2 / 0.4), np.maximum(abs(x), abs(y)) ** 4 * radius2 * (1.05 - attention)]
    )
    likeness = crop.tokens @ crop.tokens.T
    np.fill_diagonal(likeness, -1)
    walk = softmax(likeness, 0.1)
    inside, outside = (walk @ (walk @ (seeds / seeds.sum(axis=1, keepdims=True)).T)).T
    share = inside / (inside + 1.5 * outside)
    mask: Floats = ((share / share.max() - 0.3) / 0.4).clip(0, 1).astype(np.float32)
    return mask.reshape(crop.shape)
