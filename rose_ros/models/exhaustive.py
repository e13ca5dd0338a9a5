"""Exhaustive search, and what it shares with the baselines that keep only some rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from rose_ros.records import Arrays, Floats


class NearestRow:
    """Reconstructs a part as the nearest of the rows that were kept."""

    def errors(self, clips: Sequence[Arrays], parts: Floats) -> Floats:
        errors = np.empty((len(clips), len(parts)), np.float32)
        for index, arrays in enumerate(clips):
            rows = self.atoms(arrays)
            errors[index] = np.linalg.norm(parts - rows[(parts @ rows.T).argmax(axis=1)], axis=1)
        return errors

    def atoms(self, arrays: Arrays) -> Floats:
        return arrays["rows"]


@dataclass(frozen=True)
class Exhaustive(NearestRow):
    """Keeps every row."""

    def learn(self, rows: Floats) -> Arrays:
        return {"rows": rows.copy()}
