"""The default model: a dictionary in which rare things get atoms of their own, at a little over two bits a value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from rose_ros.models.omp import omp_errors
from rose_ros.records import Arrays, Floats, Labels
from rose_ros.vectors import kmeans

BLOCK = 1_900  # rows that are learnt together; time and memory then grow linearly with a clip's length
NEIGHBOURS = 6
FINE_SHARE = 0.1  # of the dimensions: those with the widest range get four bits
CODES = "codes", "fine_codes"  # the arrays that have a row for each atom
STRIP = 256  # atoms that are scored at a time, so that they stay in the cache


class _Quantiser:
    """Packs values of unit spread into bytes, each as the nearest of a few levels."""

    def __init__(self, levels: Sequence[float]) -> None:
        values = np.array(levels, np.float32)
        self._edges = (values[1:] + values[:-1]) / 2
        self._shifts = np.arange(0, 8, len(levels).bit_length() - 1, dtype=np.uint8)
        self._table = values[(np.arange(256)[:, None] >> self._shifts) % len(levels)]

    def pack(self, values: Floats) -> NDArray[np.uint8]:
        codes = np.zeros((len(values), values.shape[1] + -values.shape[1] % len(self._shifts)), np.uint8)
        for edge in self._edges:
            codes[:, : values.shape[1]] += values > edge
        packed = np.zeros((len(codes), codes.shape[1] // len(self._shifts)), np.uint8)
        for n, shift in enumerate(self._shifts):
            packed |= codes[:, n :: len(self._shifts)] << shift
        return packed

    def unpack(self, codes: NDArray[np.uint8], start: int, stop: int) -> Floats:
        skipped, rest = divmod(start, len(self._shifts))
        values = self._table.take(codes[:, skipped:], axis=0)
        return values.reshape(len(codes), values.shape[1] * len(self._shifts))[:, rest : rest + stop - start]


_COARSE = _Quantiser([-1.51, -0.453, 0.453, 1.51])  # the least squared error for a normal distribution
_FINE = _Quantiser(np.linspace(-1, 1, 16).tolist())


@dataclass(frozen=True)
class Dictionary:
    """`size` atoms for each block of rows; without it, 100 and one for every five rows."""

    size: int | None = None
    z: int = 1  # a second atom lets a clip make up the object from two other things, and ranks worse
    last: int = 0  # if set, `atoms` decodes only so many of each atom's last values, for a fraction of the cost

    def learn(self, rows: Floats) -> Arrays:
        blocks = np.array_split(rows, -(-len(rows) // BLOCK))
        return self.quantise(np.concatenate([self.choose(block) for block in blocks]))

    @staticmethod
    def quantise(atoms: Floats) -> Arrays:
        centre, spread = atoms.mean(axis=0), atoms.std(axis=0)
        low, high = atoms.min(axis=0), atoms.max(axis=0)
        # By range, not variance: a rare colour is one large value among zeros, which two bits would flatten.
        fine = np.sort(np.argsort(low - high, kind="stable")[: max(1, round(FINE_SHARE * len(spread)))])
        centre[fine], spread[fine] = (high + low)[fine] / 2, (high - low)[fine] / 2
        values = (atoms - centre) / spread.clip(1e-9)
        return {
            "codes": _COARSE.pack(values),
            "fine_codes": _FINE.pack(values[:, fine]),
            "fine": fine.astype(np.uint16),
            "scales": np.array([centre, spread], np.float16),
        }

    @staticmethod
    def select(arrays: Arrays, atoms: Labels | slice) -> Arrays:
        """The arrays with only these atoms, each exactly as it was."""
        return arrays | {name: arrays[name][atoms] for name in CODES}

    def choose(self, rows: Floats) -> Floats:
        """One block of rows -> its atoms."""
        likeness = rows @ rows.T
        # A row with few neighbours was in view only briefly, and this is its one chance of an atom. The floor keeps
        # what was in view all along from losing its own.
        rank = max(0, len(rows) - 1 - NEIGHBOURS)
        strips = np.array_split(likeness, 1 + len(rows) // 32)  # a copy of it all would cost more than the sorting
        rarity = 1.001 - np.concatenate([np.partition(strip, rank, axis=1)[:, rank].copy() for strip in strips])
        weights = np.maximum(rarity, np.median(rarity)) ** 2
        return kmeans(rows, self.size or 100 + len(rows) // 5, 1, weights, likeness)[0]

    def atoms(self, arrays: Arrays) -> Floats:
        centre, spread = arrays["scales"].astype(np.float32)
        first = len(centre) - self.last if self.last else 0
        values = _COARSE.unpack(arrays["codes"], first, len(centre))
        fine = arrays["fine"][arrays["fine"] >= first] - first
        values[:, fine] = _FINE.unpack(arrays["fine_codes"], len(arrays["fine"]) - len(fine), len(arrays["fine"]))
        values *= spread[first:]
        values += centre[first:]
        values /= np.sqrt(np.einsum("kd,kd->k", values, values)).clip(1e-12)[:, None]  # a copy would double the time
        return values

    def errors(self, clips: Sequence[Arrays], parts: Floats) -> Floats:
        if self.z > 1:
            return omp_errors([self.atoms(arrays) for arrays in clips], parts, self.z)
        explained = np.array([_most_explained(arrays, parts) for arrays in clips], np.float32)
        left = np.einsum("pd,pd->p", parts, parts) - explained.reshape(len(clips), len(parts))
        return np.asarray(np.sqrt(left.clip(0)), np.float32)


def _most_explained(arrays: Arrays, parts: Floats) -> Floats:
    """(p, d) -> (p,) the greatest square of a product with an atom. The scales go into the parts, not the atoms."""
    (centre, spread), fine = arrays["scales"].astype(np.float32), arrays["fine"]
    probes = np.vstack([parts, 2 * centre]) * spread  # the last gives the mixed term of an atom's squared length
    squares = spread * spread
    values = _FINE.unpack(arrays["fine_codes"], 0, len(fine))
    products, lengths = probes[:, fine] @ values.T, np.square(values) @ squares[fine]
    probes[:, fine] = squares[fine] = 0
    for start in range(0, len(lengths), STRIP):
        strip = slice(start, start + STRIP)
        values = _COARSE.unpack(arrays["codes"][strip], 0, len(centre))
        products[:, strip] += probes @ values.T
        lengths[strip] += np.square(values, out=values) @ squares
    lengths += products[-1] + centre @ centre
    most: Floats = (np.square(products[:-1] + (parts @ centre)[:, None]) / lengths.clip(1e-12)).max(axis=1)
    return most
