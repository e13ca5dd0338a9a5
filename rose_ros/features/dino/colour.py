"""Colour for each patch, since DINOv2 is nearly colour-blind."""

import cv2
import numpy as np

from rose_ros.features.dino.backbone import PATCH
from rose_ros.records import Floats, Image
from rose_ros.vectors import unit

BINS = np.linspace(-1, 1, 6, dtype=np.float32)[:, None]
BIN_WIDTH = 0.35
# Colours are log(value + DARK): a change of exposure or white balance is then a shift, and noise in black is no colour.
DARK = 16
TRUST = 0.8  # of the cast that is taken out: some of it is the room's own colour
DIM, HIGHLIGHTS = 110, 220  # grey levels of an image's highlights: under which it is dim, and what is usual
MOST_GAIN = 6
LOGS = np.log(np.arange(256, dtype=np.float32) + DARK)


def cast(image: Image) -> Floats:
    """(3, 1, 1): the log colour of the light, going by the image's pale, nearly grey pixels."""
    step = 1 + max(image.shape) // 80
    logs = LOGS.take(image[::step, ::step].reshape(-1, 3).T)
    brightness = logs.mean(axis=0)
    hues = logs - brightness
    grey = (brightness > LOGS[50]) * (logs.max(axis=0) < LOGS[246]) * np.exp(-np.square(hues).sum(axis=0) / 0.06)
    # With few such pixels there is little to go by, and the estimate shrinks to nothing.
    light: Floats = TRUST * (hues @ grey) / (grey.sum() + 0.02 * len(grey))
    return light[:, None, None]


def highlights_of(image: Image) -> float:
    step = 1 + max(image.shape) // 80
    return float(np.quantile(image[::step, ::step], 0.99))


def brightened(part: Image, image: Image) -> Image:
    """A part of a dim image, at a usual exposure. A part of any other image is left as it is."""
    if (highlights := highlights_of(image)) >= DIM:
        return part
    gain = HIGHLIGHTS / max(highlights, float(np.quantile(part, 0.9)), HIGHLIGHTS / MOST_GAIN)  # a lamp may be on it
    return np.asarray(cv2.convertScaleAbs(part, alpha=max(1.0, float(gain))), np.uint8)


def samples(pixels: Image) -> Floats:
    """(n, 588) patches -> (3, n, 13) log colours of a chequer of their pixels."""
    lattice = pixels.reshape(len(pixels), PATCH, PATCH, 3)[:, 1::3, 1::3].reshape(len(pixels), -1, 3)
    return LOGS.take(lattice[:, ::2].transpose(2, 0, 1))


def histograms(logs: Floats) -> Floats:
    """(3, n, s) log colours -> (n, 36) unit rows: soft histograms of hue and saturation, whatever the brightness."""
    red, green, blue = logs
    opponents = np.stack([(red - green) * 0.707, (red + green - 2 * blue) * 0.408])
    saturation = np.hypot(*opponents) + 1e-6
    opponents *= np.tanh(2 * saturation) / saturation  # bins are finest near grey, where most things are
    first, second = np.exp(-np.square((opponents[:, :, None] - BINS) / BIN_WIDTH))
    return unit(np.sqrt(first @ second.transpose(0, 2, 1)).reshape(len(red), -1))


def without_colour(rows: Floats) -> Floats:
    """(n, 420) -> (n, 420) unit rows with zeros for colour."""
    return unit(rows * (np.arange(rows.shape[1]) < rows.shape[1] - len(BINS) ** 2))


def with_colour(tokens: Floats, logs: Floats) -> Floats:
    """(n, 384) unit rows and (3, n, s) log colours -> (n, 420) unit rows in which both count alike."""
    return unit(np.hstack([tokens, histograms(logs)]))
