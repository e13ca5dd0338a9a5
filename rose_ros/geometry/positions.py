"""Where an object is: from depth, or from the rays of several views. And where it should show in another view."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from rose_ros.geometry import depth
from rose_ros.geometry.lens import Lens, Reals
from rose_ros.pixels import turn_area
from rose_ros.records import Area, Near, Position, Viewpoint

LEAST_ERROR, RANGE_ERROR = 0.05, 0.025  # m, for the pose; and the share of a distance, for the sensor and the heading
BOX_ERROR = 0.35  # of the object's radius: how far a box's middle strays
MIDDLE = 0.5  # the share of a box's side whose depth is read; its rim shows what lies behind
KNOWN = 0.3  # the least share of those cells that must have a depth
SIZE_RATIO = 1.8  # by which two views of one object may differ in the size that they imply
MOST_ERROR = 0.5  # m: rays that meet more vaguely give no position
MOST_RAYS = 12  # that are tried in pairs


@dataclass(frozen=True)
class Body:
    """An object in the world, as a ball."""

    world: tuple[str, str]  # frame and run
    point: Reals  # (3,)
    radius: float
    error: float  # m

    @property
    def position(self) -> Position:
        x, y, z = self.point.tolist()
        return Position(*self.world, (x, y, z), self.error)

    def around(self, radius: float) -> Near:
        return Near(float(self.point[0]), float(self.point[1]), radius, *self.world)

    def is_at(self, other: "Body") -> bool:
        reach = max(self.radius, other.radius) + math.hypot(self.error, other.error)
        return self.world == other.world and math.dist(self.point, other.point) <= reach


@dataclass(frozen=True, eq=False)
class View:
    """An object's box in a frame whose camera is known."""

    lens: Lens
    area: Area
    depths: bytes = b""

    @classmethod
    def of(cls, viewpoint: Viewpoint, area: Area) -> "View | None":
        return cls(lens, area, viewpoint.depth) if (lens := Lens.of(viewpoint)) else None

    @classmethod
    def expected(cls, viewpoint: Viewpoint, body: Body) -> "View | None":
        """Where `body` should show. None unless its middle is in the frame; the rest of the area may lie outside."""
        if (lens := Lens.of(viewpoint)) is None or lens.world != body.world:
            return None
        middle, ahead = lens.project(body.point)
        if ahead <= body.radius or not ((middle > 0) & (middle < 1)).all():
            return None
        half = body.radius / ahead * lens.scale_at(middle)
        left, top, right, bottom = np.r_[middle - half, middle + half].tolist()
        return cls(lens, (left, top, right, bottom), viewpoint.depth)

    @cached_property
    def middle(self) -> Reals:
        return np.add(self.area[:2], self.area[2:]) / 2

    @cached_property
    def scale(self) -> Reals:
        return self.lens.scale_at(self.middle)

    @cached_property
    def spread(self) -> float:
        """The object's radius for each metre of depth."""
        return math.sqrt((np.subtract(self.area[2:], self.area[:2]) / self.scale).prod()) / 2

    @cached_property
    def ray(self) -> Reals:
        """(3,), unit length."""
        ray = self.lens.unproject(self.middle, 1) - self.lens.origin
        return ray / math.hypot(*ray)

    @property
    def width(self) -> float:
        return self.area[2] - self.area[0]

    @property
    def is_whole(self) -> bool:
        return min(self.area[:2]) > 0.01 and max(self.area[2:]) < 0.99

    @cached_property
    def measured(self) -> Reals:
        """(n,) the depths in its middle. Empty where too few are known."""
        left, top, right, bottom = (np.tile(self.middle, 2) * (1 - MIDDLE) + np.multiply(self.area, MIDDLE)).tolist()
        depths = depth.within(self.depths, turn_area((left, top, right, bottom), -self.lens.turns))
        known = depths[~np.isnan(depths)]
        return known if len(known) >= KNOWN * len(depths) else known[:0]

    @cached_property
    def body(self) -> Body | None:
        """By depth."""
        if not len(self.measured):
            return None
        near, middle, far = np.quantile(self.measured, [0.25, 0.5, 0.75], method="lower").tolist()
        error = math.hypot(self.stray(middle), (far - near) / 2)
        return Body(self.lens.world, self.lens.unproject(self.middle, middle), self.spread * middle, error)

    def level_with(self, other: Body) -> Body:
        """What it shows, if that is as far away as `other`."""
        ahead = float(self.lens.project(other.point)[1])
        return Body(self.lens.world, self.lens.unproject(self.middle, ahead), self.spread * ahead, other.error)

    def shows(self, body: Body) -> bool:
        """Whether it points at `body` and has about its size."""
        middle, ahead = self.lens.project(body.point)
        if self.lens.world != body.world or ahead <= 0:
            return False
        miss = math.hypot(*(middle - self.middle) / self.scale) * ahead
        ratio = self.spread * float(ahead) / body.radius
        fits = ratio < SIZE_RATIO and (ratio > 1 / SIZE_RATIO or not self.is_whole)
        return bool(fits and miss <= 0.6 * body.radius + self.stray(float(ahead)))

    def cover(self, body: Body) -> float | None:
        """The share of its middle that something in front of `body` hides. None without depth."""
        before = float(self.lens.project(body.point)[1]) - body.radius - body.error
        return float((self.measured < before).mean()) if len(self.measured) else None

    def beyond(self, body: Body) -> float:
        """The share of its middle that shows something behind `body`."""
        behind = float(self.lens.project(body.point)[1]) + body.radius + body.error
        return float((self.measured > behind).sum() / max(1, len(self.measured)))

    def stray(self, ahead: float) -> float:
        """How far its ray may miss the object at that depth, in metres."""
        box = self.spread * ahead * (BOX_ERROR if self.is_whole else 1)
        return math.hypot(LEAST_ERROR, RANGE_ERROR * ahead, box)


def triangulate(views: Sequence[View]) -> tuple[Body, list[View]] | None:
    """The point that most of the views show, and those views."""
    best: list[View] = []
    for pair in combinations(views[:MOST_RAYS], 2):
        if (body := _crossing(pair, sure=False)) and all(view.shows(body) for view in pair):
            best = max(best, [view for view in views if view.shows(body)], key=len)
    return (body, best) if best and (body := _crossing(best, sure=True)) else None


def pooled(bodies: Sequence[Body]) -> Body:
    """Their errors are not independent, so the result is no surer than the surest."""
    weights = np.array([body.error for body in bodies]) ** -2
    point = np.average([body.point for body in bodies], axis=0, weights=weights)
    radius = float(np.average([body.radius for body in bodies], weights=weights))
    return Body(bodies[0].world, point, radius, min(body.error for body in bodies))


def _crossing(views: Sequence[View], sure: bool) -> Body | None:
    """The point nearest to all their rays. None if it is behind one, or with `sure` if they are nearly parallel."""
    across = np.array([np.eye(3) - np.outer(view.ray, view.ray) for view in views])
    origins, strays = np.array([view.lens.origin for view in views]), np.ones(len(views))
    for _ in range(2):  # the second time with each ray's own error
        weighted = across / strays[:, None, None] ** 2
        if (firmness := np.linalg.eigvalsh(weighted.sum(axis=0))[0]) < 1e-4:
            return None
        point = np.linalg.solve(weighted.sum(axis=0), np.einsum("nij,nj->i", weighted, origins))
        depths = [float(view.lens.project(point)[1]) for view in views]
        strays = np.array([view.stray(ahead) for view, ahead in zip(views, depths, strict=True)])
    error = max(float(firmness) ** -0.5, float(strays.min()))
    if min(depths) <= depth.NEAREST or (sure and error > MOST_ERROR):
        return None
    radius = float(np.median([view.spread * ahead for view, ahead in zip(views, depths, strict=True)]))
    return Body(views[0].lens.world, point, radius, error)
