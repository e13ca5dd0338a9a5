"""Files into a memory: the recorder's pipeline, run as fast as it goes."""

import socket
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

from rose_ros.memory import Memory
from rose_ros.recording.pipeline import Pipeline
from rose_ros.recording.ray import spread
from rose_ros.recording.replay import Advance, Step, learn
from rose_ros.recording.summary import Summary
from rose_ros.records import Clip
from rose_ros.settings import Settings
from rose_ros.sources.finding import find_all
from rose_ros.sources.footage import Account, Remark, Skipped, Source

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
    thinned: int = 0  # times that one made room by losing only its repeated keyframes
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    summaries: dict[Path, Summary] = field(default_factory=dict)  # of each bag

    @property
    def ok(self) -> bool:
        return not self.problems

    def add(self, remark: Remark, source: Source | None = None) -> None:
        (self.problems if remark.lost else self.notes).append(
            f"{source.path}: {remark.text}" if source else remark.text
        )


def index(
    memory: Memory,
    pipeline: Pipeline,
    settings: Settings,
    paths: Iterable[str | Path] | str | Path,
    topics: Sequence[str] = (),
    progress: Progress | None = None,
    ray: str | None = None,
) -> Report:
    """Adds the clips that the memory lacks. A bad file is reported and the rest go on; a full memory raises."""
    report = Report()
    paths = [paths] if isinstance(paths, str | Path) else paths
    topics = [topics] if isinstance(topics, str) else topics
    found = find_all(paths)
    sources = [item for item in found if isinstance(item, Source)]
    report.sources = len(sources)
    for remark in (item for item in found if isinstance(item, Remark)):
        report.add(remark)
    if not sources:
        return report
    memory.adopt(pipeline.identity)
    revisits = pipeline.record_into(memory)
    settings = replace(settings, robot=settings.robot or socket.gethostname())
    steps: Generator[tuple[Source, Step], None, None]
    if ray:
        steps = spread(ray, sources, settings, topics, pipeline.identity, {clip.id for clip in memory.clips()})
    else:
        steps = (
            (each, step) for each in sources for step in learn(each, pipeline, settings, topics, memory.has, revisits)
        )
    done, evicted, thinned = 0.0, memory.budget.evicted, memory.budget.thinned
    with closing(steps):
        for source, step in steps:
            if isinstance(step, Remark):
                report.add(step, source)
            elif isinstance(step, Account | Skipped):
                report.summaries.setdefault(source.path, Summary()).add(step)
            elif isinstance(step, Advance):
                report.frames, done = report.frames + step.frames, done + step.share
                if progress:
                    progress(min(round(done, 6), len(sources)), len(sources))
            elif isinstance(step, Clip) or memory.has(step.clip.id):
                memory.update(step if isinstance(step, Clip) else step.clip)
                report.known += 1
            else:
                memory.put(step)
                report.clips, report.keyframes = report.clips + 1, report.keyframes + len(step.keyframes)
                if source.kind == "bag":
                    report.summaries.setdefault(source.path, Summary()).count(step)
    memory.tidy()
    report.evicted, report.thinned = memory.budget.evicted - evicted, memory.budget.thinned - thinned
    return report
