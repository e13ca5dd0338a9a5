"""How far away a thing of a mug's size is found, by the camera's resolution.

usage: python benchmarks/reach.py SPLIT TRACK WALK_VIDEO

Each object of the track is cut from one photo, scaled to 10 cm as a camera of 67 degrees sees it, and put into one
frame of the walk. It is asked for with another photo.
"""

import math
import sys
import tempfile

import numpy as np
from patrol_laps import cut_out, paste
from trials import read_video, record

from rose_ros import Rose, Scope, pixels
from rose_ros.bench.split import load_split

SIDE_M, VIEW = 0.1, 2 * math.tan(math.radians(67 / 2))
DISTANCES, SIZES = (0.5, 1, 1.5, 2, 3, 4), ((640, 480), (1920, 1080))


def main(folder, track, walk):
    photos, frames, random = {}, read_video(walk), np.random.default_rng(0)
    for question in (one for one in load_split(folder).questions if one.track == track):
        photos.setdefault(question.object, []).append(question.photo)
    for size in SIZES:
        found = dict.fromkeys(DISTANCES, 0)
        for shown, asked, *_ in photos.values():
            with tempfile.TemporaryDirectory() as scratch, Rose(scratch) as rose:
                sprite, chosen = cut_out(rose.pipeline.front_end.backbone, shown), random.permutation(len(frames))
                rose.teach("it", asked)
                for metres, n in zip(DISTANCES, chosen, strict=False):
                    image, middle = pixels.resize(frames[n], *size), random.uniform(0.2, 0.8, 2) * size
                    paste(sprite, image, middle, SIDE_M / metres / VIEW * size[0])
                    record(rose, [(str(metres), [image])], 1)
                    first = rose.search(name="it", scope=Scope(camera=str(metres))).matches[0]
                    x, y, width, height = first.sighting.box
                    found[metres] += bool(first.seen and x <= middle[0] <= x + width and y <= middle[1] <= y + height)
        print(f"{size}, of {len(photos)} objects, by metres: {found}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
