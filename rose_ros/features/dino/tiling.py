"""Which patches of a frame the network sees: small ones where there is detail, large ones on walls and floors."""

import cv2
import numpy as np

from rose_ros.features.dino.backbone import PATCH, Backbone, Patches, grid_for
from rose_ros.pixels import resize
from rose_ros.records import Image, Labels

BLOCKS = 192  # 16x12 at 4:3; each is one patch at half size, or four patches of a 448x336 image
SPLIT = 0.57  # the share of blocks that become four patches


def tile(backbone: Backbone, image: Image) -> tuple[Patches, Labels]:
    """-> the patches, and an (h, w) grid of the patch that covers each cell."""
    rows, columns = grid_for(image, BLOCKS)
    large = resize(image, 2 * columns * PATCH, 2 * rows * PATCH)
    small = resize(large, columns * PATCH, rows * PATCH)

    shades = cv2.sqrt(small.astype(np.float32) + 8)  # so that detail in the dark counts too
    detail = np.minimum(cv2.absdiff(shades, cv2.blur(shades, (5, 5))), 0.6)  # capped: one hard edge is not an object
    busy = np.argsort(-detail.reshape(rows, PATCH, columns, -1).sum(axis=1).sum(axis=2).ravel(), kind="stable")
    whole = np.sort(busy[round(SPLIT * len(busy)) :])

    blocks = np.full(rows * columns, -1)
    blocks[whole] = np.arange(len(whole))
    cells = blocks.reshape(rows, columns).repeat(2, axis=0).repeat(2, axis=1)
    split = np.flatnonzero(cells < 0)
    cells.flat[split] = len(whole) + np.arange(len(split))

    coarse, fine = backbone.patches(small), backbone.patches(large)
    pixels = np.concatenate([coarse.pixels[whole], fine.pixels[split]])
    return Patches(pixels, np.concatenate([coarse.positions[whole], fine.positions[split]])), cells
