"""Representative selection by k-medoids (Park and Jun, 2009)."""

from dataclasses import dataclass

import numpy as np

from rose_ros.models.exhaustive import NearestRow
from rose_ros.models.seeding import farthest_rows
from rose_ros.records import Arrays, Floats

MAX_ROUNDS = 50


@dataclass(frozen=True)
class KMedoids(NearestRow):
    """Keeps `size` medoids under cosine distance."""

    size: int = 200

    def learn(self, rows: Floats) -> Arrays:
        medoids = farthest_rows(rows, self.size)
        for _ in range(MAX_ROUNDS):
            before = medoids.copy()
            labels = (rows @ medoids.T).argmax(axis=1)
            for label in np.unique(labels):
                members = rows[labels == label]
                # On unit rows, the least summed distance is the largest product with the sum: no n x n table.
                medoids[label] = members[(members @ members.sum(axis=0)).argmax()]
            if np.array_equal(medoids, before):
                break
        return {"rows": medoids}
