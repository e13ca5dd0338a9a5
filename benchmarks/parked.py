"""Bytes of a parked camera with sensor noise and flicker beside a moving one, and an object then put down.

usage: python benchmarks/parked.py WALK_VIDEO [MINUTES]
"""

import sys
import tempfile

import numpy as np
from trials import read_video, record

from rose_ros import Rose
from rose_ros.demo import footage

FPS = 5


def disturbed(image, rng):
    """Noise of 6 grey levels, flicker of 8 % and rolling bands of 6 %."""
    bands = 0.06 * np.sin(np.arange(len(image)) / 20 + rng.uniform(0, 7))[:, None, None]
    gain = (rng.uniform(0.92, 1.08) + bands).astype(np.float32)
    return (image * gain + 6 * rng.standard_normal(image.shape, np.float32)).clip(0, 255).astype(np.uint8)


def main(walk, minutes=10):
    frames, rng, count = read_video(walk), np.random.default_rng(0), round(float(minutes) * 60 * FPS)
    view = frames[len(frames) // 2]
    with_cup = footage.place(view, "cup", (340, 220, 96, 88))
    parked = (disturbed(view if n < count else with_cup, rng) for n in range(count + 3 * FPS))
    with tempfile.TemporaryDirectory() as folder:
        films = {"empty": [], "moving": [("walk", frames)], "parked": [("parked", parked)]}
        sizes = {}
        for name, film in films.items():
            with record(Rose(f"{folder}/{name}"), film, FPS).memory as memory:
                memory.tidy()
                sizes[name] = memory.usage()[1]
        moving, still = (sizes["moving"] - sizes["empty"]) / len(frames), (sizes["parked"] - sizes["empty"]) / count
        print(f"moving {moving * FPS * 3.6e-3:.1f} MB an hour, parked {still * FPS * 3.6e-3:.2f}: {still / moving:.2%}")
        best = Rose(f"{folder}/parked").search(footage.thing("cup")).matches[0]
        print(f"the cup, put down at {count / FPS:.0f} s: seen {best.seen} at {best.sighting.stamp / 1e9:.1f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
