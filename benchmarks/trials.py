"""A labelled split as frames that can be altered, recorded and searched, for the accuracy benchmarks."""

from functools import partial
from pathlib import Path

import av

from rose_ros import Rose, Scope, Settings
from rose_ros.bench.split import FIGURES, MEAN, score
from rose_ros.cli.answers import answer_json
from rose_ros.recording import replay
from rose_ros.recording.keyframes import Cutter, Shot
from rose_ros.records import SECOND, Frame, Recording
from rose_ros.search.searcher import Request
from rose_ros.search.views import load_views
from rose_ros.sources.footage import Source, Taken


def read_video(path):
    with av.open(str(path)) as video:
        return [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]


def taken(frames, fps):
    return (Taken(Frame(round(n * SECOND / fps), lambda frame=frame: frame), 0) for n, frame in enumerate(frames))


def shots_of(frames, fps):
    cutter = Cutter(Settings.clip_seconds)
    events = [event for one in taken(frames, fps) for event in cutter.push(one.frame)] + cutter.flush()
    return [event for event in events if isinstance(event, Shot)]


def record(rose, films, fps):
    """Adds (source's name, frames) pairs as `rose index` would add videos."""
    rose.memory.adopt(rose.pipeline.identity)
    learner = partial(replay.Learner, rose.pipeline, rose.memory.has, rose.pipeline.record_into(rose.memory))
    for name, frames in films:
        for step in replay.cut(Source("video", Path(name), ()), taken(frames, fps), rose.settings, learner):
            if isinstance(step, Recording):
                rose.memory.put(step)
    rose._load().ranker.maintain()
    return rose


def recorded(folder, split, added, **settings):
    rose = Rose(folder, **settings)
    return rose if rose.clips(limit=1) else record(rose, added, split.fps)


_queries = {}


def describe(pipeline, *photos):
    """A photo that several trials share goes through the network once."""
    if photos not in _queries:
        _queries[photos] = pipeline.front_end.query(load_views(photos))
    return _queries[photos]


def ask(rose, question, photos=None):
    query = describe(rose.pipeline, *photos or [question.photo])
    answer = rose._load().search(query, Request(Scope(), 100, False, rose.settings.min_confidence))
    return answer_json(question.photo.name, answer)


def report(label, split, results):
    figures = score(split, results)[MEAN]
    print(f"{label:40}", *(f"{name} {figures[name]:.3f}" for name in FIGURES), sep="  ", flush=True)
