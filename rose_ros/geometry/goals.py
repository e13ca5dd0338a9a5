"""From a sighting to a goal that a navigation stack accepts."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from rose_ros.geometry.lens import Lens
from rose_ros.geometry.positions import Body, View
from rose_ros.geometry.rigid import OPTICAL, Rigid
from rose_ros.geometry.upright import rolled
from rose_ros.records import Box, Pose, Viewpoint

USUAL_FOCAL_LENGTH = 0.75  # of the longer side, a view of 67 degrees; used without CameraInfo
OFF_PATH = 0.4  # m: how far a goal may be from where the robot has been
SAME_SIDE = 0.3  # the cosine between a goal's bearing from the object and a view's; a wall may hide the other side


def goal(viewpoint: Viewpoint, box: Box, size: tuple[int, int]) -> Pose | None:
    """Where the base stood, on the floor, turned towards the middle of `box` in a source frame of `size`.

    Without a base the camera's place is used. Without the camera's pose it is taken to look ahead.
    """
    stand = viewpoint.base or viewpoint.camera
    if stand is None:
        return None
    (x, y, box_width, box_height), (width, height) = box, size
    focal = USUAL_FOCAL_LENGTH * max(size)
    intrinsics = viewpoint.intrinsics or (focal / width, focal / height, 0.5, 0.5)
    ahead = rolled((Rigid(orientation=stand.orientation) @ OPTICAL).orientation, viewpoint.turns)
    camera = viewpoint.camera or replace(stand, orientation=ahead)
    lens = Lens.of(replace(viewpoint, camera=camera, intrinsics=intrinsics, turns=0))
    assert lens
    east, north, _ = lens.unproject(((x + box_width / 2) / width, (y + box_height / 2) / height), 1) - lens.origin
    return _on_floor((stand.frame, stand.run), *stand.position[:2], math.atan2(north, east))


def stand_off(body: Body, views: Sequence[View], path: Sequence[Viewpoint], distance: float) -> Pose:
    """As nearly `distance` from the object's edge as the floor that the robot has driven over allows, facing it.

    `path` has at least one viewpoint from which it was seen.
    """
    stands = (pose for one in path if (pose := one.base or one.camera) and (pose.frame, pose.run) == body.world)
    offsets = np.array([pose.position[:2] for pose in stands]) - body.point[:2]
    ranges = np.hypot(*offsets.T).clip(1e-6)
    bearings, sides = offsets / ranges[:, None], np.array([-view.ray[:2] for view in views])
    behind = (bearings @ sides.T < SAME_SIDE * np.hypot(*sides.T)).all(axis=1)
    wanted = distance + body.radius - ranges
    best = np.lexsort((abs(wanted), behind))[0]
    x, y = (body.point[:2] + bearings[best] * (ranges[best] + wanted[best].clip(-OFF_PATH, OFF_PATH))).tolist()
    return _on_floor(body.world, x, y, math.atan2(-bearings[best, 1], -bearings[best, 0]))


def _on_floor(world: tuple[str, str], x: float, y: float, yaw: float) -> Pose:
    return Pose(*world, (x, y, 0.0), (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)))
