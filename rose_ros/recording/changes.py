"""Aligning a frame with other pictures of the same view, and finding where it differs from all of them."""

from dataclasses import dataclass
from functools import reduce
from itertools import starmap

import cv2
import numpy as np

from rose_ros import pixels
from rose_ros.features.protocol import Flags
from rose_ros.recording import thumbnails
from rose_ros.records import Area, Floats, Image

SIDE = 320  # px, the long side at which pictures are compared; the smallest objects that are found span 6
EDGE = 16  # px
MOST_UNKNOWN = 0.15  # of a frame, for the other pictures to stand for it
LEAST_SHARED, LEAST_SAME = 0.4, 0.8  # of the frame, and of that share, for two pictures to be of one view

# Pixels are compared as square roots of grey levels, in which noise is much the same in the light and in the dark.
ROOTS = 15 * np.sqrt(np.arange(256) + 16)  # up to 247
OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3, 0], [1, -1, 0, 128], [0.5, 0.5, -1, 128]])  # shade, and two hues
QUANTILES = np.linspace(0.02, 0.98, 17)  # the knots of the tone curve
MOST_GAIN = 1.4  # about twice the exposure; under other light, the features would differ too
TOLERANCE = 17, 14, 14  # for each of OPPONENTS
CONTRAST = 0.2  # of the local range is allowed besides, for motion blur and the codec
GLOW, GLOW_SIDE = 15, 41  # so much of a difference is taken out where it is this many px wide: reflections, vignetting
SLACK = np.ones((3, 3), np.uint8)  # a pixel may take its value from any of these, for what the flow gets wrong
SPECK = 8  # pixels: fewer together are noise


@dataclass(frozen=True)
class Alignment:
    sources: Floats  # (h, w, 2): where each pixel is in the other picture, in fractions of its width and height
    shared: Flags  # (h, w): it is within that picture
    same: Flags  # (h, w): and looks there as it does here


@dataclass(frozen=True)
class Change:
    area: Area
    share: float  # of the frame's pixels


class Comparison:
    """Of one frame with any number of other pictures. A pixel is known if any of them agrees with it."""

    def __init__(self, image: Image) -> None:
        self._image = pixels.scale_down(image, SIDE)
        self._size, self._grey = pixels.size_of(self._image), _grey(self._image)
        self._places = np.dstack(np.meshgrid(*(np.arange(n, dtype=np.float32) for n in self._size)))
        self._flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
        self._flow.setFinestScale(1)
        self._flow.setVariationalRefinementIterations(0)
        self._known, self._compared = np.zeros((2, *self._grey.shape), bool)
        self.changes: list[Change] = []  # the largest first

    @property
    def unknown(self) -> float:
        """The share of the frame that has changed, or is in no other picture."""
        return 1 - float(np.count_nonzero(self._known) / self._known.size)

    @property
    def unseen(self) -> Floats:
        """(h, w): 1 at the edges that no other picture accounts for."""
        return np.asarray(~self._compared & ~self._known, np.float32)

    def add(self, other: Image) -> Alignment | None:
        """None for another view or other light."""
        if alignment := self._align(pixels.resize(other, *self._size)):
            self._known |= alignment.same
            self._compared |= _core(alignment.shared)
            self.changes = _changes(self._compared & ~self._known)
        return alignment

    def _align(self, small: Image) -> Alignment | None:
        width, height = self._size
        x, y = thumbnails.match(self._image, thumbnails.unpack(thumbnails.pack(small)))[1][0] * self._size
        grey = cv2.warpAffine(
            _grey(small), np.array([[1.0, 0, -x], [0, 1, -y]]), self._size, None, 1, cv2.BORDER_REPLICATE
        )
        flow = self._flow.calc(self._grey, grey, np.zeros_like(self._places))
        sources = cv2.transform(flow + self._places, np.array([[1, 0, x], [0, 1, y]]))
        shared = cv2.inRange(sources, np.zeros(2), np.array(self._size, float) - 1) > 0
        warped = cv2.remap(small, sources[..., 0], sources[..., 1], cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        if shared.mean() < LEAST_SHARED or not (pair := _evened(self._image, np.asarray(warped, np.uint8), shared)):
            return None
        if (same := shared & _agree(*pair)).sum() < LEAST_SAME * shared.sum():
            return None
        fractions = cv2.transform(sources, np.array([[1 / width, 0, 0.5 / width], [0, 1 / height, 0.5 / height]]))
        return Alignment(np.asarray(fractions, np.float32), shared, same)


def _core(shared: Flags) -> Flags:
    """Near the edge of what two pictures share, a difference is mostly the flow's error."""
    side = np.ones((2 * EDGE + 1, 2 * EDGE + 1), np.uint8)
    return np.asarray(cv2.erode(shared.astype(np.uint8), side, borderValue=(0,)) > 0)


def _changes(changed: Flags) -> list[Change]:
    """The patches of changed pixels that are more than specks, largest first. An object's pieces count as one."""
    count, labels, found, _ = cv2.connectedComponentsWithStats(cv2.dilate(changed.astype(np.uint8), np.ones((5, 5))))
    sizes = np.bincount(labels[changed], minlength=count)
    return [
        Change(pixels.box_area(tuple(found[n, :4].tolist()), pixels.size_of(changed)), sizes[n] / changed.size)
        for n in np.argsort(-sizes)
        if sizes[n] >= SPECK
    ]


def _grey(image: Image) -> Image:
    return np.asarray(cv2.equalizeHist(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)))


def _evened(one: Image, other: Image, shared: Flags) -> list[Image]:
    """Both as OPPONENTS, the darker with the tones of the lighter, whose highlights may be clipped."""
    samples = [np.sort(image[::6, ::6][shared[::6, ::6]], axis=0, kind="stable") for image in (one, other)]
    tones = [ROOTS[sample[(QUANTILES * len(sample)).astype(int)]] for sample in samples]
    (dark, low), (light, high) = sorted(zip((one, other), tones, strict=True), key=lambda each: each[1].sum())
    if np.abs(np.log(high.sum(axis=0) / low.sum(axis=0))).max() > np.log(MOST_GAIN):
        return []
    knots = [np.vstack([[ROOTS[0]] * 3, each, [ROOTS[-1]] * 3]).T for each in (low, high)]
    curves = np.dstack([np.interp(ROOTS, *channel) for channel in zip(*knots, strict=True)])
    roots = cv2.LUT(dark, curves.astype(np.uint8)), cv2.LUT(light, ROOTS.astype(np.uint8))
    return [np.asarray(cv2.transform(cv2.GaussianBlur(each, (3, 3), 0), OPPONENTS)) for each in roots]


def _agree(one: Image, other: Image) -> Flags:
    """False where either has a colour that the other lacks, so that something has come or gone."""
    glow = cv2.blur(cv2.addWeighted(other, 1, one, -1, 128).clip(128 - GLOW, 128 + GLOW), (GLOW_SIDE, GLOW_SIDE))
    evened = cv2.addWeighted(one, 1, glow, 1, -128)
    (low, high), (other_low, other_high) = ((cv2.erode(x, SLACK), cv2.dilate(x, SLACK)) for x in (evened, other))
    beyond = (low, other), (other, high), (other_low, evened), (evened, other_high)
    excess = reduce(cv2.max, starmap(cv2.subtract, beyond))  # which stops at 0
    excess = cv2.addWeighted(excess, 1, np.minimum(high - low, other_high - other_low), -CONTRAST, 0)
    return np.asarray(cv2.inRange(excess, np.zeros(3), np.array(TOLERANCE, float)) > 0)
