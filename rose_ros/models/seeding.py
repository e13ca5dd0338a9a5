"""The rows from which the paper's dictionary and k-medoids both start."""

import numpy as np

from rose_ros.records import Floats

REPEAT = 0.9999  # cosine


def farthest_rows(rows: Floats, count: int) -> Floats:
    """(n, d) -> up to `count` distinct rows: the most central, then each the farthest from those before it.

    Unlike `vectors.kmeans`, it needs no n x n table, as these models take a long clip's rows all at once.
    """
    chosen = [(rows @ rows.sum(axis=0)).argmax()]
    nearest = rows @ rows[chosen[0]]
    while len(chosen) < count and nearest.min() <= REPEAT:
        chosen.append(nearest.argmin())
        np.maximum(nearest, rows @ rows[chosen[-1]], out=nearest)
    return rows.take(chosen, axis=0)
