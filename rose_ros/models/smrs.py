"""Sparse modelling representative selection (Elhamifar, Sapiro and Vidal, 2012)."""

from dataclasses import dataclass

import numpy as np

from rose_ros.models.exhaustive import NearestRow
from rose_ros.records import Arrays, Floats


@dataclass(frozen=True)
class Smrs(NearestRow):
    """Keeps the `size` rows that do most to reconstruct the others."""

    size: int = 200
    penalty: float = 0.5  # λ, as a share of the least λ that selects no row
    rounds: int = 10

    def learn(self, rows: Floats) -> Arrays:
        if len(rows) <= self.size:
            return {"rows": rows.copy()}
        return {"rows": rows[np.argsort(-self.strengths(rows), kind="stable")[: self.size]]}

    def strengths(self, rows: Floats) -> Floats:
        """(n, d) -> (n,) lengths of the rows of the C that minimises ½‖X - XC‖² + λ‖C‖₁,₂, with X = rowsᵀ.

        By reweighted least squares: for W = diag(lengths), C = W Xᵀ (X W Xᵀ + λI)⁻¹ X. The lengths follow from
        d x d matrices alone, so time and memory are linear in n, where C itself would be n x n.
        """
        left, scales, _ = np.linalg.svd(rows, full_matrices=False)
        rotated = left * scales  # (n, r), in axes where X Xᵀ is diagonal
        ridge = self.penalty * np.linalg.norm(rotated * scales, axis=1).max() * np.eye(len(scales), dtype=np.float32)
        lengths: Floats = np.ones(len(rows), np.float32)
        for _ in range(self.rounds):
            solved = np.linalg.solve((rotated.T * lengths) @ rotated + ridge, rotated.T)  # (r, n)
            lengths *= np.linalg.norm(solved.T * scales, axis=1)
        return lengths
