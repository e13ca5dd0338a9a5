"""The paper's sparse dictionary: learnt with the l1 penalty, searched by orthogonal matching pursuit."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

from rose_ros.errors import needs
from rose_ros.models.omp import omp_errors
from rose_ros.models.seeding import farthest_rows
from rose_ros.records import Arrays, Floats
from rose_ros.vectors import unit


@dataclass(frozen=True)
class L1Dictionary:
    """min ½‖X - DH‖² + λ‖H‖₁ by online dictionary learning (Mairal et al., 2009)."""

    size: int = 200  # atoms
    z: int = 2
    penalty: float = 0.2  # λ
    epochs: int = 10

    def learn(self, rows: Floats) -> Arrays:
        start = farthest_rows(rows, self.size)  # from random rows, rare objects get fewer atoms
        if len(start) < self.size:  # an atom for each distinct row is the exact optimum
            return {"atoms": start}
        with needs("paper"):
            from sklearn.decomposition import MiniBatchDictionaryLearning
            from sklearn.exceptions import ConvergenceWarning

        learner = MiniBatchDictionaryLearning(
            self.size,
            alpha=self.penalty,
            max_iter=self.epochs,
            batch_size=512,
            fit_algorithm="cd",
            dict_init=start,
            transform_max_iter=20,
            random_state=0,
        )
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # rough codes are enough while the atoms still move
            learner.fit(rows)
        return {"atoms": unit(learner.components_)}

    def errors(self, clips: Sequence[Arrays], parts: Floats) -> Floats:
        return omp_errors([self.atoms(arrays) for arrays in clips], parts, self.z)

    def atoms(self, arrays: Arrays) -> Floats:
        return arrays["atoms"]
