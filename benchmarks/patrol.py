"""A patrol of many laps within a budget of a few: what is still found, the recorder's CPU, and the days in 2 GB.

usage: python benchmarks/patrol.py DRIVE SPLIT FOLDER [--laps 100] [--room 10] [--seed 0] [--ask MEMORY...]

`patrol_laps.py` makes the laps. Twenty of SPLIT's objects stand in one lap each. Each is cut from a photo, and asked
for with that photo and with another; twenty more are asked for and never shown. The laps are recorded once, with no
budget, and their clips then go into the other memories. For "afresh", the footage of the twenty is recorded once
more without reusing any features. FOLDER keeps them all, so that a second run only searches.
"""

import argparse
import json
import shutil
import tempfile
import time
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from patrol_laps import Drive, Prop, cut_out

from rose_ros import Rose, Scope
from rose_ros.bench.split import load_split
from rose_ros.geometry.lens import Lens
from rose_ros.index.shortlist import refresh
from rose_ros.memory import Memory, rows
from rose_ros.memory.budget import MB
from rose_ros.memory.index_files import ATOM_BYTES
from rose_ros.recording import replay, thinning
from rose_ros.records import SECOND, Recording, Viewpoint

MEMORIES = "no budget", "budget", "no budget, no poses", "budget, no poses", "oldest first", "afresh"
OBJECTS, SIDES = 20, (0.12, 0.3)  # m: every other one is small
LAP_MB = 2.0  # what a lap of the drive takes whole, with its share of the log
SLACK = 1.1  # a thinned clip's pages against its own bytes
LATE_S, SLACK_S = 2.0, 1.0  # as the drive's scorer has them


def cast(drive, split, backbone, laps, seed):
    """The props by their lap, each with the photos to ask with; and photos of objects that are never shown."""
    random, photos = np.random.default_rng(seed), {}
    for question in split.questions:
        photos.setdefault(question.object, []).append(question.photo)
    names = random.permutation([name for name in photos if len(photos[name]) > 1])
    props = {}
    for n, (lap, name) in enumerate(zip(np.linspace(0.09 * laps, laps - 3, OBJECTS).astype(int), names, strict=False)):
        sprite, side = cut_out(backbone, photos[name][0]), SIDES[n % 2]
        props[int(lap)] = Prop(sprite, drive.somewhere(random, side), side), photos[name][:2]
    return props, [photos[name][0] for name in names[OBJECTS:][:OBJECTS]]


def facing(frames, prop):
    """Those within two seconds of one that has the prop in view, at 3 % of its width or more."""
    places = (Lens.of(one.frame.locate()).project(prop.point) for one in frames)
    shown = [0.4 < ahead < prop.side / 0.03 and (abs(middle - 0.5) < 0.5).all() for middle, ahead in places]
    stamps = np.array([one.frame.stamp for one in frames])
    return [one for one in frames if (abs(stamps[shown] - one.frame.stamp) < 2 * SECOND).any()]


def record(drive, rose, laps, props, revisits):
    for lap in laps:
        frames, keyframes = drive.lap(lap, [props[lap][0]] if lap in props else []), 0
        frames = frames if revisits else facing(frames, props[lap][0])
        began, learner = time.process_time(), partial(replay.Learner, rose.pipeline, rose.memory.has, revisits)
        for step in replay.cut(drive.source, frames, rose.settings, learner):
            if isinstance(step, Recording):
                rose.memory.put(step)
                keyframes += len(step.keyframes)
        seconds = time.process_time() - began
        print(f"lap {lap + 1}: {seconds:.1f} s, {1000 * seconds / keyframes:.0f} ms a keyframe", flush=True)


def copy(whole, rose, poses):
    """Clip by clip, as a recorder stores them."""
    began, keyframes = time.process_time(), 0
    for recording in (whole.memory.load(clip.id) for clip in reversed(whole.clips())):
        kept = [key if poses else replace(key, viewpoint=Viewpoint()) for key in recording.keyframes]
        rose.memory.put(replace(recording, keyframes=kept))
        keyframes += len(kept)
    print(f"Storing took {1000 * (time.process_time() - began) / keyframes:.0f} ms a keyframe", flush=True)


def is_on(match, prop, lens):
    (x, y, width, height), (middle, ahead) = match.sighting.box, lens.project(prop.point)
    across, down = middle * match.sighting.size - (x, y)
    return ahead > 0 and 0 <= across <= width and 0 <= down <= height


def ask(drive, rose, whole, props, absent):
    """The (lap, photo) pairs that find their prop, and the queries with a false alarm. `whole` has the poses."""
    found, alarms = set(), 0
    for lap, n in product(props, range(2)):
        prop, photo, right = props[lap][0], props[lap][1][n], []
        for match in (match for match in rose.search(photo).matches if match.seen):
            stamp = match.sighting.stamp
            keyframes = whole.memory.keyframes(match.clip.id) or rose.memory.keyframes(match.clip.id)
            lens = next(Lens.of(key.viewpoint) for key in keyframes if key.stamp == stamp)
            right.append(drive.when(stamp)[0] == lap and is_on(match, prop, lens))
        found |= {(lap, n)} if any(right) else set()
        alarms += not all(right)
    return found, alarms + sum(rose.search(photo).seen for photo in absent)


def latest(drive, rose, folder, laps):
    """Of the drive's own objects, those last seen in the last lap; and at the time that its labels give."""
    last_lap = on_time = 0
    for name, truth in json.loads((folder / "truth.json").read_text())["objects"].items():
        if (answer := rose.search(folder / "queries" / name, latest=True)).seen:
            lap, second = drive.when(answer.matches[0].sighting.last_seen)
            showed = any(start - SLACK_S <= second <= end + SLACK_S for start, end in truth["partly_s"])
            last_lap += lap == laps - 1
            on_time += lap == laps - 1 and showed and second >= truth["clear_s"][-1][1] - LATE_S
    return last_lap, on_time


def days(drive, whole, laps, scratch):
    """Until what a large memory keeps of its old laps fills 2 GB, less the part that stays whole.

    In such a memory hours of newer laps may repeat a clip, so the first third of the laps are thinned beside the rest.
    """
    with Memory(shutil.copytree(whole.memory.folder, scratch)) as memory:
        thinner, sizes = thinning.Thinner(memory), [rows.size_of(memory.load(clip.id)) for clip in memory.clips()]
        while thinner.thin(0.64 * sum(sizes) / thinning.RECENT):  # a little over a third, since laps differ in size
            pass
        clips = [memory.load(clip.id) for clip in memory.clips(Scope(until=drive.start + laps // 3 * drive.period - 1))]
        kept = sum(SLACK * rows.size_of(one) + ATOM_BYTES * len(one.arrays["codes"]) for one in clips)
    seconds = laps // 3 * drive.period * drive.share / SECOND
    print(f"Of {laps // 3} laps, {sum(len(one.keyframes) for one in clips)} keyframes and {kept / MB:.2f} MB are kept")
    return 2_000 * MB * (1 - thinning.RECENT) / kept * seconds / 86_400


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in "drive", "split", "folder":
        parser.add_argument(name, type=Path)
    for name, default in ("--laps", 100), ("--room", 10), ("--seed", 0):
        parser.add_argument(name, type=int, default=default)
    parser.add_argument("--ask", nargs="*", choices=MEMORIES, default=MEMORIES)
    options = parser.parse_args()
    drive, room = Drive(options.drive / "bag"), options.room * LAP_MB
    budgets = {name: 1e6 if name.startswith(("no budget", "afresh")) else room for name in MEMORIES}
    memories = {name: Rose(options.folder / name, budget_mb=budget) for name, budget in budgets.items()}
    whole = memories["no budget"]
    for rose in memories.values():
        rose.memory.adopt(whole.pipeline.identity)
    props, absent = cast(
        drive, load_split(options.split), whole.pipeline.front_end.backbone, options.laps, options.seed
    )
    if not whole.clips(limit=1):
        record(drive, whole, range(options.laps), props, whole.pipeline.record_into(whole.memory))
    for name in options.ask:
        if not (rose := memories[name]).clips(limit=1):
            if name.startswith("budget"):
                whole.pipeline.record_into(rose.memory)
            if name == "afresh":
                record(drive, rose, props, props, None)
            else:
                copy(whole, rose, poses="no poses" not in name)
        refresh(rose.memory)
        found, alarms = ask(drive, rose, whole, props, [] if name in ("oldest first", "afresh") else absent)
        small = sum(props[lap][0].side == SIDES[0] for lap, _ in found)
        print(
            f"{name}: {rose.memory.usage()[1] / MB:.1f} MB; {len(found)} queries find theirs, {small} a small one:",
            end=" ",
        )
        print(f"{sorted(found)}; {alarms} queries with a false alarm", flush=True)
        if "budget" in name:
            print(
                "  latest: {} in the last lap, {} at the right time".format(
                    *latest(drive, rose, options.drive, options.laps)
                )
            )
        if name.startswith("no budget"):
            with tempfile.TemporaryDirectory() as scratch:
                print(f"  {days(drive, rose, options.laps, Path(scratch, 'copy')):.0f} days in 2 GB", flush=True)


if __name__ == "__main__":
    main()
