"""One file of the index: the atoms of a run of clips, sorted into lists by their nearest centre, at a bit a value.

An atom is kept as a multiple of its centre plus the signs of what that leaves, scaled as in RaBitQ so that products
come out unbiased. A query reads only the lists nearest to its parts, so start-up and resident memory stay small.
"""

import os
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path

import faiss
import numpy as np
from numpy.typing import NDArray

from rose_ros.memory.database import DamageError
from rose_ros.memory.packing import checksum, pack_arrays, unpack_arrays
from rose_ros.records import Floats

LISTS = 512  # at most
SAMPLE = 40  # atoms for each list, to find the centres from
WORD = 64  # bits; rows are padded to whole words
PREFIX = struct.Struct("<II")  # the header's length and checksum
# Beside an atom's signs: its clip's place in the file, and its two factors in steps of 1 / STEPS.
DETAILS = np.dtype([("owner", "<u2"), ("along", "u1"), ("across", "u1")])
STEPS = 200

# A query's values are rounded to the eight sums of +-4 +-2 +-1, so a product with signs is three Hamming distances.
PLANES = np.array([1, 2, 4], np.uint8)
QUERY_STEP = 0.586  # in standard deviations: the best even spacing of eight levels for a normal variable


def build(
    revisions: Sequence[int], atoms_of: Callable[[int], Floats | None], lacks_colour: Callable[[int], bool]
) -> tuple[int, Iterable[bytes]]:
    """The size and the pieces of a file for these clips; 0 if they have no atoms. The functions take a clip's place."""
    random = np.random.default_rng(0)

    def clips() -> Iterator[tuple[int, Floats]]:
        return ((place, atoms) for place in range(len(revisions)) if (atoms := atoms_of(place)) is not None)

    count = min(LISTS, 2 * len(revisions))
    some = [random.permutation(atoms)[: count * SAMPLE // len(revisions) + 1].copy() for _, atoms in clips()]
    if not some:
        return 0, []
    words = 1 << ((some[0].shape[1] - 1) // WORD).bit_length()  # FAISS is six times faster on a power of two
    within, between = (np.linalg.qr(random.standard_normal((n, n)))[0].astype(np.float32) for n in (WORD, words))
    sample = _mix(np.concatenate(some), within, between)
    means = faiss.Kmeans(words * WORD, min(count, len(sample)), niter=5, spherical=True, min_points_per_centroid=1)
    means.train(sample)
    centres = np.asarray(means.centroids)
    del some, sample

    columns = bytearray(), bytearray(), bytearray()  # unlike many small arrays, these go back to the system when freed
    for place, atoms in clips():
        for column, values in zip(columns, _encode(_mix(atoms, within, between), centres, place), strict=True):
            column += values.tobytes()
    lists = np.frombuffer(columns[0], np.uint16)
    signs, details = np.frombuffer(columns[1], f"V{words * WORD // 8}"), np.frombuffer(columns[2], DETAILS)
    counts = np.bincount(lists, minlength=len(centres))
    members = np.split(np.argsort(lists, kind="stable"), counts.cumsum()[:-1])

    def bodies() -> Iterator[bytes]:
        return (signs[these].tobytes() + details[these].tobytes() for these in members)

    checksums = np.array([checksum(body) for body in bodies()], np.uint32)
    colourless = np.array([lacks_colour(place) for place in range(len(revisions))])
    header = pack_arrays(
        {
            "revisions": np.array(revisions),
            "colourless": colourless.astype(np.uint8),
            "colourless_counts": np.bincount(lists[colourless[details["owner"]]], minlength=len(centres)),
            "within": within,
            "between": between,
            "centres": centres.astype(np.float16),
            "counts": counts,
            "checksums": checksums,
        }
    )
    size = PREFIX.size + len(header) + signs.nbytes + details.nbytes
    return size, chain([PREFIX.pack(len(header), checksum(header)), header], bodies())


def _mix(rows: Floats, within: Floats, between: Floats) -> Floats:
    """(n, d) -> (n, bits), rotated so that every bit says as much as any other.

    No principal axes: the directions that they drop are those of rare colours, by which rare objects stand out.
    """
    padded = np.zeros((len(rows), len(between) * WORD), np.float32)
    padded[:, : rows.shape[1]] = rows
    mixed: Floats = between @ (padded.reshape(-1, WORD) @ within).reshape(len(rows), -1, WORD)
    return mixed.reshape(padded.shape)


def _encode(rows: Floats, centres: Floats, owner: int) -> tuple[NDArray[np.generic], ...]:
    """(n, bits) -> each row's list, signs and details."""
    lists = (rows @ centres.T).argmax(axis=1)
    own = centres[lists]
    along = np.einsum("nd,nd->n", rows, own)
    rows -= own * along[:, None]
    signs = np.sign(rows)
    across = np.einsum("nd,nd->n", rows, rows) / np.maximum(np.einsum("nd,nd->n", rows, signs), 1e-9)
    along -= across * np.einsum("nd,nd->n", own, signs)  # the signs' error along the centre is known, so it is undone
    details = np.empty(len(rows), DETAILS)
    details["owner"] = owner
    details["along"], details["across"] = (np.stack([along, across * rows.shape[1] ** 0.5]) * STEPS + 0.5).clip(0, 255)
    return lists.astype(np.uint16), np.packbits(rows > 0, axis=1), details


class Segment:
    """Raises DamageError, on opening or on first reading a list, if the bytes are not those that were written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            length, expected = PREFIX.unpack(file.read(PREFIX.size).ljust(PREFIX.size, b"\xff"))
            data = file.read(min(length, size))
        if not data or checksum(data) != expected:
            raise DamageError(f"{path} has a damaged header")
        header = {name: array.copy() for name, array in unpack_arrays(data).items()}
        self.revisions: NDArray[np.int64] = header["revisions"]
        self.outdated = "colourless" not in header  # it serves until it is built again
        self.colourless = header.get("colourless", np.zeros(len(self.revisions))) > 0
        self._counts, self._checksums = header["counts"], header["checksums"]
        own = header.get("colourless_counts", np.zeros_like(self._counts))
        # A few such clips among many in colour have no centres of their own, but their atoms keep to a few lists.
        self._colourless_lists = own * self._counts.sum() >= self._counts * own.sum() / 2
        self._mixing, self._centres = (header["within"], header["between"]), header["centres"].astype(np.float32)
        self._width = self._centres.shape[1] // 8  # bytes of signs
        self._offsets = PREFIX.size + length + np.r_[0, self._counts.cumsum()] * (self._width + DETAILS.itemsize)
        self._verified = np.zeros(len(self._counts), bool)
        if size != self._offsets[-1]:
            raise DamageError(f"{path} has {size} bytes, not {self._offsets[-1]}")

    def verify(self) -> None:
        with self.path.open("rb", buffering=0) as file:
            for index in np.flatnonzero(~self._verified):
                self._read(file.fileno(), np.array([index]))

    def similarities(self, parts: Floats, shares: Floats, colourless: bool = False) -> Floats:
        """(p, d) -> (p, clips): about the cosine of each clip's nearest atom, or 0 where none was come across.

        Each part looks through its share (p,) of the atoms; with `colourless`, first where such clips have theirs.
        """
        rows = _mix(parts, *self._mixing)
        bits = rows.shape[1]
        products = rows @ self._centres.T
        step = QUERY_STEP / bits**0.5  # parts are of unit length
        levels = np.floor(rows / step + 4).clip(0, 7).astype(np.uint8)
        planes = np.packbits(levels[:, None] & PLANES[:, None], axis=2)
        weights = (PLANES * step / bits**0.5).astype(np.float32)
        best = np.zeros((len(parts), len(self.revisions)), np.float32)
        with self.path.open("rb", buffering=0) as file:
            for part, order in enumerate(np.argsort(-(products + (2 * colourless) * self._colourless_lists), axis=1)):
                passed = self._counts[order].cumsum()
                lists = order[: np.searchsorted(passed, shares[part] * passed[-1]) + 1]
                signs, details = self._read(file.fileno(), lists)
                found = (weights.sum() * bits / 2 - weights @ _hamming(planes[part], signs)) * details["across"]
                found += np.repeat(products[part, lists], self._counts[lists]) * details["along"]
                owners = np.minimum(details["owner"], len(self.revisions) - 1)  # a list is verified only once
                np.maximum.at(best[part], owners, found.astype(np.float32, copy=False))
        return best / np.float32(STEPS)

    def _read(self, file: int, lists: NDArray[np.intp]) -> tuple[NDArray[np.uint8], NDArray[np.void]]:
        ends = self._counts[lists].cumsum().tolist()
        signs, details = np.empty((ends[-1], self._width), np.uint8), np.empty(ends[-1], DETAILS)
        for index, start, end in zip(lists.tolist(), [0, *ends], ends, strict=False):
            pieces = [signs[start:end].data, details[start:end].view(np.uint8).data]
            whole = os.preadv(file, pieces, self._offsets[index]) == self._offsets[index + 1] - self._offsets[index]
            if not whole or not (self._verified[index] or checksum(*pieces) == self._checksums[index]):
                raise DamageError(f"{self.path} has a damaged list")
            self._verified[index] = True
        return signs, details


def _hamming(left: NDArray[np.uint8], right: NDArray[np.uint8]) -> Floats:
    """(n, bytes) and (m, bytes), both contiguous -> (n, m) counts of bits that differ."""
    distances = np.empty((len(left), len(right)), np.int32)
    faiss.hammings(  # type: ignore[attr-defined, unused-ignore]
        faiss.swig_ptr(left), faiss.swig_ptr(right), *distances.shape, left.shape[1], faiss.swig_ptr(distances)
    )
    return distances.astype(np.float32)
