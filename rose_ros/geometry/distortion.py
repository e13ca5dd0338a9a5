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

FISHEYE, RATIONAL = 4, 8  # coefficients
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
    return np.sqrt(points[..., :1] ** 2 + points[..., 1:] ** 2)


def _project(slopes: Reals, coefficients: Coefficients) -> Reals:
    if FISHEYE < len(coefficients) <= RATIONAL:
        return _polynomial(slopes, coefficients)
    flat, values, still = slopes.reshape(-1, 1, 2), np.array(coefficients), np.zeros(3)
    if len(coefficients) == FISHEYE:
        return np.reshape(cv2.fisheye.distortPoints(flat, np.eye(3), values), slopes.shape).astype(float)
    rays = np.dstack([flat, np.ones(flat.shape[:2])])
    return np.reshape(cv2.projectPoints(rays, still, still, np.eye(3), values)[0], slopes.shape).astype(float)


def _polynomial(slopes: Reals, coefficients: Coefficients) -> Reals:
    """As `cv2.projectPoints`, which takes ten times as long because it also works out the derivatives."""
    k1, k2, p1, p2, k3, k4, k5, k6 = (*coefficients, 0, 0, 0)[:RATIONAL]
    x, y = slopes[..., 0], slopes[..., 1]
    r2 = x * x + y * y
    radial = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
    scale = radial + 2 * (p1 * y + p2 * x)
    bent = np.empty_like(slopes, float)
    bent[..., 0], bent[..., 1] = x * scale + p2 * r2, y * scale + p1 * r2
    return bent


@lru_cache(64)
def _profile(coefficients: Coefficients) -> tuple[Reals, Reals]:
    """Slopes from the axis outwards and the radii at which they show, for as long as those grow."""
    straight = np.tan(np.linspace(0, WIDEST, 400))
    line = np.c_[straight, np.zeros_like(straight)]
    bent = (_project(line, coefficients) - _project(-line, coefficients))[:, 0] / 2  # with no tangential part
    count = max(2, int(np.argmin(np.r_[True, np.diff(bent) > 0, False])))
    return straight[:count], bent[:count]
