"""What the two autoencoders share: one hidden layer, trained in torch and searched in NumPy."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from rose_ros.errors import needs
from rose_ros.models.reconstruction import Reconstructor
from rose_ros.records import Arrays, Floats

if TYPE_CHECKING:
    from torch import Tensor

BATCH = 128
MIN_EPOCHS = 10  # long clips get more than `steps`


@dataclass(frozen=True)
class Autoencoder(Reconstructor):
    """r(q) = W₂ f(W₁q + b₁) + b₂."""

    size: int = 200  # hidden units, the paper's l
    steps: int = 100
    rate: float = 0.003

    @abstractmethod
    def activate(self, hidden: Floats) -> Floats:
        """f on (p, l)."""

    @abstractmethod
    def activate_in_training(self, hidden: "Tensor") -> "tuple[Tensor, Tensor | float]":
        """f on (n, l), and the penalty to add to the mean squared error."""

    def learn(self, rows: Floats) -> Arrays:
        with needs("paper"):
            import torch

        rng = np.random.default_rng(0)
        count, width = rows.shape
        start = rng.normal(scale=0.5 / np.sqrt(width), size=(self.size, width))
        initial = {"w1": start, "b1": np.zeros(self.size), "w2": start, "b2": np.zeros(width)}
        weights = {
            name: torch.tensor(array, dtype=torch.float32, requires_grad=True) for name, array in initial.items()
        }
        optimiser = torch.optim.Adam(weights.values(), fused=True)
        steps = max(self.steps, MIN_EPOCHS * count // BATCH)
        for step in range(steps):
            optimiser.param_groups[0]["lr"] = self.rate * min(1, 2 * (1 - step / steps))
            batch = torch.from_numpy(rows[rng.choice(count, min(BATCH, count), replace=False)])
            codes, penalty = self.activate_in_training(batch @ weights["w1"].T + weights["b1"])
            loss = (codes @ weights["w2"] + weights["b2"] - batch).square().sum() / len(batch) + penalty
            optimiser.zero_grad()
            torch.autograd.backward(loss)
            optimiser.step()
        return {name: tensor.detach().numpy() for name, tensor in weights.items()}

    def reconstruct(self, arrays: Arrays, parts: Floats) -> Floats:
        return self.activate(parts @ arrays["w1"].T + arrays["b1"]) @ arrays["w2"] + arrays["b2"]
