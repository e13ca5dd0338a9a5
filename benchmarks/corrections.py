"""What one confirmation and one rejection do for a taught object.

usage: python benchmarks/corrections.py MEMORY SPLIT TRACK

MEMORY holds the split's clips, and is copied. Each photo of the track is taught and searched for. The best match that
is right is then taught too, and the best that is wrong is rejected. Errors are counted before and after in all the
other clips: those that show the object and are not seen, and those that are seen wrongly.
"""

import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from rose_ros import Rose
from rose_ros.bench.split import is_located, judge, load_split
from rose_ros.cli.answers import answer_json


def ask(rose):
    return answer_json("it", rose.search(name="it", top_k=1000))


def clip_of(match):
    return Path(match["source"]).name


def errors(split, question, answer):
    """Clips missed, clips seen wrongly, and what the average precision lacks."""
    right = {clip_of(one) for one in answer["matches"] if one["seen"] and is_right(split, question, one)}
    claimed = {clip_of(one) for one in answer["matches"] if one["seen"]} - question.unsure
    precision = judge(question, answer, split.fps, split.strict).get("mAP", 1)
    return len(question.shown.keys() - right), len(claimed - right), 1 - precision


def is_right(split, question, match):
    shown = question.shown.get(clip_of(match))
    return bool(shown) and (not split.strict or is_located(match, shown, split.fps))


def correct(rose, split, question):
    """Errors before and after, or None if the answer has no right match to confirm."""
    rose.teach("it", question.photo, replace=True)
    before = ask(rose)
    matches = [one for one in before["matches"] if clip_of(one) not in question.unsure]
    right = next((one for one in matches if is_located(one, question.shown.get(clip_of(one), []), split.fps)), None)
    wrong = next(one for one in matches if not is_right(split, question, one))
    if right is None:
        return None
    rose.teach("it", matches=right["match_id"])
    rose.reject("it", wrong["match_id"])
    used = {clip_of(right), clip_of(wrong)}
    shown = {clip: each for clip, each in question.shown.items() if clip not in used}
    others = replace(question, shown=shown, unsure=question.unsure | used)
    return [errors(split, others, answer) for answer in (before, ask(rose))]


def main(memory, folder, track):
    split = load_split(folder)
    with tempfile.TemporaryDirectory() as scratch, Rose(shutil.copytree(memory, Path(scratch, "memory"))) as rose:
        tried = [correct(rose, split, one) for one in split.questions if one.track == track and one.shown]
    counted = np.array([one for one in tried if one])
    print(f"{len(counted)} of {len(tried)} queries had a match to confirm")
    for when, (missed, false, lacking) in zip(("before", "after"), counted.sum(axis=0), strict=True):
        print(f"{when}: {missed:.0f} missed, {false:.0f} seen wrongly, mAP {1 - lacking / len(counted):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
