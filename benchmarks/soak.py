"""The real nodes under three cameras faster than they can be described, constant searches and a small budget.

    python benchmarks/soak.py [--minutes 30] [--budget-mb 5]

Stamps run at 7.5 times the wall clock, so each camera gives about nine keyframes a second. Prints JSON.
"""

import argparse
import itertools
import json
import threading
import time

import numpy as np
from rig import Rig, cpu_seconds, resident_mb

from rose_ros import msg
from rose_ros.demo import footage
from rose_ros.errors import RoseError
from rose_ros.memory import Memory
from rose_ros.memory.budget import folder_size
from rose_ros.memory.check import check
from rose_ros.memory.rows import size_of
from rose_ros.nodes.player import Player
from rose_ros.records import SECOND, Photo

CAMERAS = ("/left/image_raw", "/right/image_raw", "/rear/image_raw/compressed")
FPS = 15
WARM_UP = 0.2  # of the run


def play(rig, done):
    players = [Player(rig.client.node, topic).wait_for_subscriber() for topic in CAMERAS]
    films = [[player.encode(f) for scene in footage.SCENES for f in footage.pan(scene, 8)] for player in players]
    start = time.time_ns()
    for index in itertools.takewhile(lambda _: not done.wait(1 / FPS), itertools.count()):
        for offset, (player, film) in enumerate(zip(players, films, strict=True)):
            player.send(film[(index + 27 * offset) % len(film)], start + index * SECOND // 2)


def ask(rig, done, calls):
    for index, name in enumerate(itertools.takewhile(lambda _: not done.is_set(), itertools.cycle(footage.THINGS))):
        try:
            rig.client.search([Photo(footage.thing(name))], latest=index % 3 == 0)
            calls.append("")
        except RoseError as error:
            calls.append(str(error))


def flatness(samples):
    """Resident MB after the warm-up, as the medians of eight equal stretches."""
    medians = [round(float(np.median(part)), 1) for part in np.array_split(samples[int(WARM_UP * len(samples)) :], 8)]
    return {
        "medians": medians,
        "spread_percent": round(100 * (max(medians) / min(medians) - 1), 1),
        "peak": round(max(samples)),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=30)
    parser.add_argument("--budget-mb", type=float, default=5)
    options = parser.parse_args()
    with Rig() as rig:
        nodes = {
            "recorder": rig.start("recorder", cameras=CAMERAS, budget_mb=options.budget_mb),
            "search": rig.start("search"),
        }
        closed, calls, done = {topic: [] for topic in CAMERAS}, [], threading.Event()
        rig.client.node.create_subscription(
            msg.Clip, "/rose/clips", lambda c: closed[c.camera].append(time.monotonic()), 99
        )
        threads = [
            threading.Thread(target=play, args=(rig, done)),
            threading.Thread(target=ask, args=(rig, done, calls)),
        ]
        for thread in threads:
            thread.start()
        began, disk, resident = time.monotonic(), 0, {name: [] for name in nodes}
        try:
            while time.monotonic() < began + 60 * options.minutes:
                time.sleep(0.1)
                disk = max(disk, folder_size(rig.memory))
                for name, node in nodes.items():
                    resident[name].append(resident_mb(node.process))
            ended, cpu = time.monotonic(), {name: round(cpu_seconds(node.process)) for name, node in nodes.items()}
        finally:
            done.set()
            for thread in threads:
                thread.join()
        exits = [node.stop() for node in nodes.values()]
        memory = Memory(rig.memory)
        cameras = {
            topic: {key: int(rig.camera(topic)[key]) for key in ("frames", "keyframes", "keyframes_dropped", "clips")}
            | {"longest_wait_for_a_clip_s": round(np.diff(sorted([began, *closed[topic], ended])).max(), 1)}
            for topic in CAMERAS
        }
        report = {
            "minutes": options.minutes,
            "cpu_seconds": cpu,
            "resident_mb": {name: flatness(samples) for name, samples in resident.items()},
            "budget_bytes": round(options.budget_mb * 1e6),
            "most_bytes_on_disk": disk,
            "largest_clip_bytes": max(size_of(memory.load(clip.id)) for clip in memory.clips()),
            "calls": len(calls),
            "failed_calls": [error for error in calls if error],
            "cameras": cameras,
            "exit_codes": exits,
            "tracebacks": sum(node.log.count("Traceback") for node in nodes.values()),
            "memory_is_sound": check(memory).ok,
        }
    print(json.dumps(report, indent=1))


if __name__ == "__main__":
    main()
