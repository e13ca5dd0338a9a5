"""The second look for a phrase: SigLIP sees a spot with its surroundings, and says what the spot alone shows."""

from dataclasses import dataclass

import cv2
import numpy as np

from rose_ros import pixels
from rose_ros.features.dino import monochrome
from rose_ros.features.dino.backbone import grid_for
from rose_ros.features.dino.calibration import weigh
from rose_ros.features.protocol import Look, Query
from rose_ros.features.words.phrase import Phrase
from rose_ros.features.words.siglip import GRID
from rose_ros.pictures import Picture
from rose_ros.records import Area, Floats

MARGIN, ASPECT, LEAST_SIDE = 3.5, 1.3, 200  # the crop against the spot; its shape; px of the picture
COST = 700  # patches of the backbone that take as long as a look
WARM = 0.6  # of the way from the usual in a crop to the peak: where the thing ends

# Log odds for a unit of each measure. A score counts in a look only up to SURE_SCORE: past that, SigLIP has to agree.
SPOT = {"score": 0.3, "offset": -2.0}
LOOK = {"score": 0.7, "lead": 0.35, "offset": -1.7}
EXPECTED = {"lead": 0.75, "offset": 0.6}  # where it was before: there from a lead of -3, and absent under -7.5
SURE_SCORE, WORTH_A_LOOK = 4.5, 2.0  # scores
POSSIBLE = -0.5  # log odds from which a look that confirms nothing still forbids "not seen"
GUESSED = -2.4  # log odds that a colour which cannot be told is the one asked for
UNSURE = "something like it was seen, but not clearly enough; look at the first matches"
NO_COLOUR = "such a thing may have been seen, but by a camera without colour; ask without the colour"


@dataclass(frozen=True, kw_only=True)
class _Detector(Query):
    phrase: Phrase

    def respond(self, atoms: Floats) -> Floats:
        return self.phrase.scores(atoms)[:, None]


class PhraseVerifier:
    def __init__(self, phrase: Phrase) -> None:
        self._phrase = phrase
        self.spent, self.doubt = 0, ""
        self.detectors: Query = _Detector(phrase.direction[None], np.ones(1, np.float32), phrase=phrase)

    def least_score(self, zoomed: bool) -> float:
        return WORTH_A_LOOK

    def begin(self, area: Area, score: float, contrast: float, zoomed: bool) -> Look:
        odds = weigh(SPOT, {"score": score})
        return Look(area, odds, score >= WORTH_A_LOOK, measures={"score": min(score, SURE_SCORE)})

    def step(self, picture: Picture, look: Look) -> Look:
        if look.final:
            return look
        box = pixels.frame_box(look.area, picture.size, MARGIN, ASPECT, LEAST_SIDE)
        crop, outer = picture.render(box), pixels.box_area(box, picture.size)
        spot = _mask(look.area, outer, shape := grid_for(crop, GRID**2))
        each = np.eye(spot.size, dtype=np.float32).reshape(-1, *shape)
        embeddings = self._phrase.siglip.image(crop, np.concatenate([spot[None], each]))
        self.spent += COST
        measures = look.measures | self._phrase.measure(embeddings[0])
        odds = weigh(EXPECTED if look.expected else LOOK, measures)
        if self._phrase.colours and monochrome.is_picture(picture.whole):
            self.doubt = NO_COLOUR if odds > POSSIBLE else self.doubt
            odds = min(odds, GUESSED)
        elif self._phrase.colours:
            odds = min(odds, measures["colour"])
        self.doubt = self.doubt or UNSURE * (odds > POSSIBLE)
        warm = pixels.area_in(_warm((embeddings[1:] @ self._phrase.embedding).reshape(shape), spot), outer)
        left, top, right, bottom = np.mean([look.area, warm], axis=0).tolist()  # the two networks err apart
        return Look((left, top, right, bottom), odds, False, 1, True, measures)


def _mask(area: Area, outer: Area, shape: tuple[int, int]) -> Floats:
    """The share of each cell of a grid over `outer` that `area` covers."""
    shares = []
    for axis, count in (1, shape[0]), (0, shape[1]):
        edges = np.linspace(outer[axis], outer[axis + 2], count + 1).clip(area[axis], area[axis + 2])
        shares.append(np.diff(edges) + 1e-9)
    mask = np.outer(*shares)
    return np.asarray(mask / mask.max(), np.float32)


def _warm(likeness: Floats, spot: Floats) -> Area:
    """The patches that are like the phrase and connected with the best one in the spot."""
    heat = cv2.GaussianBlur(likeness, (0, 0), 0.7)
    peak, usual = np.unravel_index(np.where(spot > 0.2, heat, -np.inf).argmax(), heat.shape), np.quantile(heat, 0.2)
    warmth = (heat - heat[peak]) / max(heat[peak] - usual, 1e-6) + 1 - WARM
    _, patches = cv2.connectedComponents((warmth >= 0).astype(np.uint8), connectivity=4)
    return pixels.extent((patches == patches[peak]) * (warmth + 0.1), 0.05)
