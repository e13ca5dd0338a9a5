"""The time of each feature through the search node, the command and Python, beside one plain PyTorch pass.

    rose index CLIPS... --memory SEED
    python benchmarks/interfaces.py SEED FOLDER --clips 10000 --photos PHOTO... --phrases PHRASE... --footage VIDEO

FOLDER is a scratch memory, which is kept for the next run. It is filled with laps: later copies of SEED's clips, so
that every object recurs. 10,000 of the drive's take 6 GB. VIDEO is imported and merged, and then forgotten.

Times are CPU time: the node's own for the service, and from the process's start for the command. The node and Python
have their networks loaded, but in "words, loading". Every call but "again" is the first for its object or phrase.
"""

import argparse
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from rig import Rig, cpu_seconds, resident_mb
from trials import read_video, shots_of

from rose_ros import Near, Rose, Scope
from rose_ros.cli.overview import summarise
from rose_ros.cli.page import write_overview
from rose_ros.memory import merge, rows
from rose_ros.records import SECOND
from rose_ros.search.views import load_views
from rose_ros.search.watch import Watcher

INTERFACES = "service", "command", "python"
NEAR_M = 3.0  # around the first pose


def pytorch_pass_ms():
    import timm
    import torch

    torch.set_num_threads(1)
    network = timm.create_model("vit_small_patch14_dinov2.lvd142m", pretrained=True, img_size=(336, 448)).eval()
    times = []
    with torch.inference_mode():
        for _ in range(6):
            began = time.process_time()
            network.forward_features(torch.rand(1, 3, 336, 448))
            times.append(time.process_time() - began)
    return 1e3 * statistics.median(times[1:])


def later(recording, lap, shift):
    clip = recording.clip
    stamps = {name: getattr(clip, name) + shift for name in ("start", "end", "held_until")}
    keyframes = [replace(keyframe, stamp=keyframe.stamp + shift) for keyframe in recording.keyframes]
    return replace(recording, clip=replace(clip, id=f"{lap}-{clip.id}", **stamps), keyframes=keyframes)


def fill(rose, seed, clips):
    lap = [seed.memory.load(clip.id) for clip in reversed(seed.clips())]
    length = lap[-1].clip.held_until - min(one.clip.start for one in lap) + SECOND
    rose.memory.adopt(seed.memory.identity)
    rose.memory.budget.remember()
    for laps in range(rose.memory.usage()[0] // len(lap), -(-clips // len(lap))):
        with rose.memory.database.write() as db:
            for recording in lap:
                rows.write(db, later(recording, laps, laps * length), int(time.time()))


class Timer:
    """Notes the CPU time of calls, by feature."""

    def __init__(self, clock):
        self._clock, self.times = clock, defaultdict(list)

    def __call__(self, feature, call, *arguments, **options):
        began = self._clock()
        call(*arguments, **options)
        self.times[feature].append(1e3 * (self._clock() - began))


class Command:
    """The methods of `Rose` that are timed, each as a run of `rose`."""

    def __init__(self, folder):
        self._folder = folder

    def run(self, *arguments):
        command = [sys.executable, "-m", "rose_ros.cli", *map(str, arguments), "--memory", str(self._folder)]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)

    def search(self, photos=(), name="", text="", top_k=10, latest=False, scope=None):
        near = scope and f"{scope.near.x},{scope.near.y},{scope.near.radius},{scope.near.frame}"
        options = {"object": name, "text": text, "top": top_k, "near": near}
        self.run("search", *photos, *["--latest"] * latest, *(f"--{k}={v}" for k, v in options.items() if v))

    def watch(self, name, on):
        self.run("watch", name, *["--off"] * (not on))

    def clips(self, limit):
        self.run("clips", "--top", limit)

    def forget(self, ids):
        self.run("forget", *ids)


class Trial:
    def __init__(self, rose, options, scratch):
        self._rose, self._options, self._page = rose, options, scratch / "seen.html"
        self._other = scratch / "other"
        with Rose(self._other) as other:
            other.index(options.footage)
            self._added = [clip.id for clip in other.clips()]
        poses = rose.memory.path(limit=3)
        self._near = poses and Scope(near=Near(*poses[0].position[:2], NEAR_M, poses[0].frame))

    def service(self):
        with Rig() as rig:
            node = rig.start("search", memory=self._rose.memory.folder).process
            timer = Timer(partial(cpu_seconds, node))
            timer.times["start"].append(1e3 * cpu_seconds(node))
            self._ask(timer, rig.client, load_views)
            with self._unforgotten() as (other, ids):
                merge.merge(self._rose.memory, [other])
                timer("forget", rig.client.forget, ids)
            print(f"The node's resident memory, with the model for words: {resident_mb(node):.0f} MB")
        return timer.times

    def command(self):
        timer = Timer(lambda: sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))
        command = Command(self._rose.memory.folder)
        self._ask(timer, command, lambda photo: [photo])
        timer("browse", command.run, "browse", "--html", self._page)
        timer("import", command.run, "index", self._options.footage)
        timer("forget", command.forget, self._added)
        with self._unforgotten() as (other, _):
            timer("merge", command.run, "merge", other)
        return timer.times

    def python(self):
        timer, rose = Timer(time.process_time), self._rose
        self._ask(timer, rose, lambda photo: [photo])
        timer("browse", lambda: write_overview(self._page, summarise(rose.memory, Scope())))
        timer("import", rose.index, self._options.footage)
        timer("forget", rose.forget, self._added)
        with self._unforgotten() as (other, _):
            timer("merge", merge.merge, rose.memory, [other])
        self._watch(timer)
        return timer.times

    def _ask(self, timer, target, load):
        """Each row has objects of its own, so that none gains from the looks of another."""
        self._rose._load().ranker.maintain()
        timer("words, loading", target.search, text="a box")
        for photo in self._options.photos:
            timer("photo", target.search, load(photo))
            asked = {"name": {}, "name, top 1": {"top_k": 1}, "name, latest": {"latest": True}}
            asked |= {"name, near": {"scope": self._near}} if self._near else {}
            for variant, (feature, options) in enumerate(asked.items(), 1):
                with self._taught(photo, variant) as name:
                    timer(feature, target.search, name=name, **options)
                    if not options and not isinstance(target, Command):
                        timer("name, again", target.search, name=name)
        for text in self._options.phrases:
            timer("words", target.search, text=text)
        with self._taught(self._options.photos[0]) as name:
            for on in True, False:
                timer("watch, setting it", target.watch, name, on)
        timer("clips, the newest 100", target.clips, limit=100)

    @contextmanager
    def _taught(self, photo, variant=0):
        """Each variant has that many rows of pixels cut off the photo."""
        self._rose.teach("timed", load_views(photo)[0].image[variant:], replace=True)
        yield "timed"
        self._rose.remove("timed")

    @contextmanager
    def _unforgotten(self):
        """The other memory, with new IDs, since a merge brings no forgotten clip back."""
        with Rose(self._other) as other, tempfile.TemporaryDirectory() as folder, Rose(folder) as copy:
            copy.memory.adopt(other.memory.identity)
            for clip in other.clips():
                copy.memory.put(later(other.memory.load(clip.id), time.time_ns(), 0))
            yield folder, (ids := [clip.id for clip in copy.clips()])
            self._rose.forget(ids)

    def _watch(self, timer):
        rose = self._rose
        with self._taught(self._options.photos[0]) as name:
            rose.watch(name)
            watcher, draft = Watcher(rose.memory, rose.pipeline, rose.settings), rose.pipeline.begin()
            watcher.refresh()
            for shot in shots_of(read_video(self._options.footage)[:8], fps=1):
                timer("watch, a keyframe", watcher.check, "camera", *rose.pipeline.add([(draft, shot)]))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("seed", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--clips", type=int, default=1, help="at least")
    parser.add_argument("--photos", type=Path, nargs="+", required=True)
    parser.add_argument("--phrases", nargs="+", required=True)
    parser.add_argument("--footage", type=Path, required=True)
    parser.add_argument("--through", nargs="+", choices=INTERFACES, default=INTERFACES)
    options, one = parser.parse_args(), pytorch_pass_ms()
    with Rose(options.seed) as seed, Rose(options.folder, budget_mb=1e6) as rose:
        fill(rose, seed, options.clips)
        print(f"{rose.memory.usage()[0]:,} clips; a pass takes {one:.0f} ms", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            trial = Trial(rose, options, Path(scratch))
            columns = [getattr(trial, name)() for name in options.through]

    def cell(times):
        usual = times and statistics.median(times)
        return f"{usual:,.0f} ({usual / one:.1f}{f'; {max(times) / one:.1f}' * (len(times) > 2)})" if times else ""

    print("\n| Median ms (passes; the slowest) |", " | ".join(options.through), "|\n" + "|---" * len(columns) + "|---|")
    for feature in dict.fromkeys(feature for column in columns for feature in column):
        print(f"| {feature} |", " | ".join(cell(column.get(feature)) for column in columns), "|")


if __name__ == "__main__":
    main()
