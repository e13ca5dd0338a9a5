"""One source's clips, cut and learnt as the recorder would. Nothing here writes to a memory."""

import hashlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Generic, Protocol, TypeVar

from rose_ros.errors import RoseError
from rose_ros.geometry.upright import with_turns
from rose_ros.memory.scope import text
from rose_ros.recording.keyframes import Cut, Cutter, Event, Shot
from rose_ros.recording.pipeline import Pipeline
from rose_ros.recording.revisits import Revisits
from rose_ros.records import SECOND, Clip, Frame, Recording
from rose_ros.settings import Settings
from rose_ros.sources.footage import Account, Item, Remark, Skipped, Source, Taken
from rose_ros.sources.reading import read_with_accounts

MAX_STAMP = 2**32 * SECOND  # the most that a ROS header holds
MAX_WAITING = 256_000_000  # bytes of one camera's keyframes: 30 s of 1080p

Result = TypeVar("Result", covariant=True)


@dataclass(frozen=True)
class Advance:
    """Another `frames` frames and `share` of the source have been read."""

    frames: int
    share: float


# A Clip alone is one that the memory has. The same source always gives the same steps, so a retry can skip ahead.
Step = Recording | Clip | Remark | Account | Skipped | Advance


class Sink(Protocol[Result]):
    """Takes one clip's keyframes."""

    def add(self, shot: Shot) -> None: ...

    def finish(self, clip: Clip) -> Result: ...


class Learner:
    """Keyframes wait for their clip's ID as long as there is room, so that a `known` clip never reaches the network."""

    def __init__(self, pipeline: Pipeline, known: Callable[[str], bool], revisits: Revisits | None = None) -> None:
        self._pipeline, self._known = pipeline, known
        self._draft = pipeline.begin(revisits)
        self._waiting: deque[Shot] = deque()

    def add(self, shot: Shot) -> None:
        self._waiting.append(shot)
        self._describe(leaving=MAX_WAITING)

    def finish(self, clip: Clip) -> Recording | Clip:
        if self._known(clip.id):
            return clip
        self._describe(leaving=0)
        self._pipeline.study(self._draft, clip.held_until)
        return self._draft.builder.build(clip)

    def _describe(self, leaving: int) -> None:
        while sum(shot.image.nbytes for shot in self._waiting) > leaving:
            self._pipeline.add([(self._draft, self._waiting.popleft())])


def learn(
    source: Source,
    pipeline: Pipeline,
    settings: Settings,
    topics: Sequence[str],
    known: Callable[[str], bool],
    revisits: Revisits | None = None,
) -> Iterator[Step]:
    learner = partial(Learner, pipeline, known, revisits)
    return cut(source, read_with_accounts(source, settings, topics), settings, learner)


def cut(
    source: Source, items: Iterable[Item], settings: Settings, sink: Callable[[], Sink[Result]]
) -> Iterator[Result | Remark | Account | Skipped | Advance]:
    """What a new `sink` makes of each clip in a source's frames."""
    cameras: dict[str, _Camera[Result]] = {}
    name = text(str(source.path))
    origin, frames, told = None, 0, 0.0
    for item in items:
        if not isinstance(item, Taken):
            yield item
            continue
        origin = item.frame.stamp if origin is None else origin
        if item.camera not in cameras:
            blank = Clip("", name, 0, 0, 0, item.camera, settings.robot, origin)
            cameras[item.camera] = _Camera(blank, settings, sink)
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


class _Camera(Generic[Result]):
    """Gathers one camera's events into whole clips. A clip waits for the next one, as it may yet be held."""

    def __init__(self, blank: Clip, settings: Settings, sink: Callable[[], Sink[Result]]) -> None:
        self._cutter = Cutter(settings.clip_seconds)
        self._turns = settings.turns(blank.camera)
        self._clip = blank
        self._new_sink, self._sink = sink, sink()
        self._previews: list[tuple[int, bytes]] = []  # each keyframe's stamp and pixels, for the ID
        self._closed = False
        self.clips, self.errors, self.error = 0, 0, ""

    def push(self, frame: Frame) -> Iterator[Result]:
        try:
            if abs(frame.stamp) > MAX_STAMP:
                raise RoseError(f"the stamp {frame.stamp / SECOND:g} s is not a time")
            events = self._cutter.push(with_turns(frame, self._turns))
        except RoseError as error:
            self.errors, self.error = self.errors + 1, self.error or str(error)
        else:
            yield from self._gather(events)

    def finish(self) -> Iterator[Result]:
        yield from self._gather(self._cutter.flush())
        if self._closed:
            yield self._release()

    def _gather(self, events: Iterable[Event]) -> Iterator[Result]:
        for event in events:
            if isinstance(event, Shot):
                if self._closed:
                    yield self._release()
                self._clip = replace(self._clip, start=event.start)
                self._previews.append((event.stamp, event.preview.tobytes()))
                self._sink.add(event)
            elif isinstance(event, Cut):
                self._clip, self._closed = replace(self._clip, end=event.end, held_until=event.end), True
            else:
                self._clip = replace(self._clip, held_until=max(event.until, self._clip.held_until))

    def _release(self) -> Result:
        """The ID comes from the content alone, so a repeated, renamed or resumed file gives the same one."""
        clip, previews, sink = self._clip, self._previews, self._sink
        digest = hashlib.sha256(f"{clip.camera} {clip.start} {clip.end} {[stamp for stamp, _ in previews]}".encode())
        for _, pixels in previews:
            digest.update(pixels)
        digest.update(bytes(self._turns or 0))  # footage that was indexed on its side can be indexed again, upright
        self._previews, self._sink, self._closed, self.clips = [], self._new_sink(), False, self.clips + 1
        return sink.finish(replace(clip, id=digest.hexdigest()[:16]))
