"""The first stage of a search: clips by reconstruction error. Errors are always exact; the index only picks whose."""

import heapq
import math
import threading
from bisect import insort
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, compress, islice

import numpy as np
from numpy.typing import NDArray

from rose_ros.features.protocol import Query
from rose_ros.index.shortlist import TAIL, Shortlist
from rose_ros.memory import Memory
from rose_ros.memory.index_files import MIN_CLIPS
from rose_ros.models.omp import residuals
from rose_ros.models.protocol import ClipModel
from rose_ros.records import Arrays, Clip, Floats, Scope

BATCH = 4  # clips at a time: more would fall out of the cache
SURE = 10  # the shortlist is followed until this many best clips are settled,
LEAST, MOST = 30, 500  # for at least and at most this many clips beyond those asked for
MOST_AT = 10_000  # clips; from there MOST grows with the root of their number, as more of them nearly tie
DEVIATIONS = 3.5  # standard deviations by which a clip may be better than its estimate
MOST_NEWEST = 600  # clips that `newest` tries beyond those


@dataclass(frozen=True)
class Ranked:
    clip: Clip
    number: int
    error: float


@dataclass
class _Asked:
    """What is known for one query, since a search ranks with it again and again, each time for more clips."""

    query: Query
    errors: dict[int, float] = field(default_factory=dict)  # by revision
    estimates: tuple[NDArray[np.int64], Floats] = field(default=(np.zeros(0, np.int64), np.zeros(0, np.float32)))


class Ranker:
    """Keep one for as long as the memory is searched. Safe to share between threads."""

    def __init__(self, memory: Memory, model: ClipModel) -> None:
        self.memory = memory
        self.model = model
        self._shortlist = Shortlist(memory, model)
        self._upkeep = threading.Thread()
        self._closed = False
        self._last = threading.local()

    def rank(self, query: Query, scope: Scope, count: int, rough: bool = False) -> list[Ranked]:
        """The `count` clips with the least error, best first. With `rough`, clips that are nearly as good will do."""
        asked, clips = self._recall(query), self.memory.catalogue(scope)
        estimates = self._estimate(asked, clips[0], count)
        unknown = (found for _, found in self._score(asked, clips, np.flatnonzero(np.isnan(estimates))))
        most = count + LEAST if rough else None
        likely = (found for _, found in islice(self._follow(asked, clips, estimates, count), most))
        return heapq.nsmallest(count, chain(unknown, likely), key=lambda found: (found.error, found.clip.id))

    def newest(self, query: Query, scope: Scope, count: int, below: float) -> list[Ranked]:
        """The newest `count` clips whose error is under `below`, newest first."""
        asked, clips = self._recall(query), self.memory.catalogue(scope)
        revisions, numbers, _, ends = clips
        estimates = self._estimate(asked, revisions, count)
        best = dict(self._follow(asked, clips, estimates, count))
        error_bound = _error_bound([found.error - estimates[place] for place, found in best.items()])
        order = np.lexsort((numbers, ends))[::-1]
        worth = order[estimates[order] + error_bound < below][: count + MOST_NEWEST]
        tried = np.isnan(estimates)
        tried[[*worth, *(place for place, found in best.items() if found.error < below)]] = True
        scored = (found for _, found in self._score(asked, clips, order[tried[order]]))
        return list(islice((found for found in scored if found.error < below), count))

    def score(self, query: Query, numbers: Sequence[int]) -> list[Ranked]:
        ranked: list[Ranked] = []
        for start in range(0, len(numbers), BATCH):
            stored = self.memory.arrays(numbers[start : start + BATCH])
            errors = self._errors(query, [arrays for _, arrays in stored.values()]).tolist()
            ranked += map(Ranked, (clip for clip, _ in stored.values()), stored, errors)
        return ranked

    def maintain(self) -> None:
        """Brings the index up to date now. A small memory, or one whose model has no atoms, has none."""
        self._shortlist.maintain(stop=lambda: self._closed or not threading.main_thread().is_alive())

    def keep_up(self) -> None:
        """As `maintain`, in the background. Each search of a large memory does this, and so may a timer."""
        if not self._upkeep.is_alive():
            thread = threading.Thread(target=self.maintain, name="rose-index")
            thread.start()
            self._upkeep = thread

    def close(self) -> None:
        self._closed = True
        if self._upkeep.is_alive():
            self._upkeep.join()

    def _recall(self, query: Query) -> _Asked:
        asked: _Asked | None = getattr(self._last, "asked", None)
        if asked is None or asked.query is not query:
            asked = self._last.asked = _Asked(query)
        return asked

    def _estimate(self, asked: _Asked, revisions: NDArray[np.int64], count: int) -> Floats:
        """(n,) -> (n,); NaN for the clips to be scored in any case."""
        if len(revisions) <= max(MIN_CLIPS, count + LEAST):
            return np.full(len(revisions), np.nan, np.float32)
        earlier, values = asked.estimates
        estimates = np.full(len(revisions), np.nan, np.float32)
        _, here, there = np.intersect1d(revisions, earlier, assume_unique=True, return_indices=True)
        estimates[here] = values[there]
        if np.isnan(estimates).sum() >= 2 * TAIL:  # a whole tail may have no estimate, and another may have come since
            estimates = self._shortlist.estimate(asked.query, revisions)
            asked.estimates = revisions, estimates
            if np.isnan(estimates).sum() >= TAIL:
                self.keep_up()
        return estimates

    def _follow(
        self, asked: _Asked, clips: NDArray[np.int64], estimates: Floats, count: int
    ) -> Iterator[tuple[int, Ranked]]:
        """Scores clips in the order of their estimates, until the next could not be among the best."""
        known = np.flatnonzero(~np.isnan(estimates))
        most = count + round(MOST * max(1, len(known) / MOST_AT) ** 0.5)
        if len(known) > most:
            known = known[np.argpartition(estimates[known], most)[:most]]
        errors: list[float] = []
        misses: list[float] = []
        for place, found in self._score(asked, clips, known[np.argsort(estimates[known], kind="stable")]):
            yield place, found
            insort(errors, found.error)
            misses.append(found.error - estimates[place])
            enough = len(errors) >= count + LEAST and len(errors) % BATCH == 0
            if enough and estimates[place] + _error_bound(misses) > errors[min(count, SURE) - 1]:
                return

    def _score(self, asked: _Asked, clips: NDArray[np.int64], places: NDArray[np.intp]) -> Iterator[tuple[int, Ranked]]:
        """Each of the places in a catalogue with its clip's exact error, but for clips that are gone or damaged."""
        for start in range(0, len(places), BATCH):
            batch = places[start : start + BATCH]
            revisions, numbers = clips[:2, batch].tolist()
            stored = self.memory.arrays(numbers)
            there = [one for one in zip(batch.tolist(), revisions, numbers, strict=True) if one[2] in stored]
            if new := {revision: stored[number][1] for _, revision, number in there if revision not in asked.errors}:
                asked.errors.update(zip(new, self._errors(asked.query, list(new.values())).tolist(), strict=True))
            for place, revision, number in there:
                yield place, Ranked(stored[number][0], number, asked.errors[revision])

    def _errors(self, query: Query, clips: list[Arrays]) -> Floats:
        """A clip with colour in only some keyframes gets the lesser of its errors with colour and without."""
        colourless = query.colourless
        shares = np.full(len(clips), float(colourless is not None))  # of each clip's keyframes, those without
        if colourless and colourless.only:
            shares[:] = [colourless.only.in_clip(self.model, arrays).mean() for arrays in clips]
        errors = np.full(len(clips), np.inf, np.float32)
        if coloured := list(compress(clips, shares < 1)):
            errors[shares < 1] = self.model.errors(coloured, query.parts) @ query.weights
        if colourless and (others := list(compress(clips, shares > 0))):
            cosines = colourless.rescaled(residuals(self.model.errors(others, colourless.parts)))
            errors[shares > 0] = np.minimum(errors[shares > 0], residuals(cosines) @ query.weights)
        return errors


def _error_bound(misses: list[float]) -> float:
    """From errors less their estimates -> about the least that this can be for another clip."""
    return float(np.mean(misses) - DEVIATIONS * np.std(misses)) if misses else -math.inf
