"""Watches, three at a time, over a split's clips played one after another, and over the walk.

usage: python benchmarks/watches.py SPLIT WALK_FOLDER
"""

import json
import sys
import tempfile
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

from trials import read_video, shots_of

from rose_ros import Rose
from rose_ros.bench.split import load_split
from rose_ros.records import SECOND
from rose_ros.search.watch import Watcher

WALK_FPS = 5


def stream(rose, videos, fps):
    """(video's name, seconds into it, the keyframe at its time in the whole stream), its seconds, and CPU seconds."""
    keyframes, offset, began = [], 0, time.process_time()
    for video in videos:
        frames, draft = read_video(video), rose.pipeline.begin()
        for shot in shots_of(frames, fps):
            (described,) = rose.pipeline.add([(draft, replace(shot, stamp=offset + shot.stamp))])
            keyframes.append((video.name, shot.stamp / SECOND, described))
        offset += round(len(frames) / fps * SECOND)
    return keyframes, offset / SECOND, time.process_time() - began


def watch(rose, photos, keyframes):
    """(object, video's name, seconds into it) of each alert, and the CPU seconds taken."""
    for name, photo in photos.items():
        rose.teach(name, photo)
        rose.memory.objects.watch(name)
    watcher, began = Watcher(rose.memory, rose.pipeline, rose.settings), time.process_time()
    watcher.refresh()
    alerts = [(alert.name, video, at) for video, at, one in keyframes for alert in watcher.check("camera", one)]
    spent = time.process_time() - began
    for name in photos:
        rose.memory.objects.remove(name)
    return alerts, spent


def on_split(rose, split, keyframes, seconds, cost):
    """Each object is taught from its last photo."""
    questions = {question.object: question for question in split.questions}
    names, count = sorted(questions), -(-len(questions) // 3)
    found, false, spent = set(), 0, 0
    for group in (names[n::count] for n in range(count)):
        alerts, cpu = watch(rose, {name: questions[name].photo for name in group}, keyframes)
        spent += cpu
        for name, video, at in alerts:
            if any(abs(at * split.fps - one.frame) <= 0.5 for one in questions[name].shown.get(video, ())):
                found.add((name, video))
            elif video not in questions[name].unsure:
                false += 1
    shown = Counter(question.track for question in questions.values() for _ in question.shown)
    reported = Counter(questions[name].track for name, _ in found)
    print(f"split: {len(found)} of {shown.total()} appearances reported ({len(found) / shown.total():.0%});", end=" ")
    print(", ".join(f"{track} {reported[track]} of {shown[track]}" for track in shown))
    print(f"  {false / (count * seconds / 3600):.1f} false alarms an hour, {spent / count / cost:.0%} more CPU")


def on_walk(rose, folder):
    near = json.loads((folder / "truth.json").read_text())["near_s"]
    keyframes, _, cost = stream(rose, [folder / "walk.mp4"], WALK_FPS)
    alerts, spent = watch(rose, {name: folder / "queries" / name for name in near}, keyframes)
    print(f"walk: {spent / cost:.0%} more CPU")
    for name, spans in near.items():
        print(f"  {name}: near at {spans}, reported at {[at for own, _, at in alerts if own == name]}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as memory, Rose(memory) as opened:
        on_walk(opened, Path(sys.argv[2]))
        labelled = load_split(sys.argv[1])
        on_split(opened, labelled, *stream(opened, labelled.clips, labelled.fps))
