"""The map between SigLIP's embeddings and stored regions. `benchmarks/fit_words.py` fits it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from rose_ros.records import Floats

SHIPPED = Path(__file__).with_name("space.npz")


@dataclass(frozen=True)
class Space:
    """Regions have d values and embeddings e."""

    map: Floats  # (d, e): from a region, less the mean, to SigLIP's embedding of it, less the usual one
    usual: Floats  # (e,)
    # A network for what the map leaves: relu(region @ hidden + bias) @ output @ axes
    hidden: Floats
    bias: Floats
    output: Floats
    axes: Floats
    mean: Floats  # (d,), of ordinary regions
    covariance: Floats  # (d, d), of the same
    constant: Floats  # (d,): its product with any region is about 1
    zoomed: Floats  # (d,): its product with a region is about 1 more if that is from a zoomed window
    things: Floats  # (t, e): the embeddings of everyday things' names
    colours: Floats  # (c, e): what each colour's name adds to such an embedding

    def predictor(self, texts: Floats) -> Callable[[Floats], Floats]:
        """(t, e) -> a function from (n, d) regions to (n, t) products of their predicted embeddings with these."""
        linear, output, usual = self.map @ texts.T, self.output @ (self.axes @ texts.T), texts @ self.usual

        def predict(regions: Floats) -> Floats:
            centred = regions - self.mean
            products: Floats = centred @ linear + np.maximum(centred @ self.hidden + self.bias, 0) @ output + usual
            return products

        return predict

    def spread(self, direction: Floats) -> float:
        """The standard deviation of its products with ordinary regions."""
        return float(np.sqrt(direction @ self.covariance @ direction))

    def centred(self, direction: Floats) -> Floats:
        """Changed so that those products have a mean of 0."""
        centred: Floats = direction - (self.mean @ direction) * self.constant
        return centred


@cache
def shipped() -> Space:
    with np.load(SHIPPED) as file:
        return Space(**{name: array.astype(np.float32) for name, array in file.items()})
