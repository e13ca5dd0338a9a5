"""Whether a place in a picture has motion blur: detail is gone along one direction, and not across it."""

import cv2
import numpy as np

from rose_ros.records import Image

DIRECTIONS = (0, 1), (1, 1), (1, 0), (1, -1)  # rows and columns; each is across the second next
NOISE = 0.3, 1.0  # squared grey levels, of curvature and of slope
# Each from where it begins to count to where it counts in full, as a log ratio.
ONE_SIDED = 1.16, 1.64  # curvature across against along
SOFT = 0.38, 0.62  # slope against curvature, in the softest direction; stripes are one-sided too, but sharp


def smear(image: Image) -> float:
    """From 0, for a view that is sharp or evenly soft, to 1."""
    shades = cv2.cvtColor(np.ascontiguousarray(image), cv2.COLOR_RGB2GRAY).astype(np.float32)
    height, width = shades.shape
    if min(height, width) < 3:
        return 0.0
    energies = []
    for y, x in DIRECTIONS:
        before, here, after = (shades[1 + n * y :, 1 + n * x :][: height - 2, : width - 2] for n in (-1, 0, 1))
        bend, length = cv2.addWeighted(before + after, 1, here, -2, 0), x * x + y * y
        curvature, slope = (
            cv2.norm(bend, cv2.NORM_L2SQR) / length**2,
            cv2.norm(after, before, cv2.NORM_L2SQR) / 4 / length,
        )
        energies.append((curvature / here.size, slope / here.size))
    curvatures, slopes = np.log(np.add(energies, NOISE)).T
    one_sided, soft = np.abs(curvatures[:2] - curvatures[2:]).max(), (slopes - curvatures).max()
    return float(min(np.interp(one_sided, ONE_SIDED, (0, 1)), np.interp(soft, SOFT, (0, 1))))
