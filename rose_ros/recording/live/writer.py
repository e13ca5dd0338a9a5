"""One camera as the worker sees it: described keyframes in, clips in the memory out."""

import logging
import socket
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import replace

from rose_ros.errors import RoseError
from rose_ros.memory import Memory
from rose_ros.recording.keyframes import WINDOW, Cut, Shot
from rose_ros.recording.pipeline import Described, Draft, Hurried, Pipeline
from rose_ros.recording.revisits import Revisits
from rose_ros.records import SECOND, Clip, Detection, Viewpoint

PUT_EVERY_S = 1.5  # for an open clip, so that "just now" can be searched
# Or this many times the cost of the last put, where that is longer: learning must leave time for describing.
REST, REST_WHEN_BUSY = 4, 20
RELOCATE = 6  # the newest keyframes get their poses again at each put, since TF can come seconds after a frame

log = logging.getLogger(__name__)


class Writer:
    def __init__(
        self,
        camera: str,
        robot: str,
        memory: Memory,
        pipeline: Pipeline,
        revisits: Revisits | None,
        announce: Callable[[Clip], None],
    ):
        self.keyframes = 0
        self.clips = 0
        self.lost = 0  # clips that could not be saved to their end
        self.last_clip: Clip | None = None
        self.trouble = ""  # why the last write failed
        self.wants_fresh_start = False  # read and cleared by the receiving thread
        self._camera = camera
        self._robot = robot or socket.gethostname()
        self._memory = memory
        self._pipeline, self._revisits = pipeline, revisits
        self._announce = announce
        self._origin: int | None = None
        self._put_at = self._put_cost = 0.0
        self.abandon()

    def abandon(self, interrupted: bool = False) -> None:
        """Lets go of the clip. What was already stored of it stays."""
        self._id = uuid.uuid4().hex[:16]  # stamps repeat when a bag loops or a clock is set
        self._start = 0
        self._shown = 0.0  # when the camera showed its start, by `time.monotonic`
        self._draft = self._pipeline.begin(self._revisits)
        self._recent: deque[tuple[int, Callable[[], Viewpoint]]] = deque(maxlen=RELOCATE)  # index, locate
        self._stored = 0  # keyframes of it that are in the memory
        self._interrupted = interrupted  # by a forget, so that the next clip starts only at its first keyframe
        self._closed: Clip | None = None  # the clip, once it has ended; a Hold speaks of it

    def fail(self) -> None:
        self.lost += not self._closed and bool(self._recent)
        self.abandon(interrupted=True)

    def draft_for(self, shot: Shot) -> Draft | None:
        """The clip that this keyframe is to be added to. None if it has been forgotten while it waited."""
        if self._closed:
            self.abandon()
        self.keyframes += 1
        if self._origin is None:
            self._origin = shot.start
        if self._recent and not self._admits(shot):
            self.abandon(interrupted=True)  # what came before is forgotten, but this may start another clip
        if not self._recent and not self._begin(shot):
            return None
        self._note_hole(shot.missed, shot.stamp)
        self._recent.append((len(self._draft.builder.keyframes), shot.locate))
        return self._draft

    def holds(self, stamp: int) -> bool:
        """Whether the keyframe at `stamp` is its last."""
        return [keyframe.stamp for keyframe in self._draft.builder.keyframes[-1:]] == [stamp]

    def put_if_due(self, busy: bool) -> None:
        rest = self._put_cost * (REST_WHEN_BUSY if busy else REST)
        due = time.monotonic() >= self._put_at + max(PUT_EVERY_S, rest)
        if due and len(self._draft.builder.keyframes) > self._stored:
            self._put(self._so_far())

    def put_detections(self, detections: Iterable[Detection]) -> bool:
        """Stores them with the last keyframe, so that a search agrees with the watch. False if that is forgotten."""
        if keyframes := self._draft.builder.keyframes:
            keyframes[-1] = replace(keyframes[-1], detections=(*keyframes[-1].detections, *detections))
            self._put(self._so_far())
        return bool(self._draft.builder.keyframes)

    def cut(self, cut: Cut, hurried: Hurried) -> Described | None:
        """Returns the last keyframe if the camera is parked, and more of that keyframe was described."""
        if self._closed or not self._draft.builder.keyframes:
            self.abandon()
            return None
        self._note_hole(cut.missed, cut.end + 1)
        studied = self._pipeline.study(self._draft, cut.end, hurried) if cut.missed is None else None
        if self._put(clip := self._clip(cut.end)):
            self.clips += 1
            self.last_clip = self._closed = clip
            self._announce(clip)
            return studied
        self.lost += not self._interrupted
        self.abandon()
        return None

    def hold(self, until: int, hurried: Hurried) -> Described | None:
        """Returns as `cut` does."""
        try:
            held, keyframes = self._closed and replace(self._closed, held_until=until), self._draft.builder.keyframes
            if held and self._memory.admits(self._shown, held, keyframes) and self._memory.hold(held.id, until):
                self._closed = held
                self._note("")
                if studied := self._pipeline.study(self._draft, until, hurried):
                    self._put(held)
                return studied
            self.wants_fresh_start = True  # evicted, forgotten or never saved, yet the view is there to be remembered
        except RoseError as error:
            self._note(str(error))
        return None

    def _begin(self, shot: Shot) -> bool:
        """Starts the clip as early as is not forgotten. False if even this keyframe is."""
        for start in [shot.stamp] if self._interrupted else [shot.start, shot.stamp]:
            self._start, self._shown = start, shot.shown - (shot.stamp - start) / SECOND
            if self._admits(shot):
                self._interrupted = False
                return True
        self.abandon(interrupted=True)
        return False

    def _admits(self, shot: Shot) -> bool:
        """Whether the clip may go on up to this keyframe."""
        return self._memory.admits(self._shown, self._clip(shot.stamp), self._draft.builder.keyframes)

    def _note_hole(self, missed: int | None, end: int) -> None:
        """A dropped keyframe stood for the time from just before it until the next."""
        builder = self._draft.builder
        if missed is not None:
            start = max(missed - WINDOW, builder.keyframes[-1].stamp if builder.keyframes else self._start - 1)
            builder.holes += [(start, end)] if start < end else []

    def _clip(self, end: int) -> Clip:
        return Clip(self._id, self._camera, self._start, end, end, self._camera, self._robot, self._origin or 0)

    def _so_far(self) -> Clip:
        return self._closed or replace(self._clip(self._draft.builder.keyframes[-1].stamp), open=True)

    def _put(self, clip: Clip) -> bool:
        began, builder = time.thread_time(), self._draft.builder
        for index, locate in self._recent if not self._closed else ():
            if (viewpoint := locate()).pose:
                keyframe = builder.keyframes[index]  # whose pixels stay as they were turned
                viewpoint = replace(viewpoint, turns=keyframe.viewpoint.turns)
                builder.keyframes[index] = replace(keyframe, viewpoint=viewpoint)
        try:
            self._memory.adopt(self._pipeline.identity)
            stored = self._memory.put(builder.build(clip), replace=self._stored > 0, shown=self._shown)
        except RoseError as error:
            self._note(str(error))
            return False
        finally:
            self._put_at, self._put_cost = time.monotonic(), time.thread_time() - began
        self._note("")
        if not stored:  # it was forgotten, and no more of it may reach the disk
            self.abandon(interrupted=True)
            return False
        self._stored = len(builder.keyframes)
        if builder.holes and not (clip.open or self._closed):
            seconds = sum(end - start for start, end in builder.holes) / SECOND
            log.warning("%s of %s has %.1f s of holes, where keyframes were dropped", clip.id, self._camera, seconds)
        return True

    def _note(self, trouble: str) -> None:
        if trouble and not self.trouble:
            log.error("cannot record %s: %s", self._camera, trouble)
        elif self.trouble and not trouble:
            log.info("recording %s again", self._camera)
        self.trouble = trouble
