"""From measures to the odds that a place shows the object. `benchmarks/calibrate.py` fits the weights."""

import math
from collections.abc import Sequence

import numpy as np

from rose_ros.records import Floats

# For likeness, colour agreement, mutual and nearly mutual matches, plainness and the spot's score; then the offset.
GLANCE = (8.7, 2.87, 3.03, 10.56, 27.49, 16.04, -47.4)
STUDY = (6.98, 3.62, 7.92, 8.46, 57.25, 9.9, -71.96)
UNCHECKED = (26.88, -22.02)  # for the spot's score alone
RUNNER_UP = 1.5  # log odds


def weigh(weights: Sequence[float], measures: Floats) -> Floats:
    """(n, m) measures -> (n,) log odds."""
    odds: Floats = measures @ np.array(weights[:-1], np.float32) + weights[-1]
    return odds


def confidence(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2


def is_seen(odds: float, best: float, min_confidence: float) -> bool:
    """An answer has one `best` place and many runners-up, each a chance of a false alarm, so their bar is higher."""
    return confidence(odds - min(RUNNER_UP, 2 * max(0, best - odds))) >= min_confidence
