"""Unit rows, and grouping them so that rare ones keep a group of their own."""

import numpy as np
from numpy.typing import NDArray

from rose_ros.records import Floats


def unit(rows: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...i,...i->...", rows, rows))[..., None]
    scaled: Floats = rows / np.maximum(lengths, np.float32(1e-12))
    return scaled


def spread_out(rows: Floats, count: int, weights: Floats | None = None) -> NDArray[np.intp]:
    """Indices of up to `count` unit rows, each the farthest from those before it. Exact repeats are left out."""
    similarity = rows @ rows.T
    scale = np.ones(len(rows), np.float32) if weights is None else weights
    chosen = [int(np.argmax(similarity @ scale))]
    nearest = similarity[chosen[0]].copy()
    while len(chosen) < count:
        farthest = int(np.argmax((1 - nearest) * scale))
        if nearest[farthest] > 0.9999:
            break
        chosen.append(farthest)
        np.maximum(nearest, similarity[farthest], out=nearest)
    return np.array(chosen)


def cluster(rows: Floats, count: int, steps: int, weights: Floats | None = None) -> tuple[Floats, NDArray[np.intp]]:
    """Spherical k-means from farthest-point seeds: (n, d) unit rows -> (k, d) unit centres, and each row's centre."""
    centres = rows[spread_out(rows, count, weights)]
    for _ in range(steps):
        used, labels = np.unique((rows @ centres.T).argmax(axis=1), return_inverse=True)
        members = np.zeros((len(used), len(rows)), np.float32)
        members[labels, np.arange(len(rows))] = 1 if weights is None else weights
        centres = unit(members @ rows)
    return centres, labels
