"""What a clip model does. An instance holds only hyperparameters; what it learns is plain arrays."""

from collections.abc import Sequence
from typing import Protocol

from rose_ros.records import Arrays, Floats


class ClipModel(Protocol):
    def learn(self, rows: Floats) -> Arrays:
        """(n, d) unit rows of one clip, n >= 1 -> what is stored. The same rows give the same arrays."""

    def errors(self, clips: Sequence[Arrays], parts: Floats) -> Floats:
        """What `learn` gave for c clips, and (p, d) unit rows -> (c, p) reconstruction errors."""

    def atoms(self, arrays: Arrays) -> Floats | None:
        """(k, d) unit rows that each stand for something in the clip; None if the model has no such rows."""
