"""What the models share that reconstruct a query one clip at a time."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from rose_ros.records import Arrays, Floats


class Reconstructor(ABC):
    @abstractmethod
    def reconstruct(self, arrays: Arrays, parts: Floats) -> Floats:
        """The paper's r(q): (p, d) -> (p, d)."""

    def errors(self, clips: Sequence[Arrays], parts: Floats) -> Floats:
        errors = [np.linalg.norm(parts - self.reconstruct(arrays, parts), axis=1) for arrays in clips]
        return np.array(errors, np.float32).reshape(len(clips), len(parts))

    def atoms(self, arrays: Arrays) -> Floats | None:
        return None
