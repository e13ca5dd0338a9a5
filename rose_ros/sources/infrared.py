"""16-bit grey frames: telling infrared from depth, and bringing it to 8 bits."""

import re
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

INFRARED = r"ir|nir|lwir|swir|infra|infrared|thermal|mono|gr[ae]y|intensity|amplitude|brightness|ab"
MEASURED = r"depth\w*_to_\w+|depth|range|distance|disparity|confidence|labels?|mask|segmentation|stereo(?=/image)"
WORDS = re.compile(f"(?<![a-z])(?:({INFRARED})|{MEASURED})(?![a-z])")
SAMPLE = 128  # values along a side
HOLES, ROUGH = 0.02, 0.2  # shares of the pixels

TAILS = 2, 95  # percentiles; a glint or a lamp lies above the second
LEVELS = 8, 220  # where a stretch puts them
ENOUGH = 48  # levels between them, with which a frame is left as it is
NOISE = 6  # levels: the most that a stretch makes of the usual step between neighbours


def by_name(topic: str) -> bool | None:
    """Whether a 16UC1 topic is a camera's, going by the last word of its name that says so. None if none does."""
    words = list(WORDS.finditer(topic.lower()))
    return bool(words[-1][1]) if words else None


def by_content(values: NDArray[Any]) -> bool:
    """(h, w). Depth has holes of zero, and is smooth but for its edges. Infrared has texture and noise."""
    rows = values[:: 1 + len(values) // SAMPLE].astype(np.float32)
    if rows.shape[1] < 3 or (rows == 0).mean() > HOLES:
        return False
    low, high = np.percentile(rows, TAILS)
    return bool((abs(np.diff(rows, 2)) > max(2, 0.01 * (high - low))).mean() > ROUGH)


def stretch(values: NDArray[Any], shift: int) -> NDArray[np.uint8] | None:
    """(h, w) with more contrast than dropping `shift` bits leaves, or None where that is enough.

    It is not where a glint fills the high bits, or a thermal camera uses a narrow band of them.
    """
    rows = values[:: 1 + len(values) // SAMPLE].astype(np.float32)
    low, high = np.percentile(rows, TAILS).tolist()
    if (high - low) / 2**shift >= ENOUGH or high == low or rows.shape[1] < 2:
        return None
    step = float(np.median(abs(np.diff(rows))))
    gain = min((LEVELS[1] - LEVELS[0]) / (high - low), NOISE / max(step, 1e-3), 1.0)
    if gain <= 2**-shift:
        return None
    floor = max(0.0, low - LEVELS[0] / gain)
    return np.asarray(
        cv2.convertScaleAbs(np.maximum(values, int(floor)), alpha=gain, beta=-int(floor) * gain), np.uint8
    )
