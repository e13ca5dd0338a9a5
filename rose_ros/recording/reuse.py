"""Carrying regions over from earlier keyframes of the same view, wherever the pixels have not changed."""

import math
from dataclasses import dataclass, replace

import cv2
import numpy as np

from rose_ros import pixels
from rose_ros.features.protocol import Flags, Regions
from rose_ros.recording.changes import MOST_UNKNOWN, Alignment, Comparison
from rose_ros.records import Area

# Past either of these, the frame goes through the network whole.
LARGEST_CHANGE = 0.004  # of the frame: a larger object does not fit a zoomed window
MOST_SCALE = 1.2  # by which the best earlier picture is closer or farther
UNCHANGED = 0.97  # of a cell's or a window's pixels, for its regions to hold


@dataclass(frozen=True)
class Earlier:
    windows: list[Regions]  # the whole frame first
    alignment: Alignment


@dataclass(frozen=True)
class Reuse:
    """Of the earlier keyframes that agree with a pixel, the first speaks for it."""

    comparison: Comparison
    earlier: list[Earlier]

    def windows(self) -> list[Regions]:
        """The whole frame and its zoomed windows. Empty if too much of it is new."""
        large = any(change.share > LARGEST_CHANGE for change in self.comparison.changes)
        if large or self.comparison.unknown > MOST_UNKNOWN or not 1 / MOST_SCALE < self._scale() < MOST_SCALE:
            return []
        found, taken = [self._whole()], np.zeros_like(self.earlier[0].alignment.same)
        for one in self.earlier:
            for window in one.windows[1:]:
                if area := self._moved(window.area, one.alignment, taken):
                    found.append(replace(window, area=area, reused=True))
            taken |= one.alignment.same
        return found if len(found[0].rows) < 256 else []

    def _scale(self) -> float:
        sources, step = self.earlier[0].alignment.sources, 16
        across, down = np.diff(sources[::step, ::step, 0], axis=1), np.diff(sources[::step, ::step, 1], axis=0)
        return math.sqrt(max(0, float(np.median(across) * np.median(down)) * sources[..., 0].size)) / step

    def _whole(self) -> Regions:
        """A cell that is not known takes the region of the nearest that is, never that of what has gone from it."""
        shape = self.earlier[0].windows[0].layout.shape
        layout, first = np.full(shape, -1), 0
        for one in self.earlier:
            whole, sources = one.windows[0], cv2.resize(one.alignment.sources, shape[::-1])
            x, y = (sources.clip(0, 0.999) * shape[::-1]).astype(int).transpose(2, 0, 1)
            holds = (layout < 0) & (pixels.resize_mask(one.alignment.same, *shape[::-1]) >= UNCHANGED)
            layout[holds], first = first + whole.layout[y, x][holds], first + len(whole.rows)
        holes = (layout < 0).astype(np.uint8)
        nearest = cv2.distanceTransformWithLabels(holes, cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL)[1]
        used, cells = np.unique(layout[layout >= 0][nearest.astype(np.intp) - 1], return_inverse=True)
        return Regions(
            np.concatenate([one.windows[0].rows for one in self.earlier])[used], cells.reshape(shape), reused=True
        )

    def _moved(self, area: Area, alignment: Alignment, taken: Flags) -> Area | None:
        """Where an earlier window is now. None if it has changed or left the frame, or its place is `taken`."""
        inside = cv2.inRange(alignment.sources, np.array(area[:2]), np.array(area[2:]))
        x, y, width, height = cv2.boundingRect(inside)
        box = x, y, width, height
        size, (across, down) = pixels.size_of(inside), np.subtract(area[2:], area[:2]).tolist()
        if not 0.7 < width * height / (across * down * inside.size) < 1.6 or pixels.cut(taken, box).mean() > 0.5:
            return None
        if pixels.cut(alignment.same, box).sum() < UNCHANGED * pixels.cut(alignment.shared, box).sum():
            return None
        return pixels.centred(((x + width / 2) / size[0], (y + height / 2) / size[1]), (across, down))
