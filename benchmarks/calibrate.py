"""Fits the weights in rose_ros/features/dino/calibration.py, and checks each fifth of the objects with weights that
were fitted on the rest.

usage: python benchmarks/calibrate.py SPLIT MEMORY [SPLIT MEMORY]...

Each MEMORY holds its split's clips. Give each split twice: recorded by default, and with `--detail 0`.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from trials import ask, describe, report

from rose_ros import Rose, Scope
from rose_ros.bench.split import is_located, load_split
from rose_ros.features.dino import calibration
from rose_ros.records import SECOND
from rose_ros.search.candidate import Candidate
from rose_ros.search.searcher import POOLS

STEPS = "spot", "glance", "study"
SPOTS, LOOKED_AT = 120, 40  # for each query
FOLDS = 5
FIRMNESS = 0.1  # strong regularisation: there are only about a hundred objects, and the measures overlap
# A small object is hard to confirm and a large one easy to mistake for its like, so those cases weigh more.
STRICT_HIT, LENIENT_MISS = 1.5, 2.0
SHIFT = 0.6  # log odds, which puts the chosen balance of misses and false alarms at a confidence of 0.7
UNZOOMED_SHIFT = 0.1  # more without windows, since fewer spots are then confirmed, rightly or wrongly


def examples(rose, split, question):
    """For each step, (whether it is the object, weight, measures) of the likeliest spots."""
    query, searcher = describe(rose.pipeline, question.photo), rose._load()
    verifier = rose.pipeline.front_end.verifier(query)
    clips = (
        Candidate(ranked, rose.memory, rose.pipeline.model, Scope())
        for ranked in searcher.ranker.rank(query, Scope(), POOLS[0])
    )
    clips = [one for one in clips if Path(one.clip.source).name not in question.unsure]
    spots = sorted(((one, spot) for one in clips for spot in one.spots(verifier.detectors)), key=lambda x: -x[1].score)
    found = {step: [] for step in STEPS}
    for rank, (one, spot) in enumerate(spots[:SPOTS]):
        looks = [verifier.begin(spot.area, spot.score, spot.contrast, spot.zoomed)]
        while rank < LOOKED_AT and not looks[-1].final and looks[-1].odds > -6 - 99 * (len(looks) == 1):
            looks.append(verifier.step(one.picture(spot.keyframe), looks[-1]))
        shown = question.shown.get(Path(one.clip.source).name, [])
        for step, look in zip(STEPS, looks, strict=False):
            sighting = one.sighting(spot.keyframe, look.area, False, False)
            match = {"box": sighting.box, "offset_s": (sighting.stamp - one.clip.origin) / SECOND}
            right = is_located(match, shown, split.fps)
            if right or split.strict or not shown:  # otherwise the labels do not say
                found[step].append((right, look.measures))
    return {step: weighted(rows, split.strict) for step, rows in found.items()}


def weighted(rows, strict):
    share = min(1, 3 / max(1, sum(right for right, _ in rows)))  # an object in many clips must not outvote the rest
    hit, miss = (STRICT_HIT * share, 1) if strict else (share, LENIENT_MISS)
    return [(right, hit if right else miss, measures) for right, measures in rows]


def fit(by_query):
    """Keyframes without windows, whose pictures are softer, then get an offset of their own."""
    fitted = {}
    for step in STEPS:
        names = [name for name in getattr(calibration.SHIPPED, step) if name not in ("offset", "unzoomed")]
        rows = [row for found in by_query for row in found[step]]
        right, weights, measures = zip(*(row for row in rows if not row[2]["unzoomed"]), strict=True)
        values = np.array([[one[name] for name in names] for one in measures])
        mean, spread = values.mean(axis=0), values.std(axis=0)
        model = LogisticRegression(C=FIRMNESS).fit((values - mean) / spread, right, weights)
        slopes = (model.coef_[0] / spread).round(2)
        offset = round(float(model.intercept_[0] - slopes @ mean + SHIFT), 2)
        fitted[step] = dict(zip(names, slopes.tolist(), strict=True)) | {"offset": offset}
        extra = extra_offset(fitted[step], [row for row in rows if row[2]["unzoomed"]])
        fitted[step]["unzoomed"] = round(extra + UNZOOMED_SHIFT * (step == "study"), 2)
    return fitted


def extra_offset(fitted, rows):
    """The one at which as many of these spots are expected to be right as are."""
    if not rows:
        return 0.0
    right, weights, measures = map(np.array, zip(*rows, strict=True))
    odds = np.array([calibration.weigh(fitted, one) for one in measures]) - SHIFT
    return round(brentq(lambda extra: weights @ (expit(odds + extra) - right), -5, 5), 2)


def rejudged(result, bar):
    matches = [match | {"seen": match["checked"] and match["confidence"] >= bar} for match in result["matches"]]
    return result | {"seen": any(match["seen"] for match in matches), "matches": matches}


def main(*paths):
    pairs = [(Rose(memory), load_split(split)) for split, memory in zip(paths[::2], paths[1::2], strict=True)]
    cases = [(rose, split, question) for rose, split in pairs for question in split.questions]
    found = [examples(*case) for case in cases]
    for step, weights in fit(found).items():
        print(f"{step}={weights},", flush=True)

    # Splits may share an object under two prefixes, which must then be in one fold.
    folds = np.unique([question.object.split("-", 1)[-1] for *_, question in cases], return_inverse=True)[1] % FOLDS
    results = {}
    for fold in range(FOLDS):
        others = [one for one, own in zip(found, folds, strict=True) if own != fold]
        calibration.SHIPPED = replace(calibration.SHIPPED, **fit(others))
        results |= {
            (rose, one.photo): ask(rose, one) for (rose, _, one), own in zip(cases, folds, strict=True) if own == fold
        }
    for rose, split in pairs:
        own = [results[rose, question.photo] for question in split.questions]
        report(f"{rose.memory.folder.name}, objects left out of the fit", split, own)
        for bar in 0.5, 0.6, 0.8, 0.9:
            report(f"  at min_confidence {bar}", split, [rejudged(result, bar) for result in own])


if __name__ == "__main__":
    main(*sys.argv[1:])
