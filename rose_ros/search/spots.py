"""Where in a clip the object would be, going by the atoms alone."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from rose_ros.features.protocol import Query
from rose_ros.pixels import extent
from rose_ros.recording.atom_map import AtomMap
from rose_ros.records import Area, Floats, Labels

NEIGHBOURHOOD = np.ones((5, 5), np.uint8)  # cells
TRIED = 3  # keyframes


@dataclass(frozen=True)
class Spot:
    keyframe: int
    area: Area
    score: float  # the mean cosine of the query's parts with the atoms there


class SpotFinder:
    def __init__(self, atom_map: AtomMap, query: Query) -> None:
        self._layouts, self._weights = atom_map.layouts, query.weights
        self.keyframes = len(atom_map.layouts)
        self._likeness: Floats = atom_map.atoms @ query.parts.T  # (k, p)
        # A light part is often a stray piece of the photo's background, so it draws less attention.
        self._heat: Floats = (self._likeness - 0.15 * (1 - np.sqrt(query.weights / query.weights.max()))).max(axis=1)

    def best(self, keyframes: Sequence[int]) -> Spot:
        likeliest = sorted(keyframes, key=lambda n: -self._coverage(self._layouts[n]))[:TRIED]
        return max(map(self.within, likeliest), key=lambda spot: spot.score)

    def within(self, keyframe: int) -> Spot:
        """The place where most of the parts are found together, and the warm patch around it."""
        layout = self._layouts[keyframe]
        together = cv2.dilate(self._likeness[layout], NEIGHBOURHOOD).reshape(*layout.shape, -1) @ self._weights
        heat = self._heat[layout]
        smooth = cv2.GaussianBlur(heat, (0, 0), 0.8)
        scores = 0.7 * together + 0.3 * smooth
        y, x = divmod(int(scores.argmax()), layout.shape[1])

        peak, usual = heat[max(0, y - 1) : y + 2, max(0, x - 1) : x + 2].max(), np.median(heat)
        warmth = (heat + smooth) / 2
        warmth -= min(usual + 0.6 * (peak - usual), warmth[y, x])
        _, patches = cv2.connectedComponents((warmth >= 0).astype(np.uint8))
        return Spot(keyframe, extent((patches == patches[y, x]) * (warmth + 0.03), 0.03), float(scores[y, x]))

    def _coverage(self, layout: Labels) -> float:
        return float(self._likeness[np.flatnonzero(np.bincount(layout.ravel()))].max(axis=0) @ self._weights)
