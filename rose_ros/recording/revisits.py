"""Recognising a view that the memory has already, so that its features need not be computed again.

All of it is read from the memory, so it outlasts a restart and ends with a `forget`. Only keyframes that went through
the network whole are compared with, so small changes cannot add up unnoticed.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from rose_ros.memory import Memory
from rose_ros.models.dictionary import Dictionary
from rose_ros.pictures import Picture
from rose_ros.recording import thumbnails
from rose_ros.recording.atom_map import AtomMap
from rose_ros.recording.changes import Comparison
from rose_ros.recording.reuse import Earlier, Reuse
from rose_ros.records import Floats, Image, Keyframe

CLIPS = 500  # the newest, whose views are recognised: some four hours of one camera
ALIKE = 0.75  # correlation of thumbnails, from which the pictures are compared
TRIED, IN_VAIN = 4, 2  # pictures for one frame, at most; and that turn out to be of another view
COMPLETE = 0.08  # of a frame: with less unknown and no change, no more pictures are needed
DECODED = 12  # clips whose atoms are kept


@dataclass(frozen=True)
class _Views:
    """Keyframes that can be recognised."""

    rows: Floats  # (n, d): their thumbnails, centred and at unit length
    keys: np.ndarray  # (n, 5): the clip's number, the keyframe's index, and its `_kind`


class Revisits:
    """For one thread. `detail` is the least that a keyframe must have been described with."""

    def __init__(self, memory: Memory, detail: float) -> None:
        self._memory, self._detail = memory, detail
        self._catalogue = np.zeros((4, 0), np.int64)
        self._by_clip: dict[tuple[int, int], _Views] = {}  # by revision and number
        self._views = self._read(None)
        self._atom_map = lru_cache(DECODED)(self._decode)

    def find(self, keyframe: Keyframe, image: Image) -> Reuse | None:
        """What earlier keyframes say of this one, whose upright frame is `image`. None for a view that is new."""
        comparison, earlier, misses = None, [], 0
        for number, index in self._alike(keyframe, image):
            if not (stored := self._atom_map(number)) or not (picture := self._memory.picture(stored[0], index)):
                continue
            comparison = comparison or Comparison(image)
            if alignment := comparison.add(Picture(picture).whole):
                earlier.append(Earlier(stored[1].windows(index), alignment))
            misses += not alignment
            if misses == IN_VAIN or (not comparison.changes and comparison.unknown < COMPLETE):
                break
        return Reuse(comparison, earlier) if comparison and earlier else None

    def refresh(self) -> None:
        """Takes in new clips, and lets go of those that have changed or gone."""
        if (catalogue := self._memory.catalogue()) is self._catalogue:
            return
        newest = catalogue[:2, np.argsort(catalogue[1])[-CLIPS:]].T.tolist()
        known = {(revision, n): self._by_clip.get((revision, n)) or self._read(n) for revision, n in newest}
        if any(len(views.rows) for key, views in self._by_clip.items() if key not in known):
            self._atom_map.cache_clear()
        parts = [self._read(None), *known.values()]
        self._views = _Views(np.concatenate([one.rows for one in parts]), np.concatenate([one.keys for one in parts]))
        self._catalogue, self._by_clip = catalogue, known

    def _alike(self, keyframe: Keyframe, image: Image) -> list[list[int]]:
        """Clips' numbers and keyframes' indexes, the most alike first."""
        self.refresh()
        rows, keys = self._views.rows, self._views.keys
        likeness = thumbnails.match(image, rows)[0] * (keys[:, 2:] == _kind(keyframe)).all(axis=1)
        best = np.argsort(-likeness, kind="stable")[: min(TRIED, np.count_nonzero(likeness >= ALIKE))]
        return list(keys[best, :2].tolist())

    def _read(self, number: int | None) -> _Views:
        """An open clip has none: a camera that moves slowly is to go on zooming in on new parts of its view."""
        closed = number is not None and any(not clip.open for clip, _ in self._memory.arrays([number]).values())
        keyframes = enumerate(self._memory.keyframes_of(number) if closed else [])
        usable = [(n, one) for n, one in keyframes if one.thumbnail and one.detail >= self._detail]
        rows = thumbnails.unpack(b"".join(one.thumbnail for _, one in usable))
        return _Views(rows, np.array([(number, n, *_kind(one)) for n, one in usable], np.int64).reshape(-1, 5))

    def _decode(self, number: int) -> tuple[str, AtomMap] | None:
        stored = self._memory.arrays([number]).values()
        return next(((clip.id, AtomMap.of_clip(Dictionary(), arrays)) for clip, arrays in stored), None)


def _kind(keyframe: Keyframe) -> tuple[int, int, int]:
    return *keyframe.size, keyframe.viewpoint.turns
