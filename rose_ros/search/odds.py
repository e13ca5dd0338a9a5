"""From measures to the odds that a place shows the object. `benchmarks/calibrate.py` fits the weights."""

import math
from collections.abc import Sequence

import numpy as np

from rose_ros.records import Floats

# For likeness, colour agreement, mutual and nearly mutual matches, plainness and the spot's score; then the offset.
GLANCE = (10.95, 3.01, 0.52, 10.63, 16.23, 11.55, -35.16)
STUDY = (10.48, 3.83, 7.79, 9.24, 55.38, 3.47, -67.93)
UNCHECKED = (25.32, -20.83)  # for the spot's score alone


def weigh(weights: Sequence[float], measures: Floats) -> Floats:
    """(n, m) measures -> (n,) log odds."""
    odds: Floats = measures @ np.array(weights[:-1], np.float32) + weights[-1]
    return odds


def confidence(odds: float) -> float:
    return (1 + math.tanh(odds / 2)) / 2
