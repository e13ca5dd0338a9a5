"""PCA-whitening, fitted once so that every memory's rows compare."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rose_ros.records import Floats
from rose_ros.vectors import unit

SHIPPED = Path(__file__).with_suffix(".npz")  # written by benchmarks/fit_whitening.py


@dataclass(frozen=True)
class Whitening:
    mean: Floats  # (d,)
    projection: Floats  # (d, d)

    def __call__(self, pooled: Floats) -> Floats:
        """(n, d) pooled activations -> (n, d) unit rows."""
        return unit((unit(pooled) - self.mean) @ self.projection)

    @classmethod
    def fit(cls, pooled: Floats) -> "Whitening":
        """From (n, d) pooled activations, n well above d."""
        from sklearn.decomposition import PCA

        pca = PCA().fit(unit(pooled).astype(np.float64))
        # Without the added term, the weakest directions, which are mostly noise, would count as much as any.
        projection = pca.components_.T / np.sqrt(pca.explained_variance_ + np.median(pca.explained_variance_))
        return cls(pca.mean_.astype(np.float32), projection.astype(np.float32))

    @classmethod
    def load(cls, path: Path = SHIPPED) -> "Whitening":
        with np.load(path) as file:
            return cls(file["mean"], file["projection"].astype(np.float32))

    def save(self, path: Path) -> None:
        np.savez(path, mean=self.mean, projection=self.projection.astype(np.float16))
