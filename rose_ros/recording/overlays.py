"""Finding a clock or counter that is burned into a still view, so that its ticking does not count as a change."""

from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from rose_ros.records import SECOND, Image

STROKE, STROKE_PIXELS = 48, 3  # grey levels by which so many pixels of a cell change when a digit does
MOST_CHANGED = 0.04  # of the cells; beyond that the view itself moves
TALLEST = 0.14  # of the frame, for a line of text
RIM = 0.25  # of the frame's height, at its top and its bottom
TICKS_AT_RIM, TICKS_ELSEWHERE = 2, 4  # from which a place is a clock
LAPSE = 5 * SECOND // 2  # without a tick, after which it is none
BEFORE, AFTER = 8, 2  # heights of the line: how far its text is followed
AROUND = np.ones((3, 3), np.uint8)

Cells = NDArray[np.bool_]


@dataclass
class _Ticker:
    """In cells. Only its height follows the ticks, so that a thing which moves along leaves it."""

    left: int
    top: int
    right: int
    bottom: int
    last: int
    inked: Cells  # those that had strokes in them before its first tick
    ticks: int = 1

    @property
    def line(self) -> tuple[slice, slice]:
        """With the text on either side, whose digits change more seldom."""
        height, written = self.bottom - self.top, np.asarray(self.inked[self.top : self.bottom].any(axis=0))
        before = _run(written[: self.left][::-1][: BEFORE * height], height)
        after = _run(written[self.right :][: AFTER * height], height)
        return slice(max(0, self.top - 1), self.bottom + 1), slice(
            max(0, self.left - before - 1), self.right + after + 1
        )


class Overlays:
    """What is put down in view changes once. A clock changes again and again, within one line, while all else stays."""

    def __init__(self, grid: tuple[int, int]) -> None:
        self._grid = grid
        self._before: Image | None = None
        self._tickers: list[_Ticker] = []

    def look(self, stamp: int, image: Image) -> Cells:
        """(rows, columns) of the grid: the cells that a clock covers."""
        grey, (columns, rows) = np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), np.uint8), self._grid
        before, self._before = self._before, grey
        self._tickers = [one for one in self._tickers if stamp - one.last <= LAPSE]
        if before is not None and before.shape == grey.shape:
            changed = self._cells(cv2.absdiff(grey, before))
            if 0 < changed.mean() <= MOST_CHANGED:
                self._note(stamp, changed, self._cells(cv2.morphologyEx(before, cv2.MORPH_GRADIENT, AROUND)))
        covered = np.zeros((rows, columns), bool)
        for one in self._tickers:
            at_rim = min(one.bottom, rows - one.top) <= RIM * rows
            covered[one.line] |= one.ticks >= (TICKS_AT_RIM if at_rim else TICKS_ELSEWHERE)
        return covered

    def _cells(self, differences: NDArray[Any]) -> Cells:
        """Those with a stroke's worth of large differences."""
        shares = cv2.resize((differences > STROKE).astype(np.float32), self._grid, interpolation=cv2.INTER_AREA)
        return np.asarray(shares >= min(STROKE_PIXELS * shares.size / differences.size, 1 / 8))

    def _note(self, stamp: int, changed: Cells, inked: Cells) -> None:
        joined = cv2.morphologyEx(changed.astype(np.uint8), cv2.MORPH_CLOSE, np.ones((3, 5), np.uint8))
        _, labels = cv2.connectedComponents(joined)
        for label in np.unique(labels[changed]):
            ys, xs = np.nonzero(changed & (labels == label))
            new = _Ticker(int(xs.min()), int(ys.min()), int(xs.max()) + 1, int(ys.max()) + 1, stamp, inked)
            known = next((one for one in self._tickers if _touch(one, new)), new)
            top, bottom = min(known.top, new.top), max(known.bottom, new.bottom)
            if bottom - top > TALLEST * len(changed):
                continue
            self._tickers += [new] if known is new else []
            known.top, known.bottom, known.ticks, known.last = top, bottom, known.ticks + (known.last < stamp), stamp


def _run(written: Cells, space: int) -> int:
    """How far text goes on, across gaps of up to `space`."""
    end = 0
    for place in np.flatnonzero(written).tolist():
        end = place + 1 if place - end <= space else end
    return end


def _touch(one: _Ticker, other: _Ticker) -> bool:
    return one.left <= other.right and other.left <= one.right and one.top <= other.bottom and other.top <= one.bottom
