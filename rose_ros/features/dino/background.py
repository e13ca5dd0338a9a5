"""What ordinary photos teach about regions: what sets a query apart from them, and which are small objects."""

from functools import cache
from pathlib import Path

import numpy as np

from rose_ros.models.dictionary import Dictionary
from rose_ros.records import Arrays, Floats
from rose_ros.vectors import unit

SHIPPED = Path(__file__).with_name("background.npz")  # benchmarks/fit_background.py writes it
SHRINKAGE = 5.0  # added to each variance, in units of their median
TOKEN_WIDTH, COLOUR_WEIGHT = 384, 0.5  # colour changes with the light, so it counts for less than its rarity says


def discriminants(parts: Floats) -> Floats:
    """(p, d) -> (p, d) unit rows: for each part, the linear discriminant between it and regions at large.

    A cosine with the part itself is high for any blurred, plain thing. One with this is high only for its like.
    """
    mean, axes, variances = (_load()[name] for name in ("mean", "axes", "variances"))
    directions = ((parts - mean) @ axes / (variances + SHRINKAGE * np.median(variances))) @ axes.T
    directions[:, TOKEN_WIDTH:] *= COLOUR_WEIGHT
    return unit(directions)


def chance(rows: Floats) -> Floats:
    """(p, d) -> (p,): the product with each row that one ordinary region in a thousand reaches."""
    products = rows @ _sample().T
    count = len(_sample()) // 500
    highest: Floats = np.partition(products, -count, axis=1)[:, -count:].mean(axis=1)
    return highest


def objectness(rows: Floats) -> Floats:
    """(n, d) regions of a whole frame -> (n,) the chance that each is a small object, by a logistic model."""
    weights = _load()["objectness"]
    chances: Floats = 1 / (1 + np.exp(-rows @ weights[:-1] - weights[-1]))
    return chances


@cache
def _sample() -> Floats:
    return Dictionary().atoms(_load())


@cache
def _load() -> Arrays:
    with np.load(SHIPPED) as file:
        return {**file, "axes": file["axes"].astype(np.float32)}
