"""The second look: a spot in a picture is enlarged, described again and compared with the object."""

import math
from functools import partial
from statistics import fmean

import numpy as np

from rose_ros import pixels
from rose_ros.features.dino import background, calibration, colour, templates
from rose_ros.features.dino.backbone import Backbone
from rose_ros.features.dino.crops import describe_crop
from rose_ros.features.dino.matching import Matcher
from rose_ros.features.protocol import Look, Query
from rose_ros.pictures import Picture
from rose_ros.records import WHOLE, Area

# Patches, and the crop's width against the object's core. The surroundings compete for the matches, which tells a
# true likeness from the best of a poor lot.
GLANCE, STUDY = (81, 1.8), (225, 1.9)
# The spot of a large object may be just one part of it. Where the atoms promise much and the glance finds less than
# they did, and less than SURE log odds, it is taken again this many times as wide.
WIDER, SURE = (2.5, 6), 2.0
ASPECT = 1.4
LEAST_SIDE = 10  # px of the picture: the least that an object is taken to span
SIZES = (16, 128)  # px of the picture: the range in which the weight of the size was fitted
VIEWS_STUDIED = 2  # of several: those that are most like the spot


class DinoVerifier:
    """A glance dismisses most spots and frames the object in the rest; those are then studied closely."""

    def __init__(self, backbone: Backbone, query: Query) -> None:
        self._backbone, self._fitted = backbone, calibration.SHIPPED
        views = templates.from_arrays(query.templates)
        self._views = [[Matcher(view[variant]) for variant in templates.VARIANTS] for view in views]
        self.spent = 0
        directions = background.discriminants(query.parts)
        # In units of what ordinary regions reach by chance, so that parts, and whole queries, compare.
        self.detectors = Query(directions / background.chance(directions)[:, None], query.weights)
        self._traits = {
            "commonness": float(query.weights @ background.chance(query.parts)),
            "plainness": fmean(view[0].plainness for view in self._views),
        }

    def least_score(self, zoomed: bool) -> float:
        lacking = (
            self._fitted.worth_a_glance[zoomed] - self.begin(WHOLE, 0, 0, zoomed).odds
        )  # contrast only lowers odds
        return lacking / self._fitted.spot["score"]

    def begin(self, area: Area, score: float, contrast: float, zoomed: bool) -> Look:
        measures = {"score": score, "contrast": contrast, "unzoomed": float(not zoomed)} | self._traits
        odds = calibration.weigh(self._fitted.spot, measures)
        return Look(area, odds, odds >= self._fitted.worth_a_glance[zoomed], measures=measures)

    def step(self, picture: Picture, look: Look) -> Look:
        if look.steps:
            return self._look(picture, look, *STUDY)
        (patches, margin), best = GLANCE, self._look(picture, look, *GLANCE)
        for wider in WIDER:
            if best.odds < min(look.odds, SURE) and look.odds > 0:
                best = max(best, self._look(picture, look, patches, margin * wider), key=lambda one: one.odds)
        return best

    def _look(self, picture: Picture, look: Look, patches: int, margin: float) -> Look:
        final = look.steps > 0
        box = pixels.frame_box(look.area, picture.size, margin, ASPECT, LEAST_SIDE * margin)
        crop = describe_crop(self._backbone, picture.render(box), patches)
        self.spent += len(crop.tokens)

        responses = self.detectors.parts @ crop.rows(colour.cast(picture.whole)).T
        known = look.measures | {
            "size": math.log(np.clip(math.sqrt(box[2] * box[3]) / margin, *SIZES)),
            "parts": float(self.detectors.weights @ responses.max(axis=1)),
        }
        weigh = partial(calibration.weigh, self._fitted.study if final else self._fitted.glance)
        tried = sorted(
            ((view, [view[0].measure(crop)]) for view in self._views), key=lambda one: -weigh(known | one[1][0])
        )
        if final:
            tried = [
                (view, first + [other.measure(crop) for other in view[1:]]) for view, first in tried[:VIEWS_STUDIED]
            ]
        means = ((view, known | {name: fmean(one[name] for one in each) for name in each[0]}) for view, each in tried)
        view, measures = max(means, key=lambda one: weigh(one[1]))
        odds, area = weigh(measures), pixels.area_in(view[0].locate(crop), pixels.box_area(box, picture.size))
        return Look(area, odds, not final and odds >= self._fitted.worth_a_study, look.steps + 1, final, measures)
