"""What a keyframe holds of its own: things that newer pictures of its view lack, and newer atoms reconstruct badly.

Neither measure would do alone. Pixels differ with every reflection, and a keyframe's worst atom is about as far from
the next lap's as a small object's is.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from rose_ros.pixels import overlap
from rose_ros.recording.atom_map import AtomMap
from rose_ros.recording.changes import MOST_UNKNOWN, Change, Comparison
from rose_ros.records import WHOLE, Floats, Image, Keyframe, Pose
from rose_ros.vectors import unit

WITNESSES, PICTURES = 16, 10  # newer keyframes that one is compared with: by their atoms, and at most by their pixels
SAME_VIEW = 0.8  # cosine of two whole frames' mean atoms
SAME_PLACE = 1.5  # m between two cameras whose poses compare

# A novelty is one less an atom's cosine with its nearest newer one. Under REPEAT it is noise; from OWN, a thing.
REPEAT, OWN = 0.1, 0.17
CLEAR_CHANGE = 0.0015  # of the frame: a smaller change counts for less
NOISE = 0.1  # by which a keyframe's worst atom overstates its novelty

Witnesses = list[tuple[int, int]]  # each a clip's place among the newer ones, and a keyframe of it


@dataclass(frozen=True)
class Outline:
    """As much of a clip as tells which of its keyframes show a view."""

    views: Floats  # (keyframes, d): the mean of each whole frame's atoms, at unit length
    poses: list[Pose | None]

    @classmethod
    def of(cls, atom_map: AtomMap, keyframes: Sequence[Keyframe]) -> "Outline":
        means = [atom_map.atoms[np.unique(atom_map.layout(n))].sum(axis=0) for n in range(len(keyframes))]
        return cls(unit(np.stack(means)), [keyframe.viewpoint.pose for keyframe in keyframes])


def witnesses(own: Outline, newer: Sequence[Outline]) -> list[Witnesses]:
    """For each keyframe, those most like it, the best first. Poses tell two alike corridors apart."""
    places = [(clip, n) for clip, outline in enumerate(newer) for n in range(len(outline.poses))]
    likeness = np.hstack([own.views[:, :0], *(own.views @ outline.views.T for outline in newer)])
    found = []
    for pose, row in zip(own.poses, likeness, strict=True):
        alike = (places[n] for n in np.argsort(-row)[: np.count_nonzero(row >= SAME_VIEW)])
        near = ((clip, n) for clip, n in alike if not _apart(pose, newer[clip].poses[n]))
        found.append(list(islice(near, WITNESSES)))
    return found


class Errors:
    """(keyframes, k) `values`: each atom's novelty against each keyframe's witnesses. They are read clip by clip."""

    def __init__(self, atom_map: AtomMap, each: Sequence[Witnesses]) -> None:
        self._map, self._atoms = atom_map, [atom_map.atoms_in(n) for n in range(len(each))]
        self.values = np.ones((len(each), len(atom_map.atoms)), np.float32)
        self.wanted: dict[int, list[tuple[int, int]]] = defaultdict(list)  # by clip: own keyframes, with its
        for own, found in enumerate(each):
            for clip, keyframe in found:
                self.wanted[clip].append((own, keyframe))

    def add(self, clip: int, newer: AtomMap) -> None:
        for own, keyframe in self.wanted[clip]:
            atoms = self._atoms[own]
            cosines = (self._map.atoms[atoms] @ newer.atoms[newer.atoms_in(keyframe)].T).max(axis=1)
            self.values[own, atoms] = np.minimum(self.values[own, atoms], 1 - cosines)

    def novelty(self, keyframe: int, picture: Image | None, newer: Iterable[Image]) -> list[float]:
        """Of each of its windows, the whole frame first; 0 for a repeat.

        Where the pictures cannot be compared it goes by the worst atom, and is never 0.
        """
        areas = list(map(self._map.area, self._map.indexes(keyframe)))
        novel = {WHOLE: max(REPEAT, float(self.values[keyframe, self._atoms[keyframe]].max()) - NOISE)}
        for comparison in _compared(picture, islice(newer, PICTURES)) if picture is not None else ():
            changed = {one.area: value for one in comparison.changes if (value := self._weigh(keyframe, one)) >= REPEAT}
            if not (novel := changed if comparison.unknown <= MOST_UNKNOWN else changed | {WHOLE: novel.get(WHOLE, 0)}):
                break
        found = [max((value for place, value in novel.items() if overlap(place, area)), default=0.0) for area in areas]
        found[1:2] = found[:1] * (len(found) > 1)  # the odds of a keyframe without windows would be others
        return found

    def _weigh(self, keyframe: int, change: Change) -> float:
        worst = self.values[keyframe, self._map.atoms_at(keyframe, change.area)].max()
        return float(worst) * math.sqrt(min(1, change.share / CLEAR_CHANGE))


def _compared(picture: Image, newer: Iterable[Image]) -> Iterator[Comparison]:
    comparison = Comparison(picture)
    return (comparison for other in newer if comparison.add(other))


def _apart(one: Pose | None, other: Pose | None) -> bool:
    if not (one and other and (one.frame, one.run) == (other.frame, other.run)):
        return False
    return math.dist(one.position, other.position) > SAME_PLACE
