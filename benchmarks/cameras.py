"""Accuracy with a mono camera, at night, in dim light and with motion blur. The photos stay as they are.

usage: python benchmarks/cameras.py SPLIT FOLDER [--short] [CONDITION...]

FOLDER keeps a memory for each condition, so that a second run only searches. `--short` keeps of each clip only the
frames with labelled objects and one second of the rest, in every condition alike.
"""

import argparse
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
from trials import ask, read_video, recorded, report

from rose_ros.bench.split import load_split
from rose_ros.demo.cameras import blurred, dim, infrared
from rose_ros.features.dino.monochrome import grey

# What is done to the frames of each clip, in turns.
CAMERAS = {
    "plain": [np.asarray],
    "grey": [grey],
    "infrared": [infrared],
    "mixed": [np.asarray, grey],
    "dim": [dim],
    "blur": [blurred],
}
GREY_PHOTOS = {"grey_photos": "plain", "all_grey": "grey"}  # conditions with grey photos, and their cameras


def shortened(split):
    """The split with its frames counted anew, and the frames that each clip keeps."""
    kept = {}
    for path in split.clips:
        labelled = {one.frame for question in split.questions for one in question.shown.get(path.name, ())}
        others = [n for n in range(len(labelled) + round(split.fps)) if n not in labelled]
        kept[path.name] = others[: round(split.fps)] + sorted(labelled)

    def renumbered(shown):
        return {name: [replace(one, frame=kept[name].index(one.frame)) for one in shown[name]] for name in shown}

    return replace(split, questions=[replace(one, shown=renumbered(one.shown)) for one in split.questions]), kept


def prepare(folder, split, condition, short=False):
    """-> the condition's memory, and the split that goes with it."""
    split, kept = shortened(split) if short else (split, {})
    camera = GREY_PHOTOS.get(condition, condition)

    def films():
        for path, alter in zip(split.clips, cycle(CAMERAS[camera])):
            frames = read_video(path)
            yield path.name, [alter(frames[n]) for n in kept.get(path.name, range(len(frames)))]

    rose = recorded(folder / f"{camera}{'-short' * short}", split, films())
    if condition in GREY_PHOTOS:
        (photos := folder / "grey-photos").mkdir(exist_ok=True)
        questions = [replace(one, photo=photos / f"{one.photo.stem}.png") for one in split.questions]
        for old, new in zip(split.questions, questions, strict=True):
            cv2.imwrite(str(new.photo), cv2.imread(str(old.photo), cv2.IMREAD_GRAYSCALE))
        split = replace(split, questions=questions)
    return rose, split


if __name__ == "__main__":
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("split", type=load_split)
    parser.add_argument("folder", type=Path)
    parser.add_argument("conditions", nargs="*")
    parser.add_argument("--short", action="store_true")
    given = parser.parse_intermixed_args()
    for name in given.conditions or [*CAMERAS, *GREY_PHOTOS]:
        rose, split = prepare(given.folder, given.split, name, given.short)
        report(name, split, [ask(rose, question) for question in split.questions])
