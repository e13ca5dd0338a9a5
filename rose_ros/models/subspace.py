"""Projection on a clip's leading singular vectors."""

from dataclasses import dataclass

import numpy as np

from rose_ros.models.reconstruction import Reconstructor
from rose_ros.records import Arrays, Floats

NOISE = 1e-5  # of the largest singular value; directions below it are arbitrary, not the clip's


@dataclass(frozen=True)
class Subspace(Reconstructor):
    """r(q) = UᵀUq."""

    size: int = 50  # the paper's l

    def learn(self, rows: Floats) -> Arrays:
        _, scales, directions = np.linalg.svd(rows, full_matrices=False)
        # All d directions would reconstruct any query.
        size = min(self.size, rows.shape[1] - 1, int(np.count_nonzero(scales > NOISE * scales[0])))
        return {"basis": directions[:size].copy()}

    def reconstruct(self, arrays: Arrays, parts: Floats) -> Floats:
        return parts @ arrays["basis"].T @ arrays["basis"]
