"""Exhaustive search, and what it shares with the baselines that keep only some rows."""

from dataclasses import dataclass

from rose_ros.models.reconstruction import Reconstructor
from rose_ros.records import Arrays, Floats


class NearestRow(Reconstructor):
    """Reconstructs a part as the nearest of the rows that were kept."""

    def reconstruct(self, arrays: Arrays, parts: Floats) -> Floats:
        rows = self.atoms(arrays)
        nearest: Floats = rows[(parts @ rows.T).argmax(axis=1)]
        return nearest

    def atoms(self, arrays: Arrays) -> Floats:
        return arrays["rows"]


@dataclass(frozen=True)
class Exhaustive(NearestRow):
    """Keeps every row."""

    def learn(self, rows: Floats) -> Arrays:
        return {"rows": rows.copy()}
