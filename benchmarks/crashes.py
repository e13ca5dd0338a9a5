"""SIGKILL at random instants of recording, eviction and import, and what the memory holds afterwards.

    python benchmarks/crashes.py [--kills 200] [--seed 0]

Each victim is a fork that runs the real recorder or importer on the demo's footage. The network's output for each
frame is cached beforehand, so that the kills fall in cutting, learning and writing, where they can do harm.
"""

import argparse
import itertools
import json
import multiprocessing
import os
import shutil
import signal
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from rose_ros.demo import footage
from rose_ros.memory import Memory
from rose_ros.memory.check import check
from rose_ros.recording import files
from rose_ros.recording.live.recorder import LiveRecorder
from rose_ros.recording.pipeline import Pipeline
from rose_ros.records import SECOND, Frame
from rose_ros.settings import Settings

SETTINGS = Settings(cameras=("/left", "/right"), clip_seconds=2.0)
SMALL = replace(SETTINGS, budget_mb=1.0)
FORK = multiprocessing.get_context("fork")


def cache_features(front_end):
    describe, cache = front_end.describe, {}

    def cached(images):
        for image in images:
            if image.tobytes() not in cache:
                cache[image.tobytes()] = describe([image])[0]
        return [cache[image.tobytes()] for image in images]

    front_end.describe = cached


class Trial:
    def __init__(self, folder, seed):
        self.folder, self.random, self.counts = folder, np.random.default_rng(seed), Counter()
        self.frames = [frame for name in ("garage", "park") for frame in footage.pan(name, 4, (320, 240))]
        self.video = footage.write_video(folder / "walk.mp4", self.frames * 2, fps=1)
        self.pipeline = Pipeline(SETTINGS)
        cache_features(self.pipeline.front_end)
        self.pipeline.front_end.describe(self.frames)
        self.import_video(folder / "reference")
        began = time.monotonic()
        self.imported = self.import_video(folder / "timed")
        self.import_s = time.monotonic() - began
        self.announced = {"recording": [], "eviction": []}
        with Memory(folder / "eviction", SMALL) as memory, Memory(folder / "reference") as reference:
            clip = reference.load(self.imported[0])
            while not memory.budget.evicted:  # from here on, new clips push old ones out
                self.announced["eviction"].append(f"early {len(self.announced['eviction'])}")
                memory.put(replace(clip, clip=replace(clip.clip, id=self.announced["eviction"][-1])))

    def import_video(self, folder):
        with Memory(folder, SETTINGS) as memory:
            files.index(memory, self.pipeline, SETTINGS, [self.video])
            return [clip.id for clip in memory.clips()]

    def record(self, folder, settings, pipe):
        def announce(clip):
            os.write(pipe, f"{clip.id}\n".encode())

        recorder = LiveRecorder(settings, Memory(folder, settings, create=True), self.pipeline, announce, print)
        for n, image in enumerate(itertools.cycle(self.frames)):
            for camera in settings.cameras:
                recorder.push(camera, Frame(n * SECOND, lambda image=image: image))
            while any(stream.backlog for stream in recorder.streams.values()):
                time.sleep(0.001)

    def kill(self, folder, within_s, work, *arguments):
        victim = FORK.Process(target=work, args=(folder, *arguments))
        victim.start()
        time.sleep(self.random.uniform(0, within_s))
        victim.kill()
        victim.join()
        if victim.exitcode not in (0, -signal.SIGKILL):
            raise RuntimeError(f"the victim failed by itself, with code {victim.exitcode}")
        with Memory(folder) as memory:
            self.counts["checks failed"] += memory.exists and not check(memory).ok
        return victim.exitcode != 0

    def kill_recorder(self, kind):
        folder, announced, (source, sink) = self.folder / kind, self.announced[kind], os.pipe()
        self.kill(folder, 2 * self.import_s, self.record, SMALL if kind == "eviction" else SETTINGS, sink)
        os.close(sink)
        with os.fdopen(source) as lines:
            fresh = lines.read().split()
        announced += fresh
        with Memory(folder) as memory:
            present = [memory.has(clip_id) for clip_id in announced]
            if kind == "eviction":  # only the oldest may be gone, and only from a memory that is nearly full
                present = present[present.index(True) :]
                self.counts["emptied too far"] += memory.usage()[1] < 0.6 * SMALL.budget_mb * 1e6
        self.counts["clips announced"] += len(fresh)
        self.counts["announced clips lost"] += present.count(False)
        return True

    def kill_import(self):
        folder = self.folder / "import"
        killed = self.kill(folder, self.import_s, self.import_video)
        self.counts["imports with duplicates or gaps"] += self.import_video(folder) != self.imported
        shutil.rmtree(folder)
        return killed

    def run(self, kills):
        for kind in itertools.islice(itertools.cycle(("recording", "eviction", "import")), kills):
            while not (self.kill_import() if kind == "import" else self.kill_recorder(kind)):
                pass  # it had finished before the signal came
            self.counts[f"kills in {kind}"] += 1
        return dict(sorted(self.counts.items()))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print(json.dumps(Trial(Path(folder), options.seed).run(options.kills)))


if __name__ == "__main__":
    main()
