"""Where to zoom in: on likely small objects that the last keyframes have not already shown up close."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice, takewhile

import cv2
import numpy as np

from rose_ros import pixels
from rose_ros.features.protocol import WINDOW_CELLS, FrontEnd, Regions
from rose_ros.recording.changes import Change
from rose_ros.records import Area, Floats, Image

ZOOMS = (2, 4, 8)  # against the whole frame's grid
LEAST_PIXELS = 4.9  # of the source, across a cell of a window; with fewer there is nothing more to see
FINE = 4  # cells of the interest map across a cell of the whole frame

# Windows are paid from a token bucket, so that familiar and plain views save for new and cluttered ones.
REFILL, CAPACITY, MOST = (14, 60, 36)  # windows at a `detail` of 1: earned a keyframe, put by, spent on one keyframe
LEAST_INTEREST, THRIFT = (
    0.2,
    1.0,
)  # what a window must offer when the bucket is full, and how much more when it is empty
PARKED_WINDOWS = 96  # at a `detail` of 1
RECENT = 3  # keyframes whose windows are remembered
FAMILIAR = 0.7  # the share of its interest that a place loses by having been zoomed on
CHANGES = 6  # at a `detail` of 1: windows of one keyframe that go to what has changed since an earlier visit
FILLED = 0.8  # of such a window's side, at most
SAME_WINDOW = 0.5  # intersection over union
UNSEEN_APPEAL = 0.3  # of the frame's edge that no earlier visit showed; about that of an ordinary region


class Chooser:
    """Picks the windows of one clip's keyframes, in order."""

    def __init__(self, front_end: FrontEnd, detail: float) -> None:
        self._front_end, self._detail = front_end, detail
        self._balance = (MOST - REFILL) * detail
        self._recent: deque[tuple[Floats, Floats]] = deque(maxlen=RECENT)  # regions, and the share of each in windows

    def choose(self, image: Image, whole: Regions, changed: Sequence[Change] = ()) -> list[Area]:
        """The best first, beginning with what has `changed` since a visit. Tell `note` which were described."""
        return self._choose(image, (self._appeal(whole) * self._novelty(whole))[whole.layout], changed)

    def supplement(self, image: Image, whole: Regions, changed: Sequence[Change], unseen: Floats) -> list[Area]:
        """As `choose`, for a view whose regions were carried over: only where it has changed, or is `unseen`."""
        return self._choose(image, UNSEEN_APPEAL * pixels.resize_mask(unseen, *pixels.size_of(whole.layout)), changed)

    def _choose(self, image: Image, appeal: Floats, changed: Sequence[Change]) -> list[Area]:
        if not self._detail:
            return []
        capacity = CAPACITY * self._detail
        self._balance = balance = min(capacity, self._balance + REFILL * self._detail)
        most = int(min(balance, MOST * self._detail))
        chosen = _around(changed, image, appeal.shape)[: min(most, math.ceil(CHANGES * self._detail))]
        for interest, area in islice(best_windows(image, appeal, list(chosen)), most - len(chosen)):
            if interest < LEAST_INTEREST * (1 + THRIFT * (1 - (balance - len(chosen)) / capacity)):
                break
            chosen.append(area)
        return chosen

    def note(self, whole: Regions, windows: Sequence[Area]) -> None:
        """Reused windows count too, or a new view after known ones would get more windows than do it any good."""
        self._balance = max(0, self._balance - len(windows))
        covered = np.zeros(np.multiply(whole.layout.shape, FINE), np.float32)
        for area in windows:
            pixels.cut(covered, pixels.frame_box(area, pixels.size_of(covered)))[:] = 1
        self._recent.append((whole.rows, whole.means(covered)))

    def complete(self, image: Image, whole: Regions, done: Sequence[Area]) -> list[Area]:
        """For a parked camera: all that is of any interest beyond the windows that are `done`."""
        offers = best_windows(image, self._appeal(whole)[whole.layout], done)
        worthwhile = (area for _, area in takewhile(lambda offer: offer[0] >= LEAST_INTEREST / 3, offers))
        return list(islice(worthwhile, max(0, round(PARKED_WINDOWS * self._detail) - len(done))))

    def _appeal(self, whole: Regions) -> Floats:
        return self._front_end.objectness(whole) ** 0.5

    def _novelty(self, whole: Regions) -> Floats:
        """(n,) for each region: 1, or less as far as one that looks the same was zoomed on."""
        known = np.zeros(len(whole.rows), np.float32)
        for rows, shares in self._recent:
            likeness = whole.rows @ rows.T
            same = ((likeness.max(axis=1) - 0.8) / 0.1).clip(0, 1)
            known = np.maximum(known, same * shares[likeness.argmax(axis=1)])
        return 1 - FAMILIAR * known


def _around(changed: Sequence[Change], image: Image, grid: tuple[int, ...]) -> list[Area]:
    """For each change, the closest window that holds it, and the next closer one, which shows its details."""
    zooms = _zooms(image, grid)[1]
    chosen: list[Area] = []
    for area in (change.area for change in changed):
        size, middle = np.subtract(area[2:], area[:2]), np.add(area[:2], area[2:]) / 2
        holding = sum((size * grid[::-1]).max() * zoom < FILLED * WINDOW_CELLS for zoom in zooms[1:])
        for zoom in zooms[holding : holding + 2]:
            window = pixels.centred(middle.tolist(), [WINDOW_CELLS / zoom / count for count in grid[::-1]])
            chosen += [window] if all(pixels.iou(window, other) < SAME_WINDOW for other in chosen) else []
    return chosen


def _zooms(image: Image, grid: tuple[int, ...]) -> tuple[float, Sequence[int]]:
    """The source's pixels across a cell of the whole frame, and the zooms that show more."""
    cell = math.sqrt(image.shape[0] * image.shape[1] / math.prod(grid))
    return cell, [zoom for zoom in ZOOMS if cell / zoom >= LEAST_PIXELS] or ZOOMS[:1]


def best_windows(image: Image, appeal: Floats, done: Sequence[Area] = ()) -> Iterator[tuple[float, Area]]:
    """Windows with their interest, each the best on what those before it left. It never ends.

    `appeal` has a value for each cell of the whole frame.
    """
    (rows, columns), (cell, zooms) = appeal.shape, _zooms(image, appeal.shape)
    size = columns * FINE, rows * FINE
    weight = pixels.resize_mask(appeal, *size)
    sides = [WINDOW_CELLS * FINE / zoom for zoom in zooms]
    maps = [weight * _interest(image, columns * zoom, rows * zoom, size) * _worth(cell, zoom) for zoom in zooms]

    def use_up(level: int, x: float, y: float) -> None:
        across, down = (abs(np.arange(n, dtype=np.float32) + 0.5 - at) for n, at in zip(size, (x, y), strict=True))
        inside = ((0.52 - np.maximum(across, down[:, None]) / sides[level]) / 0.2).clip(0, 1)  # not at the very edge
        for other, interest in enumerate(maps):
            interest *= 1 - inside * (1 if other == level else 0.5)

    for left, top, right, bottom in done:
        level = int(np.abs(np.subtract(sides, (right - left) * size[0])).argmin())
        use_up(level, (left + right) / 2 * size[0], (top + bottom) / 2 * size[1])
    while True:
        offers = [
            cv2.minMaxLoc(cv2.GaussianBlur(interest, (0, 0), 0.28 * side, borderType=cv2.BORDER_CONSTANT))[1::2]
            for interest, side in zip(maps, sides, strict=True)
        ]
        level = max(range(len(maps)), key=lambda level: offers[level][0])
        (interest, peak), half = offers[level], sides[level] / 2
        x, y = (min(max(at + 0.5, half), n - half) for at, n in zip(peak, size, strict=True))
        use_up(level, x, y)
        yield interest, ((x - half) / size[0], (y - half) / size[1], (x + half) / size[0], (y + half) / size[1])


def _worth(cell: float, zoom: int) -> float:
    """What a zoom is worth, given the source pixels across a cell of the whole frame. Only a fine source has more to
    show the closer one looks, and one of about 640 px has little."""
    return math.sqrt(min(1, cell / zoom / 10)) * math.pow(zoom / 2, 0.3 if cell > 30 else 0)


def _interest(image: Image, columns: int, rows: int, size: tuple[int, int]) -> Floats:
    """A map of `size`: how strong corners are at the scale of such a grid's cells. A straight edge counts nothing."""
    shades = cv2.sqrt(pixels.resize(image, 3 * columns, 3 * rows).astype(np.float32) + 8)  # the dark counts too
    opponents = cv2.transform(shades, np.array([[1 / 3, 1 / 3, 1 / 3], [1.5, -1.5, 0], [0.75, 0.75, -1.5]]))
    across, down = cv2.Sobel(opponents, -1, 1, 0), cv2.Sobel(opponents, -1, 0, 1)
    xx, xy, yy = (
        cv2.GaussianBlur(
            cv2.resize(one * other, (columns, rows), interpolation=cv2.INTER_AREA).sum(axis=2), (0, 0), 0.7
        )
        for one, other in ((across, across), (across, down), (down, down))
    )
    corners = np.sqrt(np.maximum((xx + yy) / 2 - np.hypot((xx - yy) / 2, xy), 0))  # the structure tensor's weaker axis
    corners -= 0.25 * cv2.GaussianBlur(corners, (0, 0), WINDOW_CELLS / 2)  # a thing that stands alone, before texture
    return pixels.resize_mask(corners.clip(0) ** 0.5, *size)
