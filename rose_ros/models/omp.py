"""Orthogonal matching pursuit, for many dictionaries and query parts at once."""

from collections.abc import Sequence

import numpy as np

from rose_ros.records import Floats

BLOCK = 8  # clips at a time, so that their atoms are still in cache for the next step
DEPENDENT = 1e-3  # an atom this close to the span of those already chosen adds only rounding noise


def omp_errors(dictionaries: Sequence[Floats], parts: Floats, z: int) -> Floats:
    """c dictionaries of (k_i, d) unit rows and (p, d) parts -> (c, p) lengths of what z atoms leave unexplained."""
    errors = np.empty((len(dictionaries), len(parts)), np.float32)
    for start in range(0, len(dictionaries), BLOCK):
        errors[start : start + BLOCK] = _pursue(dictionaries[start : start + BLOCK], parts, z)
    return errors


def residuals(cosines: Floats) -> Floats:
    """What one atom at such a cosine leaves of a unit row. It is its own inverse."""
    lengths: Floats = np.sqrt(1 - cosines.clip(0, 1) ** 2)
    return lengths


def _pursue(dictionaries: Sequence[Floats], parts: Floats, z: int) -> Floats:
    """Keeps an orthonormal basis of the chosen atoms, which stands in for the least-squares refit."""
    residuals = np.tile(parts.astype(np.float32, copy=False), (len(dictionaries), 1, 1))  # (c, p, d)
    basis: list[Floats] = []
    for _ in range(z):
        chosen = np.empty_like(residuals)
        for index, atoms in enumerate(dictionaries):
            chosen[index] = atoms[np.abs(residuals[index] @ atoms.T).argmax(axis=1)]
        for earlier in basis:
            chosen -= _dot(chosen, earlier) * earlier
        length = np.sqrt(_dot(chosen, chosen))
        chosen /= np.where(length > DEPENDENT, length, np.inf)
        residuals -= _dot(residuals, chosen) * chosen
        basis.append(chosen)
    return np.sqrt(_dot(residuals, residuals))[..., 0]


def _dot(left: Floats, right: Floats) -> Floats:
    """(c, p, d) twice -> (c, p, 1)."""
    products: Floats = np.einsum("cpd,cpd->cp", left, right)
    return products[..., None]
