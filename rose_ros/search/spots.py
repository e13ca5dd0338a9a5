"""Where in a clip the object could be, going by the atoms alone."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from rose_ros import pixels
from rose_ros.features.protocol import Query
from rose_ros.recording.atom_map import AtomMap
from rose_ros.records import Area, Floats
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


class SpotFinder:
    def __init__(self, atom_map: AtomMap, query: Query) -> None:
        atom_map, self._likeness = _responses(atom_map, query)
        self._map, self._weights = atom_map, query.weights
        self.keyframes = int(atom_map.keyframes.max()) + 1
        # A light part is often a stray piece of the photo's background, so it draws less attention.
        self._heat: Floats = (self._likeness - LIGHT * (1 - np.sqrt(query.weights / query.weights.max()))).max(axis=1)
        # No spot scores more than its window does as a whole.
        self._bounds = TOGETHER * atom_map.most(self._likeness) @ query.weights
        self._bounds += (1 - TOGETHER) * atom_map.most(self._heat)
        self._usual: dict[int, tuple[float, Floats]] = {}  # each keyframe's median heat and mean atom

    def best(self, keyframes: Collection[int], least: Least | None = None) -> list[Spot]:
        """Distinct spots in these keyframes, best first. But for one, none is tried that cannot score `least`."""
        windows = np.flatnonzero(np.isin(self._map.keyframes, list(keyframes)))
        windows = windows[np.argsort(-self._bounds[windows], kind="stable")]
        if least:
            zoomed = np.isin(self._map.keyframes[windows], self._map.keyframes[self.keyframes :])
            worthwhile = self._bounds[windows] >= np.where(zoomed, least(True), least(False))
            windows = windows[worthwhile] if worthwhile.any() else windows[:1]
        whole = windows < self.keyframes
        found = map(self._within, [*windows[whole][: TRIED[0]], *windows[~whole][: TRIED[1]]])
        spots: list[Spot] = []
        for spot in sorted(found, key=lambda spot: -spot.score):
            if not any(one.keyframe == spot.keyframe and pixels.iou(one.area, spot.area) > SAME for one in spots):
                spots.append(spot)
        return spots

    def _within(self, window: int) -> Spot:
        """The place where most of the parts are found together, and the warm patch around it."""
        layout, keyframe = self._map.layout(window), int(self._map.keyframes[window])
        together = cv2.dilate(self._likeness[layout], NEIGHBOURHOOD).reshape(*layout.shape, -1) @ self._weights
        heat = self._heat[layout]
        smooth = cv2.GaussianBlur(heat, (0, 0), 0.8)
        scores = TOGETHER * together + (1 - TOGETHER) * smooth
        y, x = divmod(int(scores.argmax()), layout.shape[1])

        if keyframe not in self._usual:
            whole = self._map.layout(keyframe).ravel()
            self._usual[keyframe] = float(np.median(self._heat[whole])), self._map.atoms[np.unique(whole)].sum(axis=0)
        peak, (usual, frame) = heat[max(0, y - 1) : y + 2, max(0, x - 1) : x + 2].max(), self._usual[keyframe]
        warmth = (heat + smooth) / 2
        warmth -= min(usual + WARM * (peak - usual), warmth[y, x])
        _, patches = cv2.connectedComponents((warmth >= 0).astype(np.uint8))
        area = pixels.area_in(pixels.extent((patches == patches[y, x]) * (warmth + 0.12), 0.03), self._map.area(window))
        near = layout[max(0, y - 2) : y + 3, max(0, x - 2) : x + 3].ravel()
        atoms = self._weights @ self._map.atoms[near[self._likeness[near].argmax(axis=0)]]
        score, zoomed = float(scores[y, x]), keyframe in self._map.keyframes[self.keyframes :]
        return Spot(keyframe, area, score, score - usual, zoomed, unit(np.stack([atoms, frame])))


def _responses(atom_map: AtomMap, query: Query) -> tuple[AtomMap, Floats]:
    """The map, and (k, p) how its atoms respond to the parts. Keyframes without colour get atoms of their own."""
    likeness, colourless = query.respond(atom_map.atoms), query.colourless
    if not colourless:
        return atom_map, likeness
    applies = colourless.only.in_map(atom_map) if colourless.only else np.ones(len(atom_map.keyframes), bool)
    if not applies.any():
        return atom_map, likeness
    regions = atom_map.regions + len(likeness) * np.repeat(applies[atom_map.keyframes], atom_map.grids[:, 0])
    doubled = replace(atom_map, atoms=np.tile(atom_map.atoms, (2, 1)), regions=regions)
    return doubled, np.vstack([likeness, colourless.rescaled(atom_map.atoms @ colourless.parts.T)])
