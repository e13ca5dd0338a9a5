"""Which clips go into the next file of the index, so that small files are few and a clip is seldom encoded again."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

UNCOVERED = -1


def due(labels: NDArray[np.int64], tail: int) -> int:
    """(n,) the file of each clip, in order of revision -> n, less the newest if under `tail` of them have no file."""
    covered = int(np.flatnonzero(labels != UNCOVERED).max(initial=-1)) + 1
    return covered if len(labels) - covered < tail else len(labels)


def next_run(labels: NDArray[np.int64], loads: NDArray[np.float64]) -> tuple[int, int]:
    """(n,) the file of each clip, and (n,) the share of a full file that it takes -> a start and an end; 0, 0 if none.

    A run takes in earlier neighbours that are not much larger. Clips without a file come first, and then files that
    have shrunk so far that two or more would half fill one.
    """
    runs = list(pairwise(np.flatnonzero(np.diff(labels, prepend=-2, append=-2)).tolist()))
    before = np.r_[0, loads.cumsum()]

    def widened(index: int, most: float) -> int:
        start, end = runs[index]
        for earlier, _ in reversed(runs[:index]):
            if (
                before[start] - before[earlier] > 2 * (before[end] - before[start])
                or before[end] - before[earlier] > most
            ):
                break
            start = earlier
        return int(start)

    for index, (start, end) in enumerate(runs):
        if labels[start] == UNCOVERED:
            start = widened(index, 1)
            return start, min(end, int(np.searchsorted(before, before[start] + 1)))
    for index, (start, end) in enumerate(runs):
        if (first := widened(index, 0.5)) < start:
            return first, end
    return 0, 0
