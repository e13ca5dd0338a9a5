"""A walk played in real time as a raw camera to the real nodes, with 5 s clips; then a service call for each object.

    python benchmarks/live_walk.py WALK

WALK holds walk.mp4, queries/ and truth.json. Exits with 1 unless each first clip overlaps its object's times.
"""

import argparse
import json
import math
import sys
import time
from pathlib import Path

from rig import Rig

from rose_ros.demo.__main__ import CAMERA, own_footage
from rose_ros.nodes.player import Player
from rose_ros.records import SECOND
from rose_ros.sources.photos import load_photo


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("walk", type=Path)
    walk = parser.parse_args().walk
    with Rig() as rig:
        rig.start("recorder", cameras=[CAMERA], clip_seconds=5.0)
        rig.start("search")
        start = Player(rig.client.node, CAMERA).wait_for_subscriber().play(own_footage(walk / "walk.mp4", math.inf))
        time.sleep(5)  # the silence closes the last clip
        print(
            ", ".join(
                f"{key} {rig.camera(CAMERA)[key]}" for key in ("frames", "keyframes", "keyframes_dropped", "clips")
            )
        )
        right = []
        for name, spans in json.loads((walk / "truth.json").read_text())["near_s"].items():
            match = rig.client.search([load_photo(walk / "queries" / name)]).matches[0]
            begin, end = ((stamp - start) / SECOND for stamp in (match.clip.start, match.clip.end))
            right.append(any(begin <= last and first <= end for first, last in spans))
            print(
                f"{name}: first clip {begin:.1f} to {end:.1f} s, truth {spans}, {'right' if right[-1] else 'WRONG'}; "
                f"seen {match.seen}, confidence {match.confidence:.2f}"
            )
    sys.exit(not all(right))


if __name__ == "__main__":
    main()
