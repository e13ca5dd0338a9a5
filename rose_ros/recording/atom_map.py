"""Where a clip's atoms were seen: for each window of each keyframe, a grid of the nearest atom in each cell."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rose_ros import pixels
from rose_ros.features.protocol import Flags, Regions
from rose_ros.models.dictionary import Dictionary
from rose_ros.models.protocol import ClipModel
from rose_ros.records import WHOLE, Area, Arrays, Floats, Labels

STEPS = 65_535  # across a frame, for the edges of a stored window


@dataclass(frozen=True)
class AtomMap:
    """The first windows are the keyframes' whole frames, in order. The zoomed ones follow."""

    atoms: Floats  # (k, d)
    keyframes: Labels  # (w,): the keyframe of each window
    areas: Floats  # (w, 4)
    grids: Labels  # (w, 3): each window's regions, rows and columns
    cells: NDArray[np.uint8]  # window after window: the region in each cell
    regions: Labels  # window after window: each region's nearest atom

    @classmethod
    def of_keyframe(cls, windows: Sequence[Regions]) -> "AtomMap":
        """One that is not stored yet, with its regions for atoms."""
        rows = np.concatenate([window.rows for window in windows])
        return cls._read(rows, pack([(0, window) for window in windows], np.arange(len(rows))))

    @classmethod
    def of_clip(cls, model: ClipModel, arrays: Arrays) -> "AtomMap":
        atoms = model.atoms(arrays)
        return cls._read(Dictionary().atoms(arrays) if atoms is None else atoms, arrays)

    @classmethod
    def _read(cls, atoms: Floats, arrays: Arrays) -> "AtomMap":
        grids, zoomed = arrays["grids"].astype(np.intp), arrays.get("zoomed", np.zeros((0, 5), np.uint16))
        count = len(grids) - len(zoomed)
        areas = np.vstack([np.tile(WHOLE, (count, 1)), zoomed[:, 1:] / STEPS]).astype(np.float32)
        cells = np.frombuffer(zlib.decompress(arrays["cells"].tobytes()), np.uint8)
        return cls(atoms, np.r_[np.arange(count), zoomed[:, 0]], areas, grids, cells, arrays["regions"].astype(np.intp))

    def layout(self, window: int) -> Labels:
        """(rows, columns): the atom in each cell."""
        before, (_, rows, columns) = self.grids[:window], self.grids[window]
        first = before[:, 1] @ before[:, 2]
        return self.regions[before[:, 0].sum() :][self.cells[first : first + rows * columns]].reshape(rows, columns)

    def area(self, window: int) -> Area:
        left, top, right, bottom = self.areas[window].tolist()
        return left, top, right, bottom

    def indexes(self, keyframe: int) -> list[int]:
        """Of its windows, the whole frame first."""
        return list(np.flatnonzero(self.keyframes == keyframe).tolist())

    def windows(self, keyframe: int) -> list[Regions]:
        """Those of one keyframe, the whole frame first, with their atoms for regions."""
        found = []
        for window in self.indexes(keyframe):
            layout = self.layout(window)
            used, cells = np.unique(layout, return_inverse=True)
            found.append(Regions(self.atoms[used], cells.reshape(layout.shape), self.area(window)))
        return found

    def atoms_in(self, keyframe: int) -> Labels:
        return np.unique(self.regions[np.repeat(self.keyframes == keyframe, self.grids[:, 0])])

    def atoms_at(self, keyframe: int, area: Area) -> Labels:
        """Those in the cells that `area` touches, of the keyframe's windows that hold most of it."""
        found = []
        for window in self.indexes(keyframe):
            if pixels.overlap(outer := self.area(window), area) > pixels.overlap(area, area) / 2:
                layout, inner = self.layout(window), pixels.area_within(area, outer)
                found.append(pixels.cut(layout, pixels.frame_box(inner, pixels.size_of(layout))).ravel())
        return np.concatenate(found)

    def keep(self, kept: Flags) -> tuple[Labels, Arrays]:
        """(w,) windows, none without its whole frame -> the atoms that they use, and the stored map of only those."""
        used, regions = np.unique(self.regions[np.repeat(kept, self.grids[:, 0])], return_inverse=True)
        cells = self.cells[np.repeat(kept, self.grids[:, 1] * self.grids[:, 2])]
        keyframes = np.unique(self.keyframes[kept], return_inverse=True)[1]
        return used, _pack(keyframes, self.areas[kept], self.grids[kept], cells, regions)

    def most(self, values: Floats) -> Floats:
        """(k, p) for each atom -> (w, p): the most within each window."""
        return np.maximum.reduceat(values[self.regions], self.grids[:, 0].cumsum() - self.grids[:, 0])


def pack(windows: Sequence[tuple[int, Regions]], nearest: Labels) -> Arrays:
    """Each window with its keyframe, and the atom of each of their rows -> what is stored."""
    each = np.split(nearest, np.cumsum([len(window.rows) for _, window in windows]))
    order = sorted(range(len(windows)), key=lambda n: (windows[n][1].area != WHOLE, windows[n][0]))
    windows, nearest = [windows[n] for n in order], np.concatenate([each[n] for n in order])
    owners, areas = np.array([n for n, _ in windows]), np.array([window.area for _, window in windows])
    grids = np.array([(len(window.rows), *window.layout.shape) for _, window in windows])
    return _pack(owners, areas, grids, np.concatenate([window.layout.ravel() for _, window in windows]), nearest)


def _pack(keyframes: Labels, areas: Floats, grids: Labels, cells: NDArray[Any], regions: Labels) -> Arrays:
    return {
        "grids": grids.astype(np.uint8),
        "zoomed": np.c_[keyframes, np.rint(areas * STEPS)][keyframes.max() + 1 :].astype(np.uint16),
        "cells": np.frombuffer(zlib.compress(cells.astype(np.uint8).tobytes()), np.uint8),
        "regions": regions.astype(np.min_scalar_type(regions.max())),
    }
