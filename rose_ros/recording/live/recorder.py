"""Any number of cameras, one worker thread, one memory."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from rose_ros.errors import RoseError
from rose_ros.geometry.upright import with_turns
from rose_ros.memory import DiskError, Memory
from rose_ros.recording.keyframes import Cut, Event, Hold
from rose_ros.recording.live.backlog import Backlog
from rose_ros.recording.live.camera import SILENCE_S, Camera
from rose_ros.recording.live.writer import Writer
from rose_ros.recording.pipeline import Described, Pipeline
from rose_ros.records import SECOND, Clip, Frame
from rose_ros.search.watch import Alert, Watcher
from rose_ros.settings import Settings

QUEUE = 6  # keyframes waiting for each camera
MAX_LATENCY_S = 5.0  # from a camera to here; an older stamp is on another clock
TRACK_AGE = 3 * SECOND  # an object is streamed for so long after its last keyframe, until the next is described
TIDY_EVERY_S = 10.0
FAULT_SHOWN_S = 60.0
# `ros2 launch` sends SIGTERM 5 s after SIGINT.
DESCRIBE_AT_CLOSE_S = 2.0
CLOSE_S = 4.5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Stream:
    """One camera's way from frames to clips."""

    camera: Camera
    backlog: Backlog
    writer: Writer


class LiveRecorder:
    """Call its methods from one thread; none waits for the network. `on_clip` and `on_alert` come from the worker."""

    def __init__(
        self,
        settings: Settings,
        memory: Memory,
        pipeline: Pipeline,
        on_clip: Callable[[Clip], None],
        on_alert: Callable[[Alert], None],
        name: str = "recorder",
    ) -> None:
        # Now, before a search node can teach with other features. A full disk puts it off until the first clip.
        with suppress(DiskError):
            memory.adopt(pipeline.identity)
        memory.budget.rolling = True
        self.paused = memory.paused(name)
        self.faults = 0
        self._revisits = pipeline.record_into(memory)
        self.streams = {
            camera: Stream(
                Camera(camera, settings.clip_seconds),
                Backlog(QUEUE),
                Writer(camera, settings.robot, memory, pipeline, self._revisits, on_clip),
            )
            for camera in settings.cameras
        }
        self._name = name
        self._turns = {camera: settings.turns(camera) for camera in settings.cameras}
        self._memory = memory
        self._pipeline = pipeline
        self._watcher = Watcher(memory, pipeline, settings, self._guard)
        self._in_view: dict[str, Described] = {}  # each camera's last keyframe
        self._on_alert = on_alert
        self._fault = (-math.inf, "")
        self._disk_trouble = ""
        self._tidied = -math.inf
        self._closing_at = math.inf
        self._changed = threading.Condition()  # guards the backlogs
        self._worker = threading.Thread(target=self._work, name="rose-worker", daemon=True)
        self._worker.start()

    @property
    def trouble(self) -> str:
        """Why recording does not work, or empty."""
        when, fault = self._fault
        writes = (stream.writer.trouble for stream in self.streams.values())
        return (
            fault if time.monotonic() - when < FAULT_SHOWN_S else self._disk_trouble or next(filter(None, writes), "")
        )

    def tracks(self) -> list[Alert]:
        """The streamed objects that are in view, without pictures."""
        found = []
        for alert in self._watcher.tracks.values():
            alert, now = self._until_now(alert) or alert, self.streams[alert.camera].camera.stamp
            if now is not None and 0 <= now - alert.sighting.last_seen <= TRACK_AGE:
                found.append(replace(alert, sighting=replace(alert.sighting, picture=b"")))
        return found

    def push(self, camera: str, frame: Frame) -> None:
        stream = self.streams[camera]
        stream.camera.count()
        if self.paused:
            return
        if stream.writer.wants_fresh_start:
            stream.writer.wants_fresh_start = False
            self._queue(stream, stream.camera.flush())
        age = (time.time_ns() - frame.stamp) / SECOND
        shown = min(frame.shown or math.inf, time.monotonic() - (age if 0 < age < MAX_LATENCY_S else 0))
        frame = with_turns(replace(frame, shown=shown), self._turns[camera])
        self._queue(stream, stream.camera.push(frame))

    def close_silent_clips(self) -> None:
        """Call this at least once a second."""
        for stream in self.streams.values():
            if stream.camera.silent_s > SILENCE_S:
                self._queue(stream, stream.camera.flush())

    def split(self) -> None:
        for stream in self.streams.values():
            self._queue(stream, stream.camera.flush())

    def set_paused(self, paused: bool) -> None:
        """Takes effect even if it cannot be noted in the memory for the next start, which is a RoseError."""
        self.paused = paused
        if paused:
            self.split()
        try:
            self._memory.set_paused(self._name, paused)
        except RoseError as error:
            raise RoseError(f"{'paused' if paused else 'resumed'}, but only until a restart: {error}") from error

    def close(self) -> bool:
        """Saves the open clips. False if the worker was not done in time."""
        self.split()
        with self._changed:
            self._closing_at = time.monotonic()
            self._changed.notify()
        self._worker.join(CLOSE_S)
        return not self._worker.is_alive()

    def _queue(self, stream: Stream, events: Iterable[Event]) -> None:
        for event in events:
            with self._changed:
                stream.backlog.add(event)
                self._changed.notify()

    def _work(self) -> None:
        while (events := self._next_round()) is not None:
            with self._guard("the worker"):
                try:
                    self._record(events)
                except Exception:
                    for stream in self.streams.values():
                        stream.writer.fail()
                    raise
                self._tidy()

    def _next_round(self) -> list[tuple[Writer, str, Event]] | None:
        """At most one keyframe of each camera, so that none starves. None when all is done."""
        backlogs = [stream.backlog for stream in self.streams.values()]
        with self._changed:
            self._changed.wait_for(lambda: any(backlogs) or self._closing_at < math.inf, timeout=0.2)
            if self._closing_at < math.inf and not any(backlogs):
                return None
            if time.monotonic() > self._closing_at + DESCRIBE_AT_CLOSE_S:
                for backlog in backlogs:
                    backlog.drop_keyframes()
            return [(s.writer, name, event) for name, s in self.streams.items() for event in s.backlog.take()]

    def _record(self, events: list[tuple[Writer, str, Event]]) -> None:
        shots = []
        with self._guard("the watches"):
            if self._watcher.refresh():  # a parked camera brings no new keyframe
                for camera, described in list(self._in_view.items()):
                    self._watch(camera, described if self._still_until(camera, described.keyframe.stamp) else None)
        for writer, camera, event in events:
            if isinstance(event, Cut):
                self._watch(camera, writer.cut(event, self._hurried))
            elif isinstance(event, Hold):
                self._watch(camera, writer.hold(event.until, self._hurried))
            elif draft := writer.draft_for(event):
                shots.append((camera, (draft, event)))
        if shots:
            batch = self._pipeline.add([shot for _, shot in shots], self._hurried)
            for (camera, _), described in zip(shots, batch, strict=True):
                self._watch(camera, described)
        if self._closing_at == math.inf:
            busy = any(stream.backlog for stream in self.streams.values())
            for stream in self.streams.values():
                stream.writer.put_if_due(busy)

    def _hurried(self) -> bool:
        """Zooming is paid from spare time, so it stops once a keyframe waits for each camera that is live."""
        with self._changed:
            waiting = sum(stream.backlog.keyframes for stream in self.streams.values())
        live = sum(stream.camera.silent_s < SILENCE_S for stream in self.streams.values())
        return waiting >= max(1, live) or self._closing_at < math.inf

    def _watch(self, camera: str, described: Described | None) -> None:
        with self._guard("the watches"):
            self._in_view |= {camera: described} if described else {}
            alerts = self._watcher.check(camera, described) if described else []
            if alerts and self.streams[camera].writer.put_detections(alert.detection for alert in alerts):
                for alert in alerts:
                    self._on_alert(self._until_now(alert) or alert)

    def _still_until(self, camera: str, stamp: int) -> int | None:
        """Until when the camera has shown the keyframe at `stamp`. None if that is over, or it is forgotten."""
        stream = self.streams[camera]
        return stream.camera.still_until(stamp) if stream.writer.holds(stamp) else None

    def _until_now(self, alert: Alert) -> Alert | None:
        until = self._still_until(alert.camera, alert.sighting.stamp)
        return replace(alert, sighting=replace(alert.sighting, last_seen=until)) if until else None

    @contextmanager
    def _guard(self, part: str) -> Iterator[None]:
        """An unattended recorder must neither stop nor hide a failure."""
        try:
            yield
        except Exception as error:
            fault = f"{part} failed: {error!r}"
            if fault != self.trouble:
                log.exception("%s failed, and recording goes on", part)
            self.faults += 1
            self._fault = time.monotonic(), fault

    def _tidy(self) -> None:
        if time.monotonic() - self._tidied < (1.0 if self._disk_trouble else TIDY_EVERY_S):
            return
        self._tidied = time.monotonic()
        try:
            self._memory.tidy()
            self._memory.budget.prepare()
            if self._revisits:  # so that an idle recorder keeps nothing of what has been forgotten
                self._revisits.refresh()
            self._disk_trouble = ""
        except RoseError as error:
            if not self._disk_trouble:
                log.error("%s", error)
            self._disk_trouble = str(error)
