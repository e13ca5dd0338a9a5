"""The k-sparse autoencoder (Makhzani and Frey, 2013)."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rose_ros.models.autoencoder import Autoencoder
from rose_ros.records import Floats

if TYPE_CHECKING:
    from torch import Tensor


@dataclass(frozen=True)
class KSparseAutoencoder(Autoencoder):
    """Linear units, of which only the k largest count."""

    k: int = 10

    def activate(self, hidden: Floats) -> Floats:
        codes = hidden.copy()
        np.put_along_axis(codes, np.argsort(hidden, axis=1)[:, : -self.k], 0, axis=1)
        return codes

    def activate_in_training(self, hidden: "Tensor") -> "tuple[Tensor, float]":
        largest, units = hidden.topk(min(self.k, self.size), dim=1, sorted=False)
        return hidden.new_zeros(hidden.shape).scatter(1, units, largest), 0.0
