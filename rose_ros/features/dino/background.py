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


def colourless_discriminants(parts: Floats) -> Floats:
    """The same from the tokens alone, with zeros for colour."""
    directions = np.asarray(whitened(unit(parts[:, :TOKEN_WIDTH])) @ _whitening().T, np.float32)
    return np.pad(unit(directions), ((0, 0), (0, parts.shape[1] - TOKEN_WIDTH)))


def whitened(tokens: Floats) -> Floats:
    """(n, 384) unit rows -> (n, 384) unit rows in which what ordinary regions vary in counts for less."""
    centred = np.asarray(tokens - 2**0.5 * _load()["mean"][:TOKEN_WIDTH], np.float32)  # tokens are half of a row
    return unit(centred @ _whitening())


def chance(rows: Floats) -> Floats:
    """(p, d) -> (p,): the product with each row that one ordinary region in a thousand reaches."""
    products = rows @ _sample().T
    count = len(_sample()) // 500
    highest: Floats = np.partition(products, -count, axis=1)[:, -count:].mean(axis=1)
    return highest


def objectness(rows: Floats, coloured: bool = True) -> Floats:
    """(n, d) regions of a whole frame -> (n,) the chance that each is a small object, by a logistic model."""
    weights = _load()["objectness"]
    if not coloured:  # grey would count against every region
        rows = np.where(np.arange(rows.shape[1]) < TOKEN_WIDTH, rows, _load()["mean"])
    chances: Floats = 1 / (1 + np.exp(-rows @ weights[:-1] - weights[-1]))
    return chances


@cache
def _whitening() -> Floats:
    axes, variances = _load()["axes"][:TOKEN_WIDTH], _load()["variances"]
    spreads, directions = np.linalg.eigh((axes * (variances + SHRINKAGE * np.median(variances))) @ axes.T)
    return np.asarray(directions / np.sqrt(spreads), np.float32)


@cache
def _sample() -> Floats:
    return Dictionary().atoms(_load())


@cache
def _load() -> Arrays:
    with np.load(SHIPPED) as file:
        return {**file, "axes": file["axes"].astype(np.float32)}
