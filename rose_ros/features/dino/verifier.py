"""The second look: a spot in a picture is enlarged, described again and compared with the object."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean
from weakref import WeakKeyDictionary

import numpy as np

from rose_ros import pixels
from rose_ros.features.dino import background, calibration, colour, monochrome, templates
from rose_ros.features.dino.backbone import Backbone
from rose_ros.features.dino.crops import Crop, describe_crop
from rose_ros.features.dino.matching import Matcher
from rose_ros.features.dino.smear import smear
from rose_ros.features.dino.templates import Template
from rose_ros.features.protocol import Colourless, Look, Query
from rose_ros.pictures import Picture
from rose_ros.records import WHOLE, Area, Arrays, Floats

# Patches, and the crop's width against the object's core. The surroundings compete for the matches, which tells a
# true likeness from the best of a poor lot.
GLANCE, STUDY = (81, 1.8), (225, 1.9)
# The spot of a large object may be just one part of it. Where the atoms promise much and the glance finds less than
# they did, and less than SURE log odds, it is taken again this many times as wide.
WIDER, SURE = (2.5, 6), 2.0
ASPECT = 1.4
LEAST_SIDE = 10  # px of the picture: the least that an object is taken to span
SIZES = (16, 128)  # px of the picture: the range in which the weight of the size was fitted
UNIFORMITY, SYMMETRY = (0.57, 0.88), (0.89, 0.956)  # the same for those
SMEAR_BOX = 2.0, ASPECT, 40  # margin, aspect and least side of where motion blur is measured
RECORDED = 1.3  # log odds that a view from a stored picture gains on any spot, by sharing its camera and codec
VIEWS_STUDIED = 2  # of several: those that are most like the spot


@dataclass(frozen=True)
class Sight:
    """A spot as the network saw it, before it is compared with any view."""

    crop: Crop
    area: Area  # of the crop, in its picture
    coloured: bool
    measures: dict[str, float]
    steps: int  # with this one


class DinoVerifier:
    """A glance dismisses most spots and frames the object in the rest; those are then studied closely."""

    def __init__(self, backbone: Backbone, query: Query) -> None:
        self._backbone, self._fitted = backbone, calibration.SHIPPED
        self._views = views_in(query.templates)
        self._lights: WeakKeyDictionary[Picture, _Light] = WeakKeyDictionary()
        self.spent, self.doubt = 0, ""
        self._traits = {
            "commonness": float(query.weights @ background.chance(query.parts)),
            "plainness": fmean(view.sharp.plainness for view in self._views),
        }
        # A score without colour is given as the one with colour that has the same odds, so all spots compare.
        spots, blank = (self._fitted.spot, calibration.COLOURLESS.spot), dict.fromkeys(self._fitted.spot, 0.0)
        usual, own = (calibration.weigh(spot, blank | self._traits) for spot in spots)
        self._colourless = Colourless(
            _detectors(background.colourless_discriminants(query.parts)),
            spots[1]["score"] / spots[0]["score"],
            (own - usual) / spots[0]["score"],
            monochrome if any(view.coloured for view in self._views) else None,
        )
        self.detectors = Query(_detectors(background.discriminants(query.parts)), query.weights, {}, self._colourless)

    def least_score(self, zoomed: bool) -> float:
        least = self._fitted.worth_a_glance[zoomed]
        return (least - self.begin(WHOLE, 0, 0, zoomed).odds) / self._fitted.spot["score"]  # contrast only lowers odds

    def begin(self, area: Area, score: float, contrast: float, zoomed: bool) -> Look:
        measures = {"score": score, "contrast": contrast, "unzoomed": float(not zoomed)} | self._traits
        odds = calibration.weigh(self._fitted.spot, measures)
        return Look(area, odds, odds >= self._fitted.worth_a_glance[zoomed], measures=measures)

    def step(self, picture: Picture, look: Look) -> Look:
        if look.steps:
            return self._study(self._see(picture, look, *STUDY))
        (patches, margin), best = GLANCE, self._compare(self._see(picture, look, *GLANCE), self._views)
        for wider in WIDER:
            if best.odds < min(look.odds, SURE) and look.odds > 0:
                wide = self._compare(self._see(picture, look, patches, margin * wider), self._views)
                best = max(best, wide, key=lambda one: one.odds)
        return best

    def unscaled(self, measures: dict[str, float]) -> dict[str, float]:
        """A spot's measures, with its score and contrast as the detectors without colour give them."""
        gain, offset = self._colourless.gain, self._colourless.offset
        return {"own_score": (measures["score"] - offset) / gain, "own_contrast": measures["contrast"] / gain}

    def _study(self, sight: Sight) -> Look:
        return self._compare(sight, self._views)

    def _see(self, picture: Picture, look: Look, patches: int, margin: float) -> Sight:
        if not (light := self._lights.get(picture)):
            light = self._lights[picture] = _Light(picture)
        box = pixels.frame_box(look.area, picture.size, margin, ASPECT, LEAST_SIDE * margin)
        image = colour.brightened(picture.render(box), picture.whole) if light.dim else picture.render(box)
        crop = describe_crop(self._backbone, image if light.coloured else monochrome.grey(image), patches)
        self.spent += len(crop.tokens)

        rows, weights = crop.rows(light.cast), self.detectors.weights
        known = look.measures | self.unscaled(look.measures)
        known |= {
            "size": math.log(np.clip(math.sqrt(box[2] * box[3]) / margin, *SIZES)),
            "smear": smear(picture.render(pixels.frame_box(look.area, picture.size, *SMEAR_BOX))),
            "parts": float(weights @ (self.detectors.parts @ rows.T).max(axis=1)),
            "own_parts": float(weights @ (self._colourless.parts @ rows.T).max(axis=1)),
        }
        return Sight(crop, pixels.box_area(box, picture.size), light.coloured, known, look.steps + 1)

    def _compare(self, sight: Sight, views: list["View"]) -> Look:
        crop, coloured, known, final = sight.crop, sight.coloured, sight.measures, sight.steps > 1

        def weigh(measures: dict[str, float]) -> float:
            fitted = calibration.COLOURLESS if measures["colourless"] else self._fitted
            return (
                calibration.weigh(fitted.study if final else fitted.glance, measures) - RECORDED * measures["recorded"]
            )

        tried = sorted(((view, view.measure(crop, coloured)) for view in views), key=lambda one: -weigh(known | one[1]))
        if final:
            tried = [(view, view.measure(crop, coloured, sharp)) for view, sharp in tried[:VIEWS_STUDIED]]
        view, measures = max(((view, known | own) for view, own in tried), key=lambda one: weigh(one[1]))
        found = view.sharp.locate(crop, not measures["colourless"])
        odds, area = weigh(measures), pixels.area_in(found, sight.area)
        return Look(area, odds, not final and odds >= self._fitted.worth_a_study, sight.steps, final, measures)


class _Light:
    """What holds for all the spots in one picture."""

    def __init__(self, picture: Picture) -> None:
        self.coloured, self.cast = not monochrome.is_picture(picture.whole), colour.cast(picture.whole)
        self.dim = colour.highlights_of(picture.whole) < colour.DIM


class View:
    """The templates that one photo gave."""

    def __init__(self, variants: dict[str, Template]) -> None:
        self.sharp, *self._others = (Matcher(variants[name]) for name in templates.VARIANTS)
        self.coloured, self._mirrored = not variants["sharp"].is_monochrome, variants["mirrored"]

    @cached_property
    def _traits(self) -> dict[str, float]:
        return {
            "uniformity": float(np.clip(self.sharp.uniformity, *UNIFORMITY)),
            "symmetry": float(np.clip(self.sharp.likeness_to(self._mirrored), *SYMMETRY)),
        }

    def measure(self, crop: Crop, coloured: bool, sharp: dict[str, float] | None = None) -> dict[str, float]:
        """With the sharp template alone; or, given what that has measured, the mean over all the variants.

        Colour counts only if the crop is `coloured` and the photo was too.
        """

        def one(matcher: Matcher) -> dict[str, float]:
            if coloured and self.coloured:
                return matcher.measure(crop) | {"colourless": 0.0}
            grey_photo = 0.0 if self.coloured else 0.5 if coloured else 1.0
            return matcher.measure_colourless(crop) | self._traits | {"colourless": 1.0, "grey_photo": grey_photo}

        each = [one(self.sharp)] if sharp is None else [sharp, *map(one, self._others)]
        recorded = {"recorded": float(self.sharp.template.recorded[0])}
        return {name: fmean(measures[name] for measures in each) for name in each[-1]} | recorded


def views_in(arrays: Arrays) -> list[View]:
    return [View(variants) for variants in templates.from_arrays(arrays)]


def _detectors(directions: Floats) -> Floats:
    """In units of what ordinary regions reach by chance, so that parts, and whole queries, compare."""
    return directions / background.chance(directions)[:, None]
