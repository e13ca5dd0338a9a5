"""The sparse autoencoder (Ng, 2011), with the paper's rectifier."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rose_ros.models.autoencoder import Autoencoder
from rose_ros.records import Floats

if TYPE_CHECKING:
    from torch import Tensor

EDGE = 1e-4  # a rectifier's mean can reach 0 or pass 1, where the divergence is undefined


@dataclass(frozen=True)
class SparseAutoencoder(Autoencoder):
    """Penalises each unit by KL(rho ‖ its mean activation)."""

    rho: float = 0.05
    penalty: float = 0.1

    def activate(self, hidden: Floats) -> Floats:
        return np.maximum(hidden, 0)

    def activate_in_training(self, hidden: "Tensor") -> "tuple[Tensor, Tensor]":
        codes = hidden.relu()
        mean = codes.mean(dim=0).clamp(EDGE, 1 - EDGE)
        divergence = self.rho * (self.rho / mean).log() + (1 - self.rho) * ((1 - self.rho) / (1 - mean)).log()
        return codes, self.penalty * divergence.sum()
