"""The looks of earlier searches, so that asking for an object again takes the network only to new footage."""

import hashlib
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from rose_ros.features.protocol import Query
from rose_ros.search.candidate import Candidate
from rose_ros.search.verifying import Earlier, Steps

KEYFRAMES = 2_000  # for all objects together; each has about 5 KB of numbers, and no pixels


class Looks:
    """Safe to share between threads."""

    def __init__(self) -> None:
        self._steps = lru_cache(KEYFRAMES)(lambda *_: Steps())

    def of(self, query: Query, catalogue: NDArray[np.int64]) -> Earlier:
        """For one search. Any write to a clip gives it a new revision, and so new looks."""
        content = hashlib.sha256()
        for name, array in query.to_arrays().items():
            content.update(name.encode() + array.tobytes())
        digest, (revisions, numbers, _, _) = content.digest(), catalogue

        def earlier(one: Candidate, keyframe: int) -> Steps:
            revision = revisions[numbers == one.number].tolist()
            return self._steps(digest, one.clip.id, *revision, keyframe) if revision else {}

        return earlier

    def clear(self) -> None:
        self._steps.cache_clear()
