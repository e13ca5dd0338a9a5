"""Files into a memory: the recorder's pipeline, run as fast as it goes."""

import hashlib
import socket
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from rose_ros.clips import Cut, Cutter, Event, Shot
from rose_ros.errors import RoseError
from rose_ros.memory import Memory
from rose_ros.memory.scope import text
from rose_ros.pipeline import Pipeline
from rose_ros.records import SECOND, Clip, Frame, Recording
from rose_ros.settings import Settings
from rose_ros.sources.finding import find_sources
from rose_ros.sources.footage import Remark, Source, Taken

MAX_STAMP = 2**32 * SECOND  # the most that a ROS header holds
BATCH = 8  # keyframes in one call of the network

Progress = Callable[[float, int], None]  # sources done, parts of one included, and their number


@dataclass
class Report:
    """What an import did. Footage was lost unless `ok`."""

    sources: int = 0
    frames: int = 0
    keyframes: int = 0  # of the new clips
    clips: int = 0  # new ones
    known: int = 0  # clips that the memory had already
    evicted: int = 0  # older clips that made room
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def ok(self) -> bool:
        return not self.problems

    def add(self, remark: Remark, source: Source | None = None) -> None:
        (self.problems if remark.lost else self.notes).append(
            f"{source.path}: {remark.text}" if source else remark.text
        )


@dataclass(frozen=True)
class Advance:
    """Another `frames` frames and `share` of the source have been read."""

    frames: int
    share: float


# A Clip alone is one that the memory has. The same source always gives the same steps, so a retry can skip ahead.
Step = Recording | Clip | Remark | Advance


def index(
    memory: Memory,
    pipeline: Pipeline,
    settings: Settings,
    paths: Iterable[str | Path] | str | Path,
    topics: Sequence[str] = (),
    progress: Progress | None = None,
    ray: str | None = None,
) -> Report:
    """Adds the clips that the memory lacks. A bad file is reported and the rest go on; a full disk raises."""
    report = Report()
    paths = [paths] if isinstance(paths, str | Path) else paths
    topics = [topics] if isinstance(topics, str) else topics
    found = dict.fromkeys(item for path in paths for item in find_sources(path))
    sources = [item for item in found if isinstance(item, Source)]
    report.sources, report.problems = len(sources), [item.text for item in found if isinstance(item, Remark)]
    if not sources:
        return report
    memory.adopt(pipeline.identity)
    settings = replace(settings, robot=settings.robot or socket.gethostname())
    steps: Generator[tuple[Source, Step], None, None]
    if ray:
        from rose_ros.cluster import spread

        steps = spread(ray, sources, settings, topics, pipeline.identity, {clip.id for clip in memory.clips()})
    else:
        steps = ((each, step) for each in sources for step in learn(each, pipeline, settings, topics, memory.has))
    done, evicted = 0.0, memory.budget.evicted
    with closing(steps):
        for source, step in steps:
            if isinstance(step, Remark):
                report.add(step, source)
            elif isinstance(step, Advance):
                report.frames, done = report.frames + step.frames, done + step.share
                if progress:
                    progress(min(round(done, 6), len(sources)), len(sources))
            elif isinstance(step, Clip) or memory.has(step.clip.id):
                report.known += 1
            else:
                memory.put(step)
                report.clips, report.keyframes = report.clips + 1, report.keyframes + len(step.keyframes)
    memory.tidy()
    report.evicted = memory.budget.evicted - evicted
    return report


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


def read(source: Source, settings: Settings, topics: Sequence[str] = ()) -> Iterator[Taken | Remark]:
    """Any source's frames. Each reader's libraries are imported only when it is needed."""
    try:
        if source.kind == "bag":
            from rose_ros.sources.bags import read_bag

            yield from read_bag(source, settings, topics)
        elif source.kind == "video":
            from rose_ros.sources.videos import read_video

            yield from read_video(source.path, settings.threads)
        else:
            from rose_ros.sources.folders import read_images

            yield from read_images(source)
    except RoseError as error:
        yield Remark(str(error), lost=True)
    except Exception as error:  # whatever a damaged file does to a parser, the other files go on
        yield Remark(f"reading it failed unexpectedly: {error!r}", lost=True)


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
