"""How often "gone" is right and wrong. Cut-out photos stand in a drive's room, in colour and in depth; from half-time
on they stay, are removed, change places, have a person standing before them, or stay in a dim and blurred view.

usage: python benchmarks/moving.py DRIVE [ROUNDS]

The drive's own objects never move, and are asked for too in those last two cases.
"""

import json
import sys
import tempfile
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from rose_ros import Rose, Settings, pixels
from rose_ros.demo import footage
from rose_ros.geometry import depth
from rose_ros.geometry.lens import Lens
from rose_ros.recording import replay
from rose_ros.records import WHOLE, Frame, Recording
from rose_ros.sources.finding import find_sources
from rose_ros.sources.footage import Taken
from rose_ros.sources.reading import read

THINGS = "cup", "cat", "helmet", "shuttle", "motorcycle"
HALF, ABOVE = 0.16, 0.4  # m: half a cut-out's side, and its height over one of the drive's objects
NEAR = 0.4  # m


def staged(frame, sprites, murky=False):
    """`sprites` are (image, point, half width and height in metres, metres towards the camera)."""

    def draw(image, metres, lens):
        for sprite, point, half, nearer in sprites:
            middle, ahead = lens.project(point)
            if (ahead := ahead - nearer) < 0.5:
                continue
            reach = np.divide(half, ahead) * lens.focal
            x, y = ((np.arange(n) + 0.5) / n for n in pixels.size_of(image))
            u, v = (x - middle[0]) / reach[0] / 2 + 0.5, (y - middle[1]) / reach[1] / 2 + 0.5
            shown = ((u >= 0) & (u < 1)) & ((v >= 0) & (v < 1))[:, None] & ~(metres < ahead - 0.1)
            small = pixels.resize(sprite, *np.maximum(2, 2 * reach * pixels.size_of(image)).astype(int).tolist())
            rows, columns = np.nonzero(shown)
            image[shown] = small[(v[rows] * small.shape[0]).astype(int), (u[columns] * small.shape[1]).astype(int)]
            metres[shown] = ahead

    def render():
        image, viewpoint = frame.decode().copy(), frame.locate()
        if not viewpoint.depth:
            return image, viewpoint
        grid = depth.within(viewpoint.depth, WHOLE).reshape(depth.ROWS, depth.COLUMNS)
        height, width = image.shape[:2]
        metres = grid[np.ix_(np.arange(height) * depth.ROWS // height, np.arange(width) * depth.COLUMNS // width)]
        draw(image, metres, lens := Lens.of(viewpoint))
        image = cv2.blur(image, (11, 3)) // 3 if murky else image
        return image, replace(viewpoint, depth=depth.pack(metres, lens, lens))

    return Frame(frame.stamp, lambda: render()[0], lambda: render()[1])


def scenes(points):
    """For each fate, what stands where in the second half."""
    person = footage.scene("park")[50:, :330]
    stay = [(footage.thing(name), point, (HALF, HALF), 0) for name, point in zip(THINGS, points, strict=True)]
    moved = [(image, points[n - 1], *rest) for n, (image, _, *rest) in enumerate(stay)]
    hidden = stay + [(person, point, (0.25, 0.5), 0.6) for point in points]
    return {"stays": stay, "removed": [], "moved": moved, "hidden": hidden, "murky": stay}


def main(drive, rounds=2):
    drive, counts, rng = Path(drive), Counter(), np.random.default_rng(0)
    truth, (source,) = json.loads((drive / "truth.json").read_text()), find_sources(drive / "bag")
    taken = [item for item in read(source, Settings()) if isinstance(item, Taken)]
    half = taken[len(taken) // 2].frame.stamp
    for _ in range(int(rounds)):
        points = []
        for point in rng.permutation([one["point"] for one in truth["objects"].values()]) + np.array([0, 0, ABOVE]):
            points += [point] if all(np.linalg.norm(point - other) > 1 for other in points) else []
        fates = scenes(points := points[: len(THINGS)])
        for fate, later in fates.items():
            halves = partial(staged, sprites=fates["stays"]), partial(staged, sprites=later, murky=fate == "murky")
            film = (replace(one, frame=halves[one.frame.stamp >= half](one.frame)) for one in taken)
            with tempfile.TemporaryDirectory() as folder, Rose(folder) as rose:
                rose.memory.adopt(rose.pipeline.identity)
                for step in replay.cut(
                    source, film, rose.settings, partial(replay.Learner, rose.pipeline, rose.memory.has)
                ):
                    if isinstance(step, Recording):
                        rose.memory.put(step)
                asked = [
                    (fate, footage.thing(name)[:, ::-1], point) for name, point in zip(THINGS, points, strict=True)
                ]
                if fate in ("hidden", "murky"):
                    asked += [
                        (f"own, {fate}", drive / "queries" / name, one["point"])
                        for name, one in truth["objects"].items()
                    ]
                for n, (kind, photo, point) in enumerate(asked):
                    places = rose.search(photo, latest=True).places
                    near = [one for one in places if np.linalg.norm(np.subtract(one.position.point, point)) < NEAR]
                    counts[kind, "cases"] += 1
                    counts[kind, "placed"] += bool(near)
                    counts[kind, "gone"] += any(one.gone_since for one in near)
                    counts[kind, "gone too early"] += any(one.gone_since and one.gone_since < half for one in near)
                    if kind in ("removed", "moved"):
                        counts[kind, "seen there afterwards"] += any(one.last_seen >= half for one in near)
                    if kind == "moved":
                        leads = places and np.linalg.norm(places[0].position.point - points[n - 1]) < NEAR
                        counts[kind, "new place first"] += bool(leads)
    for kind in dict.fromkeys(kind for kind, _ in counts):
        print(f"{kind}:", ", ".join(f"{name} {count}" for (own, name), count in counts.items() if own == kind))


if __name__ == "__main__":
    main(*sys.argv[1:])
