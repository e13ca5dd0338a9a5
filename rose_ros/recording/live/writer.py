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
from rose_ros.recording.pipeline import Described, Pipeline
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
        """Lets go of the open clip. What was already stored of it stays."""
        self._id = uuid.uuid4().hex[:16]  # stamps repeat when a bag loops or a clock is set
        self._start = 0
        self._described: list[Described] = []
        self._recent: deque[tuple[int, Callable[[], Viewpoint]]] = deque(maxlen=RELOCATE)  # index, locate
        self._stored = 0  # keyframes of the open clip that are in the memory
        self._forgotten = False
        self._held = ""  # the clip that a Hold speaks of

    def add(self, shot: Shot, described: Described) -> None:
        self.keyframes += 1
        if self._origin is None:
            self._origin = shot.start
        if not self._forgotten:
            self._start = shot.start
            self._recent.append((len(self._described), shot.locate))
            self._described.append(replace(described, image=None))

    def put_if_due(self, busy: bool) -> None:
        rest = max(PUT_EVERY_S, self._put_cost * (REST_WHEN_BUSY if busy else REST))
        if len(self._described) > self._stored and time.monotonic() >= self._put_at + rest:
            self._put(self._described[-1].keyframe.stamp, is_open=True)

    def cut(self, end: int) -> None:
        clip = self._put(end, is_open=False) if self._described else None
        self.lost += bool(self._described and not clip)
        self.abandon()
        if clip:
            self.clips += 1
            self.last_clip, self._held = clip, clip.id
            self._announce(clip)

    def hold(self, until: int) -> None:
        try:
            if self._held and self._memory.hold(self._held, until):
                self._note("")
            else:  # evicted, forgotten or never saved, yet the view is still there to be remembered
                self.wants_fresh_start = True
        except RoseError as error:
            self._note(str(error))

    def _put(self, end: int, is_open: bool) -> Clip | None:
        began = time.thread_time()
        self._relocate()
        clip = Clip(
            self._id, self._camera, self._start, end, end, self._camera, self._robot, self._origin or 0, is_open
        )
        try:
            self._memory.adopt(self._pipeline.identity)
            stored = self._memory.put(self._pipeline.learn(clip, self._described), replace=self._stored > 0)
        except RoseError as error:
            self._note(str(error))
            return None
        finally:
            self._put_at, self._put_cost = time.monotonic(), time.thread_time() - began
        self._note("")
        if not stored:  # it was forgotten while open, and no more of it may reach the disk
            self._described, self._forgotten, self.wants_fresh_start = [], True, is_open
            return None
        self._stored = len(self._described)
        return clip

    def _relocate(self) -> None:
        for index, locate in self._recent:
            if (viewpoint := locate()).pose:
                one = self._described[index]
                self._described[index] = replace(one, keyframe=replace(one.keyframe, viewpoint=viewpoint))

    def _note(self, trouble: str) -> None:
        if trouble and not self.trouble:
            log.error("cannot record %s: %s", self._camera, trouble)
        elif self.trouble and not trouble:
            log.info("recording %s again", self._camera)
        self.trouble = trouble
