"""One camera as the worker sees it: described keyframes in, clips in the memory out."""

import logging
import socket
import time
import uuid
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from rose_ros.errors import RoseError
from rose_ros.memory import Memory
from rose_ros.recording.keyframes import Shot
from rose_ros.recording.pipeline import Described, Draft, Hurried, Pipeline
from rose_ros.records import Clip, Viewpoint

PUT_EVERY_S = 1.5  # for an open clip, so that "just now" can be searched
# Or this many times the cost of the last put, where that is longer: learning must leave time for describing.
REST, REST_WHEN_BUSY = 4, 20
RELOCATE = 6  # the newest keyframes get their poses again at each put, since TF can come seconds after a frame

log = logging.getLogger(__name__)


class Writer:
    def __init__(self, camera: str, robot: str, memory: Memory, pipeline: Pipeline, announce: Callable[[Clip], None]):
        self.keyframes = 0
        self.clips = 0
        self.lost = 0  # clips that could not be saved when they closed
        self.last_clip: Clip | None = None
        self.trouble = ""  # why the last write failed
        self.wants_fresh_start = False  # read and cleared by the receiving thread
        self._camera = camera
        self._robot = robot or socket.gethostname()
        self._memory = memory
        self._pipeline = pipeline
        self._announce = announce
        self._origin: int | None = None
        self._put_at = self._put_cost = 0.0
        self.abandon()

    def abandon(self) -> None:
        """Lets go of the clip. What was already stored of it stays."""
        self._id = uuid.uuid4().hex[:16]  # stamps repeat when a bag loops or a clock is set
        self._start = 0
        self._draft = self._pipeline.begin()
        self._recent: deque[tuple[int, Callable[[], Viewpoint]]] = deque(maxlen=RELOCATE)  # index, locate
        self._stored = 0  # keyframes of it that are in the memory
        self._forgotten = False
        self._closed: Clip | None = None  # the clip, once it has ended; a Hold speaks of it

    def draft_for(self, shot: Shot) -> Draft:
        """The clip that this keyframe is to be added to."""
        if self._closed:
            self.abandon()
        self.keyframes += 1
        if self._origin is None:
            self._origin = shot.start
        if self._forgotten:
            return self._pipeline.begin()
        self._start = shot.start
        self._recent.append((len(self._draft.builder.keyframes), shot.locate))
        return self._draft

    def put_if_due(self, busy: bool) -> None:
        keyframes, rest = self._draft.builder.keyframes, self._put_cost * (REST_WHEN_BUSY if busy else REST)
        if len(keyframes) > self._stored and time.monotonic() >= self._put_at + max(PUT_EVERY_S, rest):
            self._put(replace(self._clip(keyframes[-1].stamp), open=True))

    def cut(self, end: int, hurried: Hurried) -> Described | None:
        """Returns the last keyframe if the camera is parked, and more of that keyframe was described."""
        if self._closed or not self._draft.builder.keyframes:
            self.abandon()
            return None
        studied, clip = self._pipeline.study(self._draft, end, hurried), self._clip(end)
        if self._put(clip):
            self.clips += 1
            self.last_clip = self._closed = clip
            self._announce(clip)
        else:
            self.lost += not self._forgotten
            self.abandon()
        return studied

    def hold(self, until: int, hurried: Hurried) -> Described | None:
        """Returns as `cut` does."""
        try:
            if self._closed and self._memory.hold(self._closed.id, until):
                self._note("")
                if studied := self._pipeline.study(self._draft, until, hurried):
                    self._put(replace(self._closed, held_until=until))
                return studied
            self.wants_fresh_start = True  # evicted, forgotten or never saved, yet the view is there to be remembered
        except RoseError as error:
            self._note(str(error))
        return None

    def _clip(self, end: int) -> Clip:
        return Clip(self._id, self._camera, self._start, end, end, self._camera, self._robot, self._origin or 0)

    def _put(self, clip: Clip) -> bool:
        began, builder = time.thread_time(), self._draft.builder
        for index, locate in self._recent if not self._closed else ():
            if (viewpoint := locate()).pose:
                builder.keyframes[index] = replace(builder.keyframes[index], viewpoint=viewpoint)
        try:
            self._memory.adopt(self._pipeline.identity)
            stored = self._memory.put(builder.build(clip), replace=self._stored > 0)
        except RoseError as error:
            self._note(str(error))
            return False
        finally:
            self._put_at, self._put_cost = time.monotonic(), time.thread_time() - began
        self._note("")
        if stored:
            self._stored = len(builder.keyframes)
        else:  # it was forgotten while open, and no more of it may reach the disk
            self._draft, self._forgotten, self.wants_fresh_start = self._pipeline.begin(), True, clip.open
        return stored

    def _note(self, trouble: str) -> None:
        if trouble and not self.trouble:
            log.error("cannot record %s: %s", self._camera, trouble)
        elif self.trouble and not trouble:
            log.info("recording %s again", self._camera)
        self.trouble = trouble
