"""Where a clip's atoms were seen: for each keyframe, a grid that names the nearest atom in every cell."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rose_ros.features.protocol import Regions
from rose_ros.models.dictionary import BLOCK, Dictionary
from rose_ros.models.protocol import ClipModel
from rose_ros.records import Arrays, Floats, Labels


@dataclass(frozen=True)
class AtomMap:
    atoms: Floats  # (k, d)
    layouts: list[Labels]  # (h, w) for each keyframe


def place_atoms(model: ClipModel, arrays: Arrays, frames: Sequence[Regions]) -> Arrays:
    """What to store beside a clip's model. A model without atoms gets the default dictionary's, to point with."""
    rows = np.concatenate([frame.rows for frame in frames])
    extra: Arrays = {}
    if (atoms := model.atoms(arrays)) is None:
        extra = Dictionary().learn(rows)
        atoms = Dictionary().atoms(extra)
    nearest = np.concatenate([(rows[n : n + BLOCK] @ atoms.T).argmax(axis=1) for n in range(0, len(rows), BLOCK)])
    counts = [len(frame.rows) for frame in frames]
    cells = np.concatenate([frame.layout.ravel() for frame in frames]).astype(np.uint8)
    return extra | {
        "grids": np.array(
            [(count, *frame.layout.shape) for count, frame in zip(counts, frames, strict=True)], np.uint8
        ),
        "cells": np.frombuffer(zlib.compress(cells.tobytes()), np.uint8),
        "regions": nearest.astype(np.min_scalar_type(len(atoms))),
    }


def atom_map_of(model: ClipModel, arrays: Arrays) -> AtomMap:
    cells, regions = np.frombuffer(zlib.decompress(arrays["cells"].tobytes()), np.uint8), arrays["regions"]
    layouts = []
    for count, height, width in arrays["grids"].tolist():
        layouts.append(regions[cells[: height * width]].reshape(height, width).astype(np.intp))
        cells, regions = cells[height * width :], regions[count:]
    atoms = model.atoms(arrays)
    return AtomMap(Dictionary().atoms(arrays) if atoms is None else atoms, layouts)
