"""Projection on a clip's leading singular vectors."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rose_ros.records import Arrays, Floats

NOISE = 1e-5  # of the largest singular value; directions below it are arbitrary, not the clip's


@dataclass(frozen=True)
class Subspace:
    """r(q) = UᵀUq."""

    size: int = 50  # the paper's l

    def learn(self, rows: Floats) -> Arrays:
        _, scales, directions = np.linalg.svd(rows, full_matrices=False)
        # All d directions would reconstruct any query.
        size = min(self.size, rows.shape[1] - 1, int(np.count_nonzero(scales > NOISE * scales[0])))
        return {"basis": directions[:size].copy()}

    def errors(self, clips: Sequence[Arrays], parts: Floats) -> Floats:
        errors = np.empty((len(clips), len(parts)), np.float32)
        for index, arrays in enumerate(clips):
            errors[index] = np.linalg.norm(parts - parts @ arrays["basis"].T @ arrays["basis"], axis=1)
        return errors

    def atoms(self, arrays: Arrays) -> None:
        return None
