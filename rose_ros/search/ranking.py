"""The first stage of a search: clips by reconstruction error."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np
from numpy.typing import NDArray

from rose_ros.features.protocol import Query
from rose_ros.memory import Memory
from rose_ros.models.protocol import ClipModel
from rose_ros.records import Arrays, Clip, Scope

BATCH = 16  # clips that are unpacked at once


@dataclass(frozen=True)
class Ranked:
    clip: Clip
    arrays: Arrays
    error: float


class Ranker:
    def __init__(self, memory: Memory, model: ClipModel) -> None:
        self._memory = memory
        self._model = model

    def rank(self, query: Query, scope: Scope, count: int) -> list[Ranked]:
        """The `count` clips with the least error, best first."""
        (numbers,) = self._memory.columns(scope, "number")
        return heapq.nsmallest(count, self._score(query, numbers), key=lambda found: (found.error, found.clip.id))

    def newest(self, query: Query, scope: Scope, count: int, below: float) -> list[Ranked]:
        """The newest `count` clips whose error is under `below`, newest first."""
        numbers, ends = self._memory.columns(scope, "number", "held_until")
        scored = self._score(query, numbers[np.lexsort((numbers, ends))[::-1]])
        return list(islice((found for found in scored if found.error < below), count))

    def _score(self, query: Query, numbers: NDArray[np.int64]) -> Iterator[Ranked]:
        for start in range(0, len(numbers), BATCH):
            if stored := list(self._memory.arrays(numbers[start : start + BATCH].tolist()).values()):
                errors = self._model.errors([arrays for _, arrays in stored], query.parts) @ query.weights
                for (clip, arrays), error in zip(stored, errors.tolist(), strict=True):
                    yield Ranked(clip, arrays, error)
