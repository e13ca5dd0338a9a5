"""Fits the weights in rose_ros/features/dino/calibration.py, and checks each fifth of the objects with weights that
were fitted on the rest.

usage: python benchmarks/calibrate.py SPLIT MEMORY [SPLIT MEMORY]...

Each MEMORY holds its split's clips. Give each split twice: recorded by default, and with `--detail 0`.

With `--colourless` first, it fits the weights for looks without colour. Give each split once, with the memory `grey` or
`grey-short` that benchmarks/cameras.py has made.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from cameras import shortened
from scipy.optimize import brentq, minimize
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from trials import ask, describe, report

from rose_ros import Rose, Scope
from rose_ros.bench.split import is_located, load_split
from rose_ros.features.dino import calibration
from rose_ros.records import SECOND
from rose_ros.search.candidate import Candidate
from rose_ros.search.effort import PHOTOS

STEPS = "spot", "glance", "study"
SPOTS, LOOKED_AT = 120, 40  # for each query
FOLDS = 5
FIRMNESS = 0.1  # strong regularisation: there are only about a hundred objects, and the measures overlap
# A small object is hard to confirm and a large one easy to mistake for its like, so those cases weigh more.
STRICT_HIT, LENIENT_MISS = 1.5, 2.0
SHIFT = 0.6  # log odds, which puts the chosen balance of misses and false alarms at a confidence of 0.7
UNZOOMED_SHIFT = 0.1  # more without windows, since fewer spots are then confirmed, rightly or wrongly
SMEAR_SHIFT = 1.1  # what motion blur takes from a look, as far as false alarms stay under a tenth in cameras.py
COLOURLESS_LOOKS = 22, 7  # for each query: glances, and studies of the best of those
COLOURLESS_SHIFT = 1.5  # the study's, at which under a tenth of the answers have a false alarm
GREY_PHOTO_SHIFT = -0.6  # keeps it so for a grey photo, in grey footage; half of it does in colour


def all_looks(verifier, spots):
    for rank, (one, spot) in enumerate(spots):
        looks = [verifier.begin(spot.area, spot.score, spot.contrast, spot.zoomed)]
        while rank < LOOKED_AT and not looks[-1].final and looks[-1].odds > -6 - 99 * (len(looks) == 1):
            looks.append(verifier.step(one.picture(spot.keyframe), looks[-1]))
        yield looks


def colourless_looks(verifier, spots):
    """Without colour most spots pass a glance, so only the best are studied."""
    looks = [[verifier.begin(spot.area, spot.score, spot.contrast, spot.zoomed)] for _, spot in spots]
    for count in COLOURLESS_LOOKS:
        furthest = max(map(len, looks))
        for n in sorted(range(len(looks)), key=lambda n: (len(looks[n]) < furthest, -looks[n][-1].odds))[:count]:
            looks[n].append(verifier.step(spots[n][0].picture(spots[n][1].keyframe), looks[n][-1]))
    for first, *others in looks:
        own = {name.removeprefix("own_"): value for name, value in verifier.unscaled(first.measures).items()}
        yield [replace(first, measures=first.measures | own), *others]


def examples(rose, split, question, take_looks):
    """For each step, (whether it is the object, weight, measures) of the likeliest spots."""
    query, searcher = rose.pipeline.front_end.prepare(describe(rose.pipeline, question.photo)), rose._load()
    verifier = rose.pipeline.front_end.verifier(query)
    clips = (
        Candidate(ranked, rose.memory, rose.pipeline.model, Scope())
        for ranked in searcher.ranker.rank(query, Scope(), PHOTOS.pools[0])
    )
    clips = [one for one in clips if Path(one.clip.source).name not in question.unsure]
    spots = sorted(((one, spot) for one in clips for spot in one.spots(verifier.detectors)), key=lambda x: -x[1].score)
    found = {step: [] for step in STEPS}
    for (one, spot), looks in zip(spots, take_looks(verifier, spots[:SPOTS]), strict=False):
        shown = question.shown.get(Path(one.clip.source).name, [])
        for step, look in zip(STEPS, looks, strict=False):
            sighting = one.sighting(spot.keyframe, look.area)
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
        rows = [row for found in by_query for row in found[step]]
        fitted[step] = regress(getattr(calibration.SHIPPED, step), [row for row in rows if not row[2]["unzoomed"]])
        extra = extra_offset(fitted[step], [row for row in rows if row[2]["unzoomed"]])
        fitted[step]["unzoomed"] = round(extra + UNZOOMED_SHIFT * (step == "study"), 2)
        if step != "spot":
            fitted[step]["smear"] = SMEAR_SHIFT
    return fitted


def fit_colourless(by_query):
    fitted = {}
    for step in STEPS:
        rows = [row for found in by_query for row in found[step]]
        queries = np.repeat(np.arange(len(by_query)), [len(found[step]) for found in by_query])
        fitted[step] = regress(getattr(calibration.COLOURLESS, step), rows, queries if step == "study" else None)
    fitted["study"]["grey_photo"] = GREY_PHOTO_SHIFT
    return fitted


def regress(shipped, rows, queries=None):
    """New weights for the measures in `shipped`. With each row's query, they are fitted to whole answers."""
    names = [name for name in shipped if name not in ("offset", "unzoomed", "smear", "grey_photo")]
    right, weights, measures = map(np.array, zip(*rows, strict=True))
    values = np.array([[one[name] for name in names] for one in measures])
    mean, spread = values.mean(axis=0), values.std(axis=0)
    if queries is None:
        model = LogisticRegression(C=FIRMNESS).fit((values - mean) / spread, right, weights)
        slopes, offset = model.coef_[0], model.intercept_[0] + SHIFT
    else:
        *slopes, offset = by_answers((values - mean) / spread, right, queries)
        offset += COLOURLESS_SHIFT
    slopes = (slopes / spread).round(2)
    return dict(zip(names, slopes.tolist(), strict=True)) | {"offset": round(float(offset - slopes @ mean), 2)}


def by_answers(values, right, queries):
    """Slopes and an offset under which each query's best right look is high, and its best wrong one low.

    Without colour many views of an object cannot be told from a look-alike, and a fit to every look makes all of them
    doubtful.
    """

    def loss(fit):
        shares, total = np.exp(2 * (values @ fit[:-1] + fit[-1])), fit[:-1] @ fit[:-1] * 0.3 / FIRMNESS
        for these, sign, cost in (right, -1, 1), (~right, 1, LENIENT_MISS):
            sums = np.bincount(queries[these], shares[these])
            total += cost * np.logaddexp(0, sign * np.log(sums[sums > 0]) / 2).sum()  # of a soft maximum
        return total

    return minimize(loss, np.zeros(values.shape[1] + 1), method="L-BFGS-B").x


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
    name, take_looks, fitter = "SHIPPED", all_looks, fit
    if paths[0] == "--colourless":
        name, take_looks, fitter, paths = "COLOURLESS", colourless_looks, fit_colourless, paths[1:]
    pairs = [(Rose(memory), load_split(split)) for split, memory in zip(paths[::2], paths[1::2], strict=True)]
    pairs = [(rose, shortened(one)[0] if rose.memory.folder.name.endswith("-short") else one) for rose, one in pairs]
    cases = [(rose, split, question) for rose, split in pairs for question in split.questions]
    found = [examples(*case, take_looks) for case in cases]
    for step, weights in fitter(found).items():
        print(f"{step}={weights},", flush=True)

    # Splits may share an object under two prefixes, which must then be in one fold.
    folds = np.unique([question.object.split("-", 1)[-1] for *_, question in cases], return_inverse=True)[1] % FOLDS
    results = {}
    for fold in range(FOLDS):
        others = [one for one, own in zip(found, folds, strict=True) if own != fold]
        setattr(calibration, name, replace(getattr(calibration, name), **fitter(others)))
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
