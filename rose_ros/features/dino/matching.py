"""How alike a view of the object and a place are.

Only the two are compared, so a verdict means the same whatever else the memory holds.
"""

from functools import cached_property

import cv2
import numpy as np

from rose_ros.features.dino import colour
from rose_ros.features.dino.crops import Crop
from rose_ros.features.dino.templates import Template
from rose_ros.records import Floats
from rose_ros.vectors import softmax

MAX_TINT = 0.15  # log gain: the most that a channel's white balance is taken to differ
MAX_EXPOSURE = 1.0
PLAINNESS = (0.89, 0.955)  # the range in which its weight was fitted


class Matcher:
    """Compares one template with many places."""

    def __init__(self, template: Template) -> None:
        self.template = template
        mask = template.mask + 1e-6
        self._weights = (mask / mask.sum()).ravel()
        # Patches on the outline take their colour from the background, so colour is read further in.
        inner = mask * cv2.blur(mask, (3, 3)) ** 4 + 1e-9
        self._inner = (inner / inner.sum()).ravel()

    @cached_property
    def _closeness(self) -> Floats:
        """(n, n): 1 for the same patch, falling to nothing a fifth of the way across the template."""
        places = np.indices(self.template.mask.shape, np.float32).reshape(2, -1, 1) / self.template.mask.size**0.5
        closeness: Floats = np.exp(-np.square(places - places.transpose(0, 2, 1)).sum(axis=0) / 0.01)
        return closeness

    @cached_property
    def _plainness(self) -> float:
        """How well the template's patches match each other. A plain object has few mutual matches even with itself."""
        likeness = self.template.tokens @ self.template.tokens.T
        np.fill_diagonal(likeness, 0)
        return float((self._weights @ likeness.max(axis=1)).clip(*PLAINNESS))

    def measure(self, crop: Crop) -> list[float]:
        """The likeness of the best patches, whether colours vary alike, how many matches are mutual or nearly so,
        and the template's plainness."""
        template, weights, inner = self.template, self._weights, self._inner
        shape = template.tokens @ crop.tokens.T
        found = softmax(shape, 0.03) @ crop.logs.mean(axis=2).T  # (n, 3): the colour that each patch has in the crop
        gain = inner @ (found - template.colours)
        gain = gain.mean().clip(-MAX_EXPOSURE, MAX_EXPOSURE) + (gain - gain.mean()).clip(-MAX_TINT, MAX_TINT)
        relit = np.maximum(crop.logs - gain[:, None, None], colour.LOGS[0])
        likeness = 0.6 * shape + 0.4 * template.histograms @ colour.histograms(relit).T

        own, theirs = (self._hues(colours) for colours in (template.colours, found))
        agreement = (inner @ (own * theirs).sum(axis=1) + 0.003) / (
            inner @ (own**2 + theirs**2).sum(axis=1) / 2 + 0.003
        )
        patches = np.arange(len(weights))
        back = likeness.argmax(axis=0)[likeness.argmax(axis=1)]
        mutual, nearly = inner @ (back == patches), weights @ self._closeness[patches, back]
        return [inner @ likeness.max(axis=1), agreement, mutual, nearly, self._plainness]

    def _hues(self, colours: Floats) -> Floats:
        """(n, 3) log colours, less the object's mean colour and each patch's brightness."""
        varying = colours - self._inner @ colours
        hues: Floats = varying - varying.mean(axis=1, keepdims=True)
        return hues

    def locate(self, crop: Crop) -> Floats:
        """(rows, columns): how much each of the crop's patches looks like the object and not like its background."""
        template, mask = self.template, self.template.mask.reshape(-1, 1)
        likeness = 0.8 * template.tokens @ crop.tokens.T + 0.2 * template.histograms @ colour.histograms(crop.logs).T
        inside, outside = (likeness - 0.5 * (1 - mask)).max(axis=0), (likeness - 0.5 * mask).max(axis=0)
        low, high = np.quantile(inside, [0.15, 0.97])
        votes = np.bincount(likeness.argmax(axis=1), mask.ravel(), len(inside))
        share = ((inside - low) / (high - low + 1e-6) * 2.5 - 1).clip(0, 1) * (inside > outside - 0.02)
        located: Floats = (share + 0.3 * votes.clip(0, 1)).astype(np.float32)
        return located.reshape(crop.shape)
