"""Where in a clip the object could be, going by the atoms alone."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import cv2
import numpy as np

from rose_ros import pixels
from rose_ros.features.protocol import Query
from rose_ros.recording.atom_map import AtomMap
from rose_ros.records import Area, Floats, Labels
from rose_ros.vectors import unit

NEIGHBOURHOOD = np.ones((5, 5), np.uint8)  # cells
TOGETHER = 0.7  # a score's share for finding all the parts close together; the rest is for the likeness at its centre
LIGHT = 1.2  # the handicap of a part with no weight, in the units of a score
WARM = 0.75  # of the way from the usual in a keyframe to the peak: where a spot ends
TRIED = 2, 6  # whole frames and zoomed windows, in one call
SAME = 0.35  # intersection over union from which two areas in a keyframe are one spot


REPEAT = 0.93, 0.9  # cosines of two spots' atoms, and of their whole frames', from which they are near-duplicates

Least = Callable[[bool], float]  # a score, for a keyframe without or with zoomed windows


@dataclass(frozen=True)
class Spot:
    keyframe: int
    area: Area
    score: float  # the mean response of the query's parts to the atoms there
    contrast: float  # by how much that exceeds the usual in its keyframe
    zoomed: bool = True  # its keyframe has zoomed windows
    # (2, d) unit rows: the mean of its atoms, and of its whole frame's
    signature: Floats = field(compare=False, default_factory=lambda: np.zeros((2, 1), np.float32))

    def repeats(self, other: "Spot") -> bool:
        return bool(
            self.signature[0] @ other.signature[0] >= REPEAT[0] and self.signature[1] @ other.signature[1] >= REPEAT[1]
        )


class _Peak(NamedTuple):
    """The cell of a window where most of the parts are found together."""

    score: float
    window: int
    y: int
    x: int
    layout: Labels
    smooth: Floats  # the window's heat, blurred


class SpotFinder:
    def __init__(self, atom_map: AtomMap, query: Query) -> None:
        atom_map, self._likeness = _responses(atom_map, query)
        self._map, self._weights = atom_map, query.weights
        self.keyframes = int(atom_map.keyframes.max()) + 1
        self._zoomed = np.bincount(atom_map.keyframes) > 1  # of each keyframe
        # A light part is often a stray piece of the photo's background, so it draws less attention.
        self._heat: Floats = (self._likeness - LIGHT * (1 - np.sqrt(query.weights / query.weights.max()))).max(axis=1)
        # No spot scores more than its window does as a whole.
        most = atom_map.most(np.c_[self._likeness, self._heat])
        self._bounds = TOGETHER * most[:, :-1] @ query.weights + (1 - TOGETHER) * most[:, -1]
        self._usual: dict[int, tuple[float, Floats]] = {}  # each keyframe's median heat and mean atom

    def best(self, keyframes: Collection[int], least: Least | None = None) -> list[Spot]:
        """Distinct spots in these keyframes, best first. But for the first, all score at least `least`."""
        windows = np.flatnonzero(np.isin(self._map.keyframes, list(keyframes)))
        windows = windows[np.argsort(-self._bounds[windows], kind="stable")]
        bars = np.where(self._zoomed, least(True), least(False)) if least else np.full(self.keyframes, -np.inf)
        bars = bars[self._map.keyframes]
        worthwhile = self._bounds[windows] >= bars[windows]
        windows = windows[worthwhile] if worthwhile.any() else windows[:1]
        whole = windows < self.keyframes
        tried = map(self._peak, [*windows[whole][: TRIED[0]], *windows[~whole][: TRIED[1]]])
        peaks = sorted(tried, key=lambda peak: -peak.score)
        spots: list[Spot] = []
        for spot in map(self._spot, peaks[:1] + [peak for peak in peaks[1:] if peak.score >= bars[peak.window]]):
            if not any(one.keyframe == spot.keyframe and pixels.iou(one.area, spot.area) > SAME for one in spots):
                spots.append(spot)
        return spots

    def _peak(self, window: int) -> _Peak:
        layout = self._map.layout(window)
        together = cv2.dilate(self._likeness[layout], NEIGHBOURHOOD).reshape(*layout.shape, -1) @ self._weights
        smooth = np.asarray(cv2.GaussianBlur(self._heat[layout], (0, 0), 0.8), np.float32)
        scores = TOGETHER * together + (1 - TOGETHER) * smooth
        y, x = divmod(int(scores.argmax()), layout.shape[1])
        return _Peak(float(scores[y, x]), window, y, x, layout, smooth)

    def _spot(self, found: _Peak) -> Spot:
        """The warm patch around it."""
        score, window, y, x, layout, smooth = found
        heat, keyframe = self._heat[layout], int(self._map.keyframes[window])
        if keyframe not in self._usual:
            whole = self._map.layout(keyframe).ravel()
            self._usual[keyframe] = float(np.median(self._heat[whole])), self._atoms(np.unique(whole)).sum(axis=0)
        peak, (usual, frame) = heat[max(0, y - 1) : y + 2, max(0, x - 1) : x + 2].max(), self._usual[keyframe]
        warmth = (heat + smooth) / 2
        warmth -= min(usual + WARM * (peak - usual), warmth[y, x])
        _, patches = cv2.connectedComponents((warmth >= 0).astype(np.uint8))
        area = pixels.area_in(pixels.extent((patches == patches[y, x]) * (warmth + 0.12), 0.03), self._map.area(window))
        near = layout[max(0, y - 2) : y + 3, max(0, x - 2) : x + 3].ravel()
        atoms = self._weights @ self._atoms(near[self._likeness[near].argmax(axis=0)])
        return Spot(keyframe, area, score, score - usual, bool(self._zoomed[keyframe]), unit(np.stack([atoms, frame])))

    def _atoms(self, rows: Labels) -> Floats:
        return self._map.atoms[rows % len(self._map.atoms)]


def _responses(atom_map: AtomMap, query: Query) -> tuple[AtomMap, Floats]:
    """The map, and (k, p) how its atoms respond to the parts. Keyframes without colour point to k more rows."""
    likeness, colourless = query.respond(atom_map.atoms), query.colourless
    if not colourless:
        return atom_map, likeness
    applies = colourless.only.in_map(atom_map) if colourless.only else np.ones(len(atom_map.keyframes), bool)
    if not applies.any():
        return atom_map, likeness
    regions = atom_map.regions + len(likeness) * np.repeat(applies[atom_map.keyframes], atom_map.grids[:, 0])
    without = colourless.rescaled(atom_map.atoms @ colourless.parts.T)
    return replace(atom_map, regions=regions), np.vstack([likeness, without])
