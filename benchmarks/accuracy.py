"""Accuracy on a labelled split as it is, and under other settings and conditions.

usage: python benchmarks/accuracy.py SPLIT FOLDER [CONDITION...]

FOLDER keeps a memory for each condition, so that a second run only searches.
"""

import sys
from collections import Counter
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np
from trials import ask, read_video, recorded, report

from rose_ros.bench.split import is_located, load_split

WIDTHS = (0, 0.04, 0.06, 0.1, 0.2, 1.01)  # of the frame


def films(split):
    return ((path.name, read_video(path)) for path in split.clips)


def run(folder, split, added, **settings):
    rose = recorded(folder, split, added, **settings)
    report(folder.name, split, results := [ask(rose, question) for question in split.questions])
    verdicts = dict(Counter(result["verdict"] for result in results))
    print(f"  {rose.memory.usage()[1] / len(rose.clips()) / 1000:.0f} KB a clip; {verdicts}", flush=True)
    return results


def plain(folder, split):
    """Also by the object's greatest width in a clip, and by confidence."""
    results, shown, checked = run(folder / "plain", split, films(split)), [], []
    widths = {path.name: read_video(path)[0].shape[1] for path in split.clips}
    for question, result in zip(split.questions, results, strict=True):
        confirmed = set()
        for match in result["matches"]:
            appearances = question.shown.get(name := Path(match["source"]).name, [])
            right = is_located(match, appearances, split.fps) if split.strict else bool(appearances)
            confirmed |= {name} if right and match["seen"] else set()
            checked += [(match["confidence"], right)] if match["checked"] and name not in question.unsure else []
        shown += [
            (max(one.box[2] for one in appearances) / widths[name], name in confirmed)
            for name, appearances in question.shown.items()
        ]
    for label, cases, edges in ("width", shown, WIDTHS), ("confidence", checked, (0, 0.1, 0.4, 0.7, 0.9, 1.01)):
        for low, high in pairwise(edges):
            if within := [right for value, right in cases if low <= value < high]:
                print(f"  {label} {low} to {min(high, 1)}: {np.mean(within):.2f} of {len(within)}")


def detail(folder, split):
    for value in 0, 0.5, 2:
        run(folder / f"detail-{value}", split, films(split), detail=value)


def views(folder, split):
    """All of an object's photos as one query."""
    rose, firsts = recorded(folder / "plain", split, films(split)), {one.object: one for one in split.questions}
    results = [ask(rose, one, [q.photo for q in split.questions if q.object == name]) for name, one in firsts.items()]
    report("views", replace(split, questions=list(firsts.values())), results)


def no_pictures(folder, split):
    run(folder / "no_pictures", split, films(split), pictures=False)


if __name__ == "__main__":
    conditions = {test.__name__: test for test in (plain, detail, views, no_pictures)}
    for name in sys.argv[3:] or conditions:
        conditions[name](Path(sys.argv[2]), load_split(sys.argv[1]))
