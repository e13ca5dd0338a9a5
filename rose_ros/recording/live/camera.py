"""One camera as the receiving thread sees it."""

import logging
import time

from rose_ros.errors import RoseError
from rose_ros.recording.keyframes import Cutter, Event
from rose_ros.records import Frame

SILENCE_S = 3.0  # without a frame, after which the open clip is closed
MAX_COMPLAINTS = 5  # different ones for each camera, in the log

log = logging.getLogger(__name__)


class Camera:
    def __init__(self, name: str, clip_seconds: float) -> None:
        self.name = name
        self.frames = 0
        self.unreadable = 0
        self.problem = ""  # why the last frame that was looked at could not be read
        self.heard = time.monotonic()
        self._cutter = Cutter(clip_seconds)
        self._complaints: set[str] = set()

    @property
    def silent_s(self) -> float:
        return time.monotonic() - self.heard

    @property
    def stamp(self) -> int | None:
        """Of the latest frame. None once it is paused or silent."""
        return self._cutter.latest

    def still_until(self, stamp: int) -> int | None:
        return self._cutter.still_until(stamp)

    def count(self) -> None:
        self.frames += 1
        self.heard = time.monotonic()

    def push(self, frame: Frame) -> list[Event]:
        try:
            events = self._cutter.push(frame)
        except RoseError as error:
            self.unreadable += 1
            self.problem = f"cannot read {self.name}: {error}"
            if self.problem not in self._complaints and len(self._complaints) < MAX_COMPLAINTS:
                self._complaints.add(self.problem)
                log.error(self.problem)
            return []
        if events:
            self.problem = ""
        return events

    def flush(self) -> list[Event]:
        return self._cutter.flush()
