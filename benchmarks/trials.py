"""A labelled split as frames that can be altered, recorded and searched, for the accuracy benchmarks."""

import hashlib
from dataclasses import replace
from functools import cache
from pathlib import Path

import av

from rose_ros import Rose, Scope
from rose_ros.bench.split import FIGURES, MEAN, score
from rose_ros.cli.answers import answer_json
from rose_ros.recording.keyframes import Cut, Cutter, Shot
from rose_ros.records import SECOND, Clip, Frame
from rose_ros.search.searcher import Searcher
from rose_ros.search.views import load_views


def read_video(path):
    with av.open(str(path)) as video:
        return [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]


def clips_of(frames, fps):
    """The keyframes of each clip, with its end, as the recorder would cut them."""
    cutter, shots = Cutter(30), []
    stamped = (Frame(round(n * SECOND / fps), lambda frame=frame: frame) for n, frame in enumerate(frames))
    for event in [event for frame in stamped for event in cutter.push(frame)] + cutter.flush():
        if isinstance(event, Shot):
            shots.append(event)
        elif isinstance(event, Cut):
            yield shots, event.end
            shots = []


class Trials:
    """Memories under one folder. A frame or a photo that several trials share goes through the network once."""

    def __init__(self, folder):
        self.folder = Path(folder)
        self.pipeline = Rose(self.folder / "none").pipeline
        self._described = {}
        self.query = cache(lambda *photos: self.pipeline.front_end.query(load_views(photos)))

    def record(self, name, films, fps, pictures=True):
        """Adds (source, frames) pairs to the memory `name`, and gives its searcher."""
        memory = Rose(self.folder / name).memory
        memory.adopt(self.pipeline.identity)
        for source, frames in films:
            for shots, end in clips_of(frames, fps):
                clip = Clip(f"{source}/{end}", source, shots[0].start, end, end)
                memory.put(self.pipeline.learn(clip, [self._describe(shot, pictures) for shot in shots]))
        searcher = Searcher(memory, self.pipeline)
        searcher.ranker.maintain()
        return searcher

    def _describe(self, shot, pictures):
        key = hashlib.sha1(shot.image.tobytes()).digest()
        if key not in self._described:
            self._described[key] = replace(self.pipeline.describe([shot])[0], image=None)
        known = self._described[key]
        picture = known.keyframe.picture if pictures else b""
        return replace(known, keyframe=replace(known.keyframe, stamp=shot.stamp, picture=picture))

    def ask(self, searcher, question, photos=None):
        query = self.query(*photos or [question.photo])
        answer = searcher.search(query, Scope(), 100, False, self.pipeline.settings.min_confidence)
        return answer_json(question.photo.name, answer)


def report(label, split, results):
    figures = score(split, results)[MEAN]
    print(f"{label:34}", *(f"{name} {figures[name]:.3f}" for name in FIGURES), sep="  ", flush=True)
