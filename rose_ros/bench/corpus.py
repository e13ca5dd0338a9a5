"""A split's keyframes and queries as features, cached by their pixels."""

import hashlib
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from rose_ros.bench.split import MEAN, Split, score
from rose_ros.errors import RoseError
from rose_ros.features.protocol import Describer, Query, Regions
from rose_ros.features.weights import digest
from rose_ros.recording.keyframes import Shot
from rose_ros.recording.replay import cut
from rose_ros.records import Arrays, Clip, Floats, Image, Photo
from rose_ros.search.views import load_views
from rose_ros.settings import Settings
from rose_ros.sources.footage import Remark, Source
from rose_ros.sources.reading import read

TIMED_KEYFRAMES = 16
BYTES = "KB a clip"

Row = dict[str, str | float]  # of a table, by heading
Item = TypeVar("Item")
Progress = Callable[[str], AbstractContextManager[Callable[[float, int], None]]]  # label -> update(done, total)


@dataclass(frozen=True)
class Bench:
    """What every section is given."""

    split: Split
    settings: Settings
    folder: Path  # for results and the cache
    progress: Progress

    @property
    def edge_digest(self) -> str:
        return self.settings.edge_model and digest(Path(self.settings.edge_model).expanduser())

    @cached_property
    def kept(self) -> Path:
        """Where sections leave their results. It is named for the inputs, so results on others never join these."""
        files = [self.split.folder / "truth.json", *self.split.clips, *self.split.photos]
        names = [self.edge_digest, *(f"{file.name!a} {digest(file)}" for file in files)]
        return self.folder / "sections" / hashlib.sha256(" ".join(names).encode()).hexdigest()[:16]

    def each(self, label: str, items: Sequence[Item]) -> Iterator[Item]:
        with self.progress(label) as update:
            for done, item in enumerate(items, 1):
                yield item
                update(done, len(items))


@dataclass(frozen=True)
class Corpus:
    """A long file gives several clips."""

    split: Split
    files: list[Path]  # of each clip
    frames: list[list[Regions]]  # of each clip
    queries: list[Query]  # of each of the split's questions
    keyframe_cpu: float  # seconds to read, choose and describe one

    def rows(self, clip: int) -> Floats:
        return np.concatenate([frame.rows for frame in self.frames[clip]])

    def mean_ap(self, rankings: Iterable[Iterable[int]]) -> float:
        """From each query's clips, best first."""
        results = (
            {"query": question.photo, "matches": [{"source": self.files[clip]} for clip in ranking]}
            for question, ranking in zip(self.split.questions, rankings, strict=True)
        )
        return score(self.split, results)[MEAN]["mAP"]


def cost_row(method: str, split: Split, mean_ap: float, size: int, keyframe_cpu: float) -> Row:
    """From the bytes of all clips together, and CPU seconds."""
    return {
        "method": method,
        "mAP": mean_ap,
        BYTES: size / 1000 / len(split.clips),
        "CPU ms a keyframe": 1000 * keyframe_cpu,
    }


class _Previews:
    def __init__(self) -> None:
        self._images: list[Image] = []

    def add(self, shot: Shot) -> None:
        self._images.append(shot.preview)

    def finish(self, clip: Clip) -> list[Image]:
        return self._images


def keyframes(video: Path, settings: Settings) -> Iterator[list[Image]]:
    """The keyframes of each of a video's clips, as `rose index` picks them."""
    source = Source("video", video, (video,))
    for step in cut(source, read(source, settings), settings, _Previews):
        if isinstance(step, list):
            yield step
        elif isinstance(step, Remark) and step.lost:
            raise RoseError(f"{video}: {step.text}")


def describe_split(bench: Bench, front_end: Describer, label: str) -> Corpus:
    cached = partial(_cached, bench.folder / "cache", front_end.fingerprint + bench.edge_digest)

    def describe(image: Image) -> Arrays:
        (regions,) = front_end.describe([image])
        return {"rows": regions.rows, "layout": regions.layout}

    def ask(photo: Photo) -> Arrays:
        return front_end.query([photo]).to_arrays()

    queries = []
    for question in bench.each(f"{label}: queries", bench.split.questions):
        photo = load_views(question.photo)[0]
        queries.append(Query.from_arrays(cached([photo.image, photo.alpha], partial(ask, photo))))

    files, frames, reading = [], [], 0.0
    timed: list[Image] = []
    for video in bench.each(f"{label}: keyframes", bench.split.clips):
        start = time.process_time()
        for images in keyframes(video, bench.settings):
            reading += time.process_time() - start
            files.append(video)
            frames.append([_regions(cached([image], partial(describe, image))) for image in images])
            if len(timed) < TIMED_KEYFRAMES:
                timed.append(images[len(images) // 2])
            start = time.process_time()
    if not files:
        raise RoseError(f"the videos in {bench.split.folder / 'clips'} show nothing")

    # Timed afresh and warm, so that the figure is this machine's whatever the cache holds.
    describe(timed[0])
    start = time.process_time()
    for image in timed:
        describe(image)
    describing = (time.process_time() - start) / len(timed)
    return Corpus(bench.split, files, frames, queries, reading / sum(map(len, frames)) + describing)


def _regions(arrays: Arrays) -> Regions:
    return Regions(arrays["rows"], arrays["layout"])


def _cached(folder: Path, method: str, inputs: Sequence[Image | None], compute: Callable[[], Arrays]) -> Arrays:
    key = hashlib.sha256(method.encode())
    for pixels in inputs:
        key.update(b"none" if pixels is None else str(pixels.shape).encode() + pixels.tobytes())
    path = folder / f"{key.hexdigest()[:32]}.safetensors"
    try:
        return load_file(path)
    except (FileNotFoundError, SafetensorError):  # new, or cut short by an interrupted run
        arrays = {name: np.ascontiguousarray(array) for name, array in compute().items()}
        folder.mkdir(parents=True, exist_ok=True)
        path.write_bytes(save(arrays))
        return arrays
