"""How alike a view of the object and a spot are, and where in the spot the object lies."""

from functools import cache, cached_property

import cv2
import numpy as np

from rose_ros.features.dino import background, colour
from rose_ros.features.dino.crops import Crop
from rose_ros.features.dino.templates import Template
from rose_ros.pixels import extent
from rose_ros.records import Area, Floats, Labels
from rose_ros.vectors import softmax, unit

MAX_TINT = 0.15  # log gain: the most that a channel's white balance is taken to differ
MAX_EXPOSURE = 1.0
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
PLAINNESS = (0.89, 0.955)  # the range in which its weight was fitted
CONSISTENT = (6, 18)  # matches that agree on one transform: from where it counts for the frame, and counts alone


class Matcher:
    """Compares one template with many crops."""

    def __init__(self, template: Template) -> None:
        self.template = template
        mask = template.mask + 1e-6
        self._weights = (mask / mask.sum()).ravel()
        # Patches on the outline take their colour from the background, so colour is read further in.
        inner = mask * cv2.blur(mask, (3, 3)) ** 4 + 1e-9
        self._inner = (inner / inner.sum()).ravel()
        self._centres = _centres(template.mask.shape)

    @cached_property
    def plainness(self) -> float:
        """How well the template's patches match each other. A plain object has few mutual matches even with itself."""
        likeness = self.template.tokens @ self.template.tokens.T
        np.fill_diagonal(likeness, 0)
        return float((self._weights @ likeness.max(axis=1)).clip(*PLAINNESS))

    @cached_property
    def uniformity(self) -> float:
        """How alike all the template's patches are."""
        return float(np.linalg.norm(self._inner @ self.template.tokens))

    @cached_property
    def _whitened(self) -> Floats:
        return background.whitened(self.template.tokens)

    def measure(self, crop: Crop) -> dict[str, float]:
        """docs/method.md says what each measure tells."""
        template, inner = self.template, self._inner
        shape = template.tokens @ crop.tokens.T
        found = softmax(shape, 0.03) @ crop.logs.mean(axis=2).T  # (n, 3): the colour that each patch has in the crop
        gain = inner @ (found - template.colours)
        tint = gain - gain.mean()
        gain = gain.mean().clip(-MAX_EXPOSURE, MAX_EXPOSURE) + tint.clip(-MAX_TINT, MAX_TINT)
        histograms = colour.histograms(np.maximum(crop.logs - gain[:, None, None], colour.LOGS[0]))
        hues = template.histograms @ histograms.T
        likeness = 0.6 * shape + 0.4 * hues
        best = np.arange(len(inner)), likeness.argmax(axis=1)
        placed = best[0], self._place(best[1], crop)
        own, theirs = (colours - inner @ colours for colours in (template.colours, found))
        own_light, their_light = (colours.mean(axis=1, keepdims=True) for colours in (own, theirs))
        return {
            "likeness": float(inner @ likeness[best]),
            "colour": float(inner @ hues[best]),
            "placed_likeness": float(inner @ shape[placed]),
            "placed_colour": float(inner @ hues[placed]),
            "pooled_likeness": float(unit(inner @ template.tokens) @ unit(inner @ crop.tokens[placed[1]])),
            "pooled_colour": float(unit(inner @ template.histograms) @ unit(inner @ histograms[placed[1]])),
            "tint": float(np.abs(tint).max()),
            "hue_pattern": self._agreement(own - own_light, theirs - their_light),
            "light_pattern": self._agreement(own_light, their_light),
            "mutual": float(inner @ (self._strays(likeness) == 0)),
            "variety": float(inner @ np.linalg.norm(own - own_light, axis=1)),
            "plainness": self.plainness,
        }

    def measure_colourless(self, crop: Crop) -> dict[str, float]:
        """Those for when either has no colour. Shades take its part, and matches go by what is unusual in a patch."""
        template, inner = self.template, self._inner
        likeness, whitened = template.tokens @ crop.tokens.T, self._whitened @ background.whitened(crop.tokens).T
        best = whitened.argmax(axis=1)
        placed = self._place(best, crop)
        shades = _shades(crop.logs.mean(axis=2).T)
        own, matched, there = (one - inner @ one for one in (_shades(template.colours), shades[best], shades[placed]))
        return {
            "placed_likeness": float(inner @ likeness[np.arange(len(inner)), placed]),
            "mutual": float(inner @ (self._strays(likeness) == 0)),
            "whitened_mutual": float(inner @ (self._strays(whitened) == 0)),
            "placed_light": self._agreement(own, there),
            "light_error": float(inner @ np.abs(own - matched)[:, 0]),
            "attention": float(np.log(inner @ crop.attention[likeness.argmax(axis=1)] * len(crop.attention))),
        }

    def likeness_to(self, other: Template) -> float:
        return float(self._inner @ (self.template.tokens @ other.tokens.T).max(axis=1))

    def locate(self, crop: Crop, coloured: bool = True) -> Area:
        """The object's core, as fractions of the crop. It may reach beyond the crop."""
        template, mask = self.template, self.template.mask.reshape(-1, 1)
        likeness = 0.8 * template.tokens @ crop.tokens.T
        if coloured:
            likeness += 0.2 * template.histograms @ colour.histograms(crop.logs).T
        inside, outside = (likeness - 0.5 * (1 - mask)).max(axis=0), (likeness - 0.5 * mask).max(axis=0)
        low, high = np.quantile(inside, [0.15, 0.97])
        votes = np.bincount(likeness.argmax(axis=1), mask.ravel(), len(inside))
        share = ((inside - low) / (high - low + 1e-6) * 2.5 - 1).clip(0, 1) * (inside > outside - 0.02)
        alike = extent((share + 0.3 * votes.clip(0, 1)).astype(np.float32).reshape(crop.shape) ** 2, 0.04)
        # Looking alike takes in neighbours of the same kind and stops at the crop's edge. Geometry does neither.
        projected, consistent = self._project(likeness, crop)
        trust = np.interp(consistent, CONSISTENT, (0, 1))
        left, top, right, bottom = (trust * projected + (1 - trust) * np.array(alike)).tolist()
        return left, top, right, bottom

    def _place(self, matches: Labels, crop: Crop) -> Labels:
        """(n,) each patch's best match -> (n,) where it lies under the affine transform that fits most of those.

        A look-alike has a good match for most patches somewhere, but not in their places.
        """
        sources, targets = np.c_[self._centres, np.ones(len(matches))], _centres(crop.shape)[matches]
        weights = self._inner
        for _ in range(4):
            roots = np.sqrt(weights)[:, None]
            places = sources @ np.linalg.lstsq(sources * roots, targets * roots, rcond=None)[0]
            weights = self._inner / (1 + np.square(places - targets).sum(axis=1))
        return np.asarray(np.ravel_multi_index(tuple(places.astype(np.intp).T[::-1]), crop.shape, mode="clip"))

    def _project(self, likeness: Floats, crop: Crop) -> tuple[Floats, int]:
        """The template's core under the similarity transform that most matches agree on, and how many do."""
        sure = np.flatnonzero((self.template.mask.ravel() > 0.5) & (self._strays(likeness) < 0.007))
        targets = likeness.argmax(axis=1)[sure]
        if len(sure) > CONSISTENT[0]:
            pairs = self._centres[sure], _centres(crop.shape)[targets]
            transform, agree = cv2.estimateAffinePartial2D(*pairs, ransacReprojThreshold=1.0)
            if transform is not None:
                places = self._centres @ transform[:, :2].T + transform[:, 2]
                middle = self._weights @ places
                reach = 1.55 * np.sqrt(self._weights @ np.square(places - middle))
                edges = np.r_[middle - reach, middle + reach] / (crop.shape[::-1] * 2)
                return edges, len(set(targets[agree.ravel() > 0]))
        return np.zeros(4, np.float32), 0

    def _strays(self, likeness: Floats) -> Floats:
        """(n,): how far from each patch its best match's own best match is, squared, in widths of the template."""
        back = likeness.argmax(axis=0)[likeness.argmax(axis=1)]
        strays: Floats = np.square(self._centres - self._centres[back]).sum(axis=1) / len(back)
        return strays

    def _agreement(self, own: Floats, theirs: Floats) -> float:
        """(n, c) twice -> from -1 to 1: whether they vary alike. Two that hardly vary agree."""
        both, each = self._inner @ (own * theirs).sum(axis=1), self._inner @ (own**2 + theirs**2).sum(axis=1) / 2
        return float((both + 0.003) / (each + 0.003))


def _shades(colours: Floats) -> Floats:
    """(n, 3) log colours -> (n, 1) the log of what a mono camera would give."""
    return np.asarray(np.log(np.exp(colours) @ LUMA)[:, None], np.float32)


@cache
def _centres(shape: tuple[int, ...]) -> Floats:
    """(n, 2): x and y of a grid's patches."""
    return np.ascontiguousarray(np.indices(shape, np.float32).reshape(2, -1)[::-1].T) + np.float32(0.5)
