"""Fits the weights in rose_ros/search/odds.py, and checks each fifth of the objects with weights fitted on the rest.

usage: python benchmarks/calibrate.py SPLIT MEMORY [CLIP...]

MEMORY holds the split's clips. CLIPs have wrong labels: they are left out of the fit, but not out of the check.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
from scipy.special import logit
from sklearn.linear_model import LogisticRegression
from trials import Trials, report

from rose_ros import Rose, Scope
from rose_ros.bench.split import load_split
from rose_ros.features.dino import calibration as odds
from rose_ros.features.dino.verifier import WORTH_STUDY, Looker
from rose_ros.pixels import frame_box
from rose_ros.records import SECOND
from rose_ros.search.candidate import Candidate
from rose_ros.search.searcher import POOL, Searcher

LOOKED_AT = 14  # clips for each query
FOLDS = 5
FIRMNESS = 0.1  # strong regularisation: there are only a few dozen objects, and the measures overlap


def examples(searcher, query, question, fps, ignored):
    """(name of the weights, whether it is the object, measures)."""
    looker = Looker(searcher.pipeline.front_end, query)
    for rank, ranked in enumerate(searcher.ranker.rank(query, Scope(), POOL)):
        name = Path(ranked.clip.source).name
        if name in ignored or name in question.unsure:
            continue
        candidate = Candidate(ranked, searcher.memory, searcher.pipeline.model, query, Scope())
        spot, shown = candidate.spot, question.shown.get(name, [])
        yield "UNCHECKED", bool(shown), [spot.score]
        keyframe = searcher.memory.keyframes(ranked.clip.id)[spot.keyframe]
        x, y, width, height = frame_box(spot.area, keyframe.size)
        frame = round((keyframe.stamp - ranked.clip.origin) * fps / SECOND)
        boxes = [one.box for one in shown if one.frame == frame]
        on_it = any(0 <= x + width / 2 - left <= w and 0 <= y + height / 2 - top <= h for left, top, w, h in boxes)
        if rank < LOOKED_AT and on_it == bool(shown):  # a wrong place in a right clip teaches nothing
            glance = looker.examine(candidate.image(spot), spot.area, spot.score, studied=False)
            yield "GLANCE", on_it, glance.measures
            if glance.odds > WORTH_STUDY - 1:
                yield (
                    "STUDY",
                    on_it,
                    looker.examine(candidate.image(spot), glance.area, spot.score, studied=True).measures,
                )


def fit(by_query):
    fitted = {}
    for name in "GLANCE", "STUDY", "UNCHECKED":
        rows = []
        for found in by_query:
            own = [(right, measures) for kind, right, measures in found if kind == name]
            share = min(
                1, 3 / max(1, sum(right for right, _ in own))
            )  # an object in many clips must not outvote the rest
            rows += [(right, share if right else 1, measures) for right, measures in own]
        right, weights, measures = map(np.array, zip(*rows, strict=True))
        mean, spread = measures.mean(axis=0), measures.std(axis=0)
        model = LogisticRegression(C=FIRMNESS).fit((measures - mean) / spread, right, weights)
        slopes = model.coef_[0] / spread
        fitted[name] = tuple(round(float(value), 2) for value in (*slopes, model.intercept_[0] - slopes @ mean))
    return fitted


def rejudged(result, bar):
    chances = [logit(match["confidence"]) if match["checked"] else -99 for match in result["matches"]]
    seen = [odds.is_seen(chance, max(chances), bar) for chance in chances]
    matches = [match | {"seen": own} for match, own in zip(result["matches"], seen, strict=True)]
    return result | {"seen": any(seen), "matches": sorted(matches, key=lambda match: not match["seen"])}


def main(split_folder, memory, *ignored):
    split, trials = load_split(split_folder), Trials(tempfile.gettempdir())
    searcher = Searcher(Rose(memory).memory, trials.pipeline)
    found = [list(examples(searcher, trials.query(one.photo), one, split.fps, ignored)) for one in split.questions]
    for name, weights in fit(found).items():
        print(name, "=", weights, flush=True)

    folds, results = np.unique([question.object for question in split.questions], return_inverse=True)[1] % FOLDS, []
    for fold in range(FOLDS):
        vars(odds).update(fit([one for one, own in zip(found, folds, strict=True) if own != fold]))
        results += [trials.ask(searcher, one) for one, own in zip(split.questions, folds, strict=True) if own == fold]
    report("objects left out of the fit", split, results)
    for bar in 0.4, 0.5, 0.6, 0.7, 0.8, 0.9:
        report(f"  at min_confidence {bar}", split, [rejudged(result, bar) for result in results])


if __name__ == "__main__":
    main(*sys.argv[1:])
