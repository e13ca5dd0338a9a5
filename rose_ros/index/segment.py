"""One file of the index: the atoms of a run of clips, sorted into lists by their nearest centre, at a bit a value.

An atom is kept as a multiple of its centre plus the signs of what that leaves, scaled as in RaBitQ so that products
come out unbiased. A query reads only the lists nearest to its parts, so start-up and resident memory stay small.
"""

import os
import struct
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

import faiss
import numpy as np
from numpy.typing import NDArray

from rose_ros.memory.database import DamageError
from rose_ros.memory.packing import checksum, pack_arrays, unpack_arrays
from rose_ros.records import Arrays, Floats
from rose_ros.vectors import unit

LISTS = 1_024  # at most
LIST_ATOMS = 100  # at least, on average: a centre takes as many bytes as 15 atoms
SAMPLE = 32  # atoms for each list, to find the centres from
AXES = 64  # principal ones, along which an atom's list is chosen: as good as with all, for a fifth of the cost
STRIP = 256  # atoms that are encoded at a time, so that they stay in the cache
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
) -> list[bytes]:
    """The pieces of a file for these clips; none if they have no atoms. The functions take a clip's place."""
    random = np.random.default_rng(0)

    def clips() -> Iterator[tuple[int, Floats]]:
        return ((place, atoms) for place in range(len(revisions)) if (atoms := atoms_of(place)) is not None)

    count, total, some = min(LISTS, 2 * len(revisions)), 0, []
    for _, atoms in clips():
        some.append(atoms[random.permutation(len(atoms))[: count * SAMPLE // len(revisions) + 1]])
        total += len(atoms)
    if not some:
        return []
    words = -(-some[0].shape[1] // WORD)
    within, between = (np.linalg.qr(random.standard_normal((n, n)))[0].astype(np.float32) for n in (WORD, words))
    some = [_mix(atoms, within, between) for atoms in some]
    router = _Router(np.concatenate(some), min(count, total // LIST_ATOMS + 1))
    del some

    columns = bytearray(), bytearray(), bytearray()  # unlike many small arrays, these go back to the system when freed
    for place, atoms in clips():
        for start in range(0, len(atoms), STRIP):
            rows = _mix(atoms[start : start + STRIP], within, between)
            for column, values in zip(columns, _encode(rows, router, place), strict=True):
                column += values.tobytes()
    lists = np.frombuffer(columns[0], np.uint16)
    signs, details = np.frombuffer(columns[1], f"V{words * WORD // 8}"), np.frombuffer(columns[2], DETAILS)
    members = np.split(np.argsort(lists, kind="stable"), np.bincount(lists, minlength=len(router.centres)).cumsum())
    header = {
        "revisions": np.array(revisions),
        "colourless": np.array([lacks_colour(place) for place in range(len(revisions))], np.uint8),
        "within": within,
        "between": between,
        "centres": router.centres.astype(np.float16),
    }
    return _pieces(header, ((signs[these], details[these]) for these in members[:-1]))


def _pieces(header: Arrays, lists: Iterator[tuple[NDArray[np.generic], NDArray[np.void]]]) -> list[bytes]:
    """From each list's signs and details. What follows from those is added to the header."""
    bodies, counts, colourless, sizes = [], [], [], np.zeros(len(header["revisions"]), np.int64)
    for signs, details in lists:
        bodies.append(signs.tobytes() + details.tobytes())
        counts.append(len(details))
        colourless.append(np.count_nonzero(header["colourless"][details["owner"]]))
        sizes += np.bincount(details["owner"], minlength=len(sizes))
    derived = {"counts": counts, "colourless_counts": colourless, "checksums": list(map(checksum, bodies))}
    data = pack_arrays(header | {"sizes": sizes} | {name: np.array(values) for name, values in derived.items()})
    return [PREFIX.pack(len(data), checksum(data)), data, *bodies]


class _Router:
    """Finds up to `count` unit centres from a sample of rows, and then about the nearest for any row."""

    def __init__(self, sample: Floats, count: int) -> None:
        self._axes = np.ascontiguousarray(np.linalg.eigh(sample.T @ sample)[1][:, -AXES:])
        means = faiss.Kmeans(AXES, min(count, len(sample)), niter=5, spherical=True, min_points_per_centroid=1)
        means.train(sample @ self._axes)
        self._flat = np.asarray(means.centroids).T
        lists = np.concatenate([self.lists(strip) for strip in np.array_split(sample, len(sample) // STRIP + 1)])
        self.centres: Floats = unit(np.array([sample[lists == index].sum(axis=0) for index in np.unique(lists)]))
        self._flat = np.ascontiguousarray((self.centres @ self._axes).T)

    def lists(self, rows: Floats) -> NDArray[np.intp]:
        nearest: NDArray[np.intp] = (rows @ self._axes @ self._flat).argmax(axis=1)
        return nearest


def _mix(rows: Floats, within: Floats, between: Floats) -> Floats:
    """(n, d) -> (n, bits), rotated so that every bit says as much as any other.

    No principal axes: the directions that they drop are those of rare colours, by which rare objects stand out.
    """
    padded = np.zeros((len(rows), len(between) * WORD), np.float32)
    padded[:, : rows.shape[1]] = rows
    mixed: Floats = between @ (padded.reshape(-1, WORD) @ within).reshape(len(rows), -1, WORD)
    return mixed.reshape(padded.shape)


def _encode(rows: Floats, router: _Router, owner: int) -> tuple[NDArray[np.generic], ...]:
    """(n, bits) -> each row's list, signs and details."""
    lists = router.lists(rows)
    own = router.centres[lists]
    along = np.einsum("nd,nd->n", rows, own)
    rows -= own * along[:, None]
    positive = rows > 0
    signs = positive * np.float32(2) - np.float32(1)
    across = np.einsum("nd,nd->n", rows, rows) / np.maximum(np.einsum("nd,nd->n", rows, signs), 1e-9)
    along -= across * np.einsum("nd,nd->n", own, signs)  # the signs' error along the centre is known, so it is undone
    details = np.empty(len(rows), DETAILS)
    details["owner"] = owner
    details["along"], details["across"] = (np.stack([along, across * rows.shape[1] ** 0.5]) * STEPS + 0.5).clip(0, 255)
    return lists.astype(np.uint16), np.packbits(positive, axis=1), details


class Segment:
    """Raises DamageError, on opening or on first reading a list, if the bytes are not those that were written."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with path.open("rb") as file:
            size, header = os.fstat(file.fileno()).st_size, _read_header(file)
            start = file.tell()
        self.revisions: NDArray[np.int64] = header["revisions"]
        self.outdated = not header.keys() >= {"colourless", "sizes"}  # it serves until it is built again
        self.colourless = header.get("colourless", np.zeros(len(self.revisions))) > 0
        self._counts, self._checksums = header["counts"], header["checksums"]
        self.sizes = header.get("sizes", np.full(len(self.revisions), self._counts.sum() // len(self.revisions)))
        own = header.get("colourless_counts", np.zeros_like(self._counts))
        # A few such clips among many in colour have no centres of their own, but their atoms keep to a few lists.
        self._colourless_lists = own * self._counts.sum() >= self._counts * own.sum() / 2
        self._mixing, centres = (header["within"], header["between"]), header["centres"].astype(np.float32)
        self._centre_steps = (
            np.abs(centres).max(axis=1).clip(1e-9) / 127
        )  # a byte a value: they are all that is resident
        self._centres = np.rint(centres / self._centre_steps[:, None]).astype(np.int8)
        self._width = self._centres.shape[1] // 8  # bytes of signs
        self._offsets = start + np.r_[0, self._counts.cumsum()] * (self._width + DETAILS.itemsize)
        self._verified = np.zeros(len(self._counts), bool)
        if size != self._offsets[-1]:
            raise DamageError(f"{path} has {size} bytes, not {self._offsets[-1]}")

    def verify(self) -> None:
        with self.path.open("rb", buffering=0) as file:
            for index in np.flatnonzero(~self._verified):
                self._read(file.fileno(), np.array([index]))

    def keeping(self, places: NDArray[np.intp]) -> list[bytes]:
        """The pieces of a file with only these clips. Nothing is encoded again."""
        owners = np.full(len(self.revisions), -1)
        owners[places] = np.arange(len(places))

        def kept(file: int, index: int) -> tuple[NDArray[np.uint8], NDArray[np.void]]:
            signs, details = self._read(file, np.array([index]))
            these = np.flatnonzero(owners[details["owner"]] >= 0)
            details = details[these]
            details["owner"] = owners[details["owner"]]
            return signs.take(these, axis=0), details

        self._verified[:] = False  # else damage since the last reading would get a new checksum
        with self.path.open("rb") as file:
            header = _read_header(file)
            header |= {name: header[name][places] for name in ("revisions", "colourless")}
            return _pieces(header, (kept(file.fileno(), index) for index in range(len(self._counts))))

    def similarities(self, parts: Floats, shares: Floats, colourless: bool = False) -> Floats:
        """(p, d) -> (p, clips): about the cosine of each clip's nearest atom, or 0 where none was come across.

        Each part looks through its share (p,) of the atoms; with `colourless`, first where such clips have theirs.
        """
        rows = _mix(parts, *self._mixing)
        bits = rows.shape[1]
        products = rows @ self._centres.astype(np.float32).T * self._centre_steps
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
        left, right, width, size = signs.ravel().data, details.view(np.uint8).data, self._width, DETAILS.itemsize
        for index, offset, start, end in zip(
            lists.tolist(), self._offsets[lists].tolist(), [0, *ends], ends, strict=False
        ):
            pieces = [left[start * width : end * width], right[start * size : end * size]]
            whole = os.preadv(file, pieces, offset) == (end - start) * (width + size)
            if not whole or not (self._verified[index] or checksum(*pieces) == self._checksums[index]):
                raise DamageError(f"{self.path} has a damaged list")
            self._verified[index] = True
        return signs, details


def _read_header(file: BinaryIO) -> Arrays:
    length, expected = PREFIX.unpack(file.read(PREFIX.size).ljust(PREFIX.size, b"\xff"))
    data = file.read(min(length, os.fstat(file.fileno()).st_size))
    if not data or checksum(data) != expected:
        raise DamageError(f"{file.name} has a damaged header")
    return {name: array.copy() for name, array in unpack_arrays(data).items()}


def _hamming(left: NDArray[np.uint8], right: NDArray[np.uint8]) -> Floats:
    """(n, bytes) and (m, bytes), both contiguous -> (n, m) counts of bits that differ."""
    distances = np.empty((len(left), len(right)), np.int32)
    faiss.hammings(  # type: ignore[attr-defined, unused-ignore]
        faiss.swig_ptr(left), faiss.swig_ptr(right), *distances.shape, left.shape[1], faiss.swig_ptr(distances)
    )
    return distances.astype(np.float32)
