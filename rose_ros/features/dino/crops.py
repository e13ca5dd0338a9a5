"""A small image described patch by patch: a view of the object, or a place in a keyframe."""

from dataclasses import dataclass

import numpy as np

from rose_ros.features.dino import colour
from rose_ros.features.dino.backbone import PATCH, Backbone, grid_for
from rose_ros.pixels import resize
from rose_ros.records import Floats, Image
from rose_ros.vectors import unit


@dataclass(frozen=True)
class Crop:
    shape: tuple[int, int]  # rows and columns of patches
    tokens: Floats  # (n, 384), unit length
    attention: Floats  # (n,)
    logs: Floats  # (3, n, s), see colour.samples

    def rows(self, cast: Floats | float = 0.0) -> Floats:
        """(n, 420), comparable with a frame's regions. `cast` is that of the image that the crop is from."""
        return colour.with_colour(self.tokens, self.logs - cast)


def describe_crop(backbone: Backbone, image: Image, count: int) -> Crop:
    """`image`, scaled to about `count` patches."""
    rows, columns = grid_for(image, count)
    patches = backbone.patches(resize(np.ascontiguousarray(image), columns * PATCH, rows * PATCH))
    (tokens,) = backbone.run([patches])
    return Crop((rows, columns), unit(tokens.patches), tokens.attention.mean(axis=0), colour.samples(patches.pixels))
