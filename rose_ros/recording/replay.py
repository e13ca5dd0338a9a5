"""One source's clips, cut and learnt as the recorder would. Nothing here touches a memory."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from rose_ros.errors import RoseError
from rose_ros.memory.scope import text
from rose_ros.recording.keyframes import Cut, Cutter, Event, Shot
from rose_ros.recording.pipeline import Pipeline
from rose_ros.records import SECOND, Clip, Frame, Recording
from rose_ros.settings import Settings
from rose_ros.sources.footage import Remark, Source
from rose_ros.sources.reading import read

MAX_STAMP = 2**32 * SECOND  # the most that a ROS header holds
BATCH = 8  # keyframes in one call of the network


@dataclass(frozen=True)
class Advance:
    """Another `frames` frames and `share` of the source have been read."""

    frames: int
    share: float


# A Clip alone is one that the memory has. The same source always gives the same steps, so a retry can skip ahead.
Step = Recording | Clip | Remark | Advance


def learn(
    source: Source, pipeline: Pipeline, settings: Settings, topics: Sequence[str], known: Callable[[str], bool]
) -> Iterator[Step]:
    """One source's clips. Those that are `known` never reach the network."""
    for step in cut(source, settings, topics):
        if not isinstance(step, tuple):
            yield step
        elif known(step[0].id):
            yield step[0]
        else:
            clip, shots = step
            batches = (pipeline.describe(shots[at : at + BATCH]) for at in range(0, len(shots), BATCH))
            yield pipeline.learn(clip, [described for batch in batches for described in batch])


def cut(
    source: Source, settings: Settings, topics: Sequence[str]
) -> Iterator[tuple[Clip, list[Shot]] | Remark | Advance]:
    """One source's clips with their keyframes, before any network."""
    cameras: dict[str, _Camera] = {}
    name = text(str(source.path))
    origin, frames, told = None, 0, 0.0
    for item in read(source, settings, topics):
        if isinstance(item, Remark):
            yield item
            continue
        origin = item.frame.stamp if origin is None else origin
        if item.camera not in cameras:
            blank = Clip("", name, 0, 0, 0, item.camera, settings.robot, origin)
            cameras[item.camera] = _Camera(blank, settings.clip_seconds)
        yield from cameras[item.camera].push(item.frame)
        frames += 1
        if item.done >= told + 0.02:
            yield Advance(frames, item.done - told)
            frames, told = 0, item.done
    for topic, camera in cameras.items():
        yield from camera.finish()
        label = f"{topic}: " if topic else ""
        if camera.errors:
            lost = source.kind == "images" or not camera.clips  # a stream can spare a frame
            yield Remark(f"{label}{camera.errors} unreadable frames were dropped; the first: {camera.error}", lost)
        elif not camera.clips:
            yield Remark(f"{label}its frames show nothing")
    yield Advance(frames, 1 - told)


class _Camera:
    """Gathers one camera's events into whole clips. A clip waits for the next one, as it may yet be held."""

    def __init__(self, blank: Clip, clip_seconds: float) -> None:
        self._cutter = Cutter(clip_seconds)
        self._clip = blank
        self._shots: list[Shot] = []
        self._closed = False
        self.clips, self.errors, self.error = 0, 0, ""

    def push(self, frame: Frame) -> Iterator[tuple[Clip, list[Shot]]]:
        try:
            if abs(frame.stamp) > MAX_STAMP:
                raise RoseError(f"the stamp {frame.stamp / SECOND:g} s is not a time")
            events = self._cutter.push(frame)
        except RoseError as error:
            self.errors, self.error = self.errors + 1, self.error or str(error)
        else:
            yield from self._gather(events)

    def finish(self) -> Iterator[tuple[Clip, list[Shot]]]:
        yield from self._gather(self._cutter.flush())
        if self._closed:
            yield self._release()

    def _gather(self, events: Iterable[Event]) -> Iterator[tuple[Clip, list[Shot]]]:
        for event in events:
            if isinstance(event, Shot):
                if self._closed:
                    yield self._release()
                self._shots.append(event)
            elif isinstance(event, Cut):
                self._clip = replace(self._clip, start=self._shots[0].start, end=event.end, held_until=event.end)
                self._closed = True
            else:
                self._clip = replace(self._clip, held_until=max(event.until, self._clip.held_until))

    def _release(self) -> tuple[Clip, list[Shot]]:
        """The ID comes from the content alone, so a repeated, renamed or resumed file gives the same one."""
        clip, shots = self._clip, self._shots
        digest = hashlib.sha256(f"{clip.camera} {clip.start} {clip.end} {[s.stamp for s in shots]}".encode())
        for shot in shots:
            digest.update(shot.image.tobytes())
        self._shots, self._closed, self.clips = [], False, self.clips + 1
        return replace(clip, id=digest.hexdigest()[:16]), shots
