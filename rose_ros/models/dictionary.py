"""The default model: a dictionary that gives rare things atoms of their own, at two bits a value."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rose_ros.models.omp import omp_errors
from rose_ros.records import Arrays, Floats
from rose_ros.vectors import cluster, unit

LEVELS = np.array([-1.51, -0.453, 0.453, 1.51], np.float32)
SHIFTS = np.array([0, 2, 4, 6], np.uint8)
BYTE_TO_VALUES = LEVELS[(np.arange(256)[:, None] >> SHIFTS) & 3]


@dataclass(frozen=True)
class Dictionary:
    size: int = 500
    z: int = 2

    def learn(self, rows: Floats) -> Arrays:
        atoms, _ = cluster(rows, self.size, steps=2)
        width = atoms.shape[1]
        codes = np.digitize(np.pad(atoms, ((0, 0), (0, -width % 4))) * width**0.5, [-0.98, 0, 0.98]).astype(np.uint8)
        return {
            "codes": (codes.reshape(len(atoms), -1, 4) << SHIFTS).sum(axis=2, dtype=np.uint8),
            "width": np.array(width),
        }

    def atoms(self, arrays: Arrays) -> Floats:
        codes = arrays["codes"]
        return unit(BYTE_TO_VALUES.take(codes, axis=0).reshape(len(codes), -1)[:, : int(arrays["width"])])

    def errors(self, clips: Sequence[Arrays], parts: Floats) -> Floats:
        return omp_errors([self.atoms(arrays) for arrays in clips], parts, self.z)
