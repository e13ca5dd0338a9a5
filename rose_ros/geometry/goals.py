"""From a sighting to a goal that a navigation stack accepts."""

import math

from rose_ros.geometry.rigid import OPTICAL, Rigid, rotate
from rose_ros.records import Box, Pose, Viewpoint

USUAL_FOCAL_LENGTH = 0.75  # of the longer side, a view of 67 degrees; used without CameraInfo


def goal(viewpoint: Viewpoint, box: Box, size: tuple[int, int]) -> Pose | None:
    """Where the base stood, on the floor, turned towards the middle of `box` in a frame of `size`.

    Without a base the camera's place is used. Without the camera's pose it is taken to look ahead.
    """
    stand = viewpoint.base or viewpoint.camera
    if stand is None:
        return None
    (x, y, box_width, box_height), (width, height) = box, size
    focal = USUAL_FOCAL_LENGTH * max(size)
    fx, fy, cx, cy = viewpoint.intrinsics or (focal / width, focal / height, 0.5, 0.5)
    ray = ((x + box_width / 2) / width - cx) / fx, ((y + box_height / 2) / height - cy) / fy, 1.0
    lens = viewpoint.camera or Rigid(orientation=stand.orientation) @ OPTICAL
    east, north, _ = rotate(lens.orientation, ray)
    yaw = math.atan2(north, east)
    return Pose(stand.frame, stand.run, (*stand.position[:2], 0.0), (0.0, 0.0, math.sin(yaw / 2), math.cos(yaw / 2)))
