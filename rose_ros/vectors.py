"""Unit rows, and grouping them so that rare ones keep a group of their own."""

import numpy as np

from rose_ros.records import Floats, Labels


def unit(rows: Floats) -> Floats:
    lengths = np.sqrt(np.einsum("...i,...i->...", rows, rows))[..., None]
    scaled: Floats = rows / np.maximum(lengths, np.float32(1e-12))
    return scaled


def softmax(values: Floats, temperature: float = 1.0) -> Floats:
    """Along the last axis."""
    shares: Floats = np.exp((values - values.max(axis=-1, keepdims=True)) / np.float32(temperature))
    shares /= shares.sum(axis=-1, keepdims=True)
    return shares


def kmeans(
    rows: Floats, count: int, steps: int, weights: Floats | None = None, likeness: Floats | None = None
) -> tuple[Floats, Labels]:
    """Spherical k-means from farthest-point seeds: (n, d) unit rows -> up to `count` unit centres, and (n,) labels.

    `likeness` is rows @ rows.T, for a caller that has it already.
    """
    scale = np.ones(len(rows), np.float32) if weights is None else weights
    centres, labels = _means(rows, scale, _seed_likeness(rows @ rows.T if likeness is None else likeness, scale, count))
    for _ in range(steps - 1):
        centres, labels = _means(rows, scale, centres @ rows.T)
    return centres, labels


def _seed_likeness(likeness: Floats, weights: Floats, count: int) -> Floats:
    """(k, n): the rows' likeness to seeds, each of them the row farthest from the seeds before it."""
    seeds = [int((likeness @ weights).argmax())]
    nearest = likeness[seeds[0]].copy()
    while len(seeds) < count:
        farthest = int(((0.9999 - nearest) * weights).argmax())
        if nearest[farthest] > 0.9999:  # only repeats are left
            break
        seeds.append(farthest)
        np.maximum(nearest, likeness[farthest], out=nearest)
    return likeness[seeds]


def _means(rows: Floats, weights: Floats, likeness: Floats) -> tuple[Floats, Labels]:
    used, labels = np.unique(likeness.argmax(axis=0), return_inverse=True)
    members = np.zeros((len(used), len(rows)), np.float32)
    members[labels, np.arange(len(rows))] = weights
    return unit(members @ rows), labels
