"""Keyframes and clip boundaries: which of a camera's frames are worth describing, and where clips end."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from rose_ros.pixels import scale_down, sharpness
from rose_ros.recording.overlays import Cells, Overlays
from rose_ros.records import SECOND, Floats, Frame, Image, Viewpoint

PREVIEW_SIDE, SOURCE_SIDE = 640, 3_840  # px, the long side; zooming has no use for more than the second
WINDOW = int(1.02 * SECOND)  # a changing view gives a keyframe at least this often; 2 % is for jitter
REST = int(0.45 * SECOND)  # nothing is decoded for this long after a keyframe, or after a look that saw no change
STEP = int(0.09 * SECOND)  # between looks while choosing the sharpest frame
SETTLE = int(0.3 * SECOND)  # the least time spent choosing
GAP = 3 * SECOND  # a longer silence ends the clip
PARKED = 5 * SECOND  # a view that stands this long ends the clip, and is then reported this often

THUMBNAIL = (80, 60)  # averaging down to this removes sensor noise, and keeps an object of 20 px in 640
NOISE = 12.0  # grey levels in the thumbnail


@dataclass(frozen=True)
class Shot:
    """A keyframe of the open clip, which began at `start`."""

    stamp: int
    image: Image  # the source's pixels
    preview: Image  # the same, scaled down to PREVIEW_SIDE
    size: tuple[int, int]  # width and height in the source
    locate: Callable[[], Viewpoint]
    start: int
    shown: float = 0.0  # as its frame's
    missed: int | None = None  # the stamp of the first of the keyframes just before it that were dropped under load


@dataclass(frozen=True)
class Cut:
    """The open clip ends."""

    end: int
    missed: int | None = None  # as a Shot's


@dataclass(frozen=True)
class Hold:
    """The camera still shows the last closed clip's final keyframe."""

    until: int


Event = Shot | Cut | Hold


@dataclass(frozen=True)
class _Candidate:
    shot: Shot
    thumbnail: Floats
    merit: float


class Cutter:
    """Turns one camera's frames into events. It goes by stamps alone, so a file cuts as the live stream did."""

    def __init__(self, clip_seconds: float) -> None:
        self._length = round(clip_seconds * SECOND)
        self._events: list[Event] = []  # kept here so that a frame that fails to decode loses none
        self._restart()

    def _restart(self) -> None:
        self._last: int | None = None  # the latest frame
        self._key: _Candidate | None = None  # the latest keyframe
        self._best: _Candidate | None = None  # the next one, so far
        self._start: int | None = None  # of the open clip
        self._due = 0  # when `_best` must be let out
        self._next_look: int | None = None
        self._lit = 0  # the latest look that showed anything
        self._still = 0  # the latest look that showed `_key` unchanged
        self._overlays = Overlays(THUMBNAIL)
        self._covered = 0  # clips and holds account for the time before this

    @property
    def latest(self) -> int | None:
        return self._last

    def still_until(self, stamp: int) -> int | None:
        """The latest look that showed the keyframe at `stamp` unchanged. None unless that is the latest keyframe."""
        key, still = self._key, self._still
        return still if key and key.shot.stamp == stamp else None

    def push(self, frame: Frame) -> list[Event]:
        stamp = frame.stamp
        if self._last is not None:
            if -STEP < stamp - self._last <= 0:  # a repeat, or frames that overtook each other
                return self._take()
            if frame.jumped or not 0 < stamp - self._last <= GAP:
                self._end()
        if self._best and stamp > self._due:
            self._let_out()
        if self._start is not None and (stamp - self._start >= self._length or self._parked()):
            self._cut()
            self._covered = stamp
        if self._next_look is None or stamp >= self._next_look:
            self._look(frame)
        self._last = stamp
        return self._take()

    def flush(self) -> list[Event]:
        """Closes the open clip. The next frame starts afresh, with a keyframe."""
        self._end()
        return self._take()

    def _look(self, frame: Frame) -> None:
        stamp, source = frame.stamp, frame.decode()
        preview, size = scale_down(source, PREVIEW_SIDE), (source.shape[1], source.shape[0])
        thumbnail = cv2.resize(preview, THUMBNAIL, interpolation=cv2.INTER_AREA).astype(np.float32)
        if np.ptp(thumbnail.reshape(-1, 3).T.copy(), axis=1).max() < NOISE:  # lens cap, lights off
            if stamp - self._lit > WINDOW:
                self._end()
            self._next_look = stamp + REST
            return
        self._lit, clocks = stamp, self._overlays.look(stamp, preview)
        if self._key and self._key.shot.size == size and not _differs(thumbnail, self._key.thumbnail, clocks):
            self._still, self._next_look = stamp, stamp + REST
            if stamp - self._covered >= PARKED:
                self._hold()
            return

        if self._start is None:
            self._hold()
            self._start = max(self._covered, stamp - min(WINDOW, self._length // 2)) if self._key else stamp
        # Later frames are favoured, as they make for fewer keyframes; a much sharper one still wins.
        age = min(stamp - self._key.shot.stamp, WINDOW) / WINDOW if self._key else 1.0
        shot = Shot(stamp, scale_down(source, SOURCE_SIDE), preview, size, frame.locate, self._start, frame.shown)
        candidate = _Candidate(shot, thumbnail, sharpness(preview) * age**2)
        if self._best is None:
            self._due = max(stamp + SETTLE, self._key.shot.stamp + WINDOW if self._key else stamp)
        if self._best is None or candidate.merit > self._best.merit:
            self._best = candidate
        self._next_look = stamp + STEP

    def _parked(self) -> bool:
        return self._key is not None and self._best is None and self._still - self._key.shot.stamp >= PARKED

    def _let_out(self) -> None:
        if self._best:
            self._events.append(self._best.shot)
            self._key, self._best = self._best, None
            self._still, self._next_look = self._key.shot.stamp, self._key.shot.stamp + REST

    def _cut(self) -> None:
        if self._start is not None and self._last is not None:
            self._let_out()
            self._events.append(Cut(self._last))
            self._start = None

    def _hold(self) -> None:
        if self._start is None and self._key and self._still > self._covered:
            self._events.append(Hold(self._still))
            self._covered = self._still

    def _end(self) -> None:
        self._hold()
        self._cut()
        self._restart()

    def _take(self) -> list[Event]:
        events, self._events = self._events, []
        return events


def _differs(new: Floats, old: Floats, ignored: Cells) -> bool:
    """Whether two thumbnails differ by more than noise, flicker and a pixel of shake."""
    # A gain for each row, since mains flicker shows as bands under a rolling shutter.
    gain = np.median((new + NOISE) / (old + NOISE), axis=1, keepdims=True).clip(0.7, 1.4)
    relit = (old + NOISE) * gain - NOISE
    change = np.abs(new - new.clip(np.minimum(old, relit), np.maximum(old, relit)))  # highlights follow only part way
    contrast = cv2.morphologyEx(old, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return int(np.count_nonzero((change > NOISE + 0.15 * contrast).any(axis=2) & ~ignored)) >= 2
