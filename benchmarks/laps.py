"""The time of `latest` queries in a memory of many laps, beside one PyTorch pass. Each lap is a later copy of SEED's
clips, so that every object is in a third of all clips or more.

usage: python benchmarks/laps.py SEED PHOTO...
"""

import statistics
import sys
import tempfile
import time
from dataclasses import replace

from service_calls import pytorch_pass_ms

from rose_ros import Rose
from rose_ros.memory import rows
from rose_ros.records import SECOND

SIZES = 0, 100, 10_000  # clips, at least; 10,000 take 6 GB of scratch disk


def later(recording, lap, shift):
    clip = recording.clip
    stamps = {name: getattr(clip, name) + shift for name in ("start", "end", "held_until")}
    keyframes = [replace(keyframe, stamp=keyframe.stamp + shift) for keyframe in recording.keyframes]
    return replace(recording, clip=replace(clip, id=f"{lap}-{clip.id}", **stamps), keyframes=keyframes)


def main(seed, *photos):
    with Rose(seed) as first, tempfile.TemporaryDirectory() as folder, Rose(folder, budget_mb=1e6) as rose:
        lap, laps, one = [first.memory.load(clip.id) for clip in reversed(first.clips())], 0, pytorch_pass_ms()
        length = lap[-1].clip.held_until - lap[0].clip.start + SECOND
        rose.memory.adopt(first.memory.identity)
        rose.memory.budget.remember()
        print(f"A pass: {one:.0f} ms")
        for size in SIZES:
            while laps * len(lap) <= size:
                with rose.memory.database.write() as db:
                    for recording in lap:
                        rows.write(db, later(recording, laps, laps * length), int(time.time()))
                laps += 1
            rose._load().ranker.maintain()
            times, last_lap = [], 0
            for photo in photos:
                began = time.process_time()
                answer = rose.search(photo, latest=True)
                times.append(1000 * (time.process_time() - began))
                last_lap += answer.seen and answer.matches[0].clip.id.startswith(f"{laps - 1}-")
            usual = statistics.median(times)
            print(
                f"{laps * len(lap):,} clips: {usual:.0f} ms, {usual / one:.1f} passes, at most {max(times) / one:.1f};",
                end=" ",
            )
            print(f"{last_lap} of {len(photos)} found in the last lap", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
