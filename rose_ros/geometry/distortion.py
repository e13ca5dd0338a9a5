"""A lens's distortion, both ways. Points are (..., 2), in focal lengths from the principal point.

Four coefficients are those of an equidistant fisheye; five or more are OpenCV's usual ones.
"""

import math
from functools import lru_cache

import cv2
import numpy as np
from numpy.typing import NDArray

Reals = NDArray[np.float64]
Coefficients = tuple[float, ...]

FISHEYE = 4  # coefficients
WIDEST = math.radians(88)  # from the axis; a ray further out has no depth along it
OUTWARDS = 100
PRECISION = 1e-3  # focal lengths
UNTIL = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 100, 1e-7


def distort(slopes: Reals, coefficients: Coefficients) -> Reals:
    """Where rays show. Beyond its calibrated field a polynomial folds back, so those are put far outside."""
    if not (coefficients and slopes.size):
        return slopes
    beyond = np.maximum(_radius(slopes) / _profile(coefficients)[0][-1], 1)
    return np.asarray(_project(slopes / beyond, coefficients) * (1 + OUTWARDS * (beyond - 1)))


def undistort(points: Reals, coefficients: Coefficients) -> Reals:
    """The slopes of the rays that show at `points`."""
    if not (coefficients and points.size):
        return points
    flat, values, plain = points.reshape(-1, 1, 2), np.array(coefficients), np.eye(3)
    if len(coefficients) == FISHEYE:
        found = cv2.fisheye.undistortPoints(flat, plain, values, R=plain, P=plain, criteria=UNTIL)
    else:  # OpenCV 5 merged the two
        solve = getattr(cv2, "undistortPointsIter", cv2.undistortPoints)
        found = solve(flat, plain, values, R=plain, P=plain, criteria=UNTIL)
    slopes = np.asarray(found, float).reshape(points.shape)
    # OpenCV's iteration gives up in the corners of a wide lens. The radial part alone is close there.
    straight, bent = _profile(coefficients)
    radius = _radius(points).clip(1e-9)
    radial = points / radius * np.interp(radius, bent, straight)
    return np.where(_radius(distort(slopes, coefficients) - points) < PRECISION, slopes, radial)


def _radius(points: Reals) -> Reals:
    return np.asarray(np.linalg.norm(points, axis=-1, keepdims=True))


def _project(slopes: Reals, coefficients: Coefficients) -> Reals:
    flat, values, still = slopes.reshape(-1, 1, 2), np.array(coefficients), np.zeros(3)
    if len(coefficients) == FISHEYE:
        return np.reshape(cv2.fisheye.distortPoints(flat, np.eye(3), values), slopes.shape).astype(float)
    rays = np.dstack([flat, np.ones(flat.shape[:2])])
    return np.reshape(cv2.projectPoints(rays, still, still, np.eye(3), values)[0], slopes.shape).astype(float)


@lru_cache(64)
def _profile(coefficients: Coefficients) -> tuple[Reals, Reals]:
    """Slopes from the axis outwards and the radii at which they show, for as long as those grow."""
    straight = np.tan(np.linspace(0, WIDEST, 400))
    line = np.c_[straight, np.zeros_like(straight)]
    bent = (_project(line, coefficients) - _project(-line, coefficients))[:, 0] / 2  # with no tangential part
    count = max(2, int(np.argmin(np.r_[True, np.diff(bent) > 0, False])))
    return straight[:count], bent[:count]
