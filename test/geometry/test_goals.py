import math

import pytest

from rose_ros.geometry import goal
from rose_ros.records import Pose, Viewpoint

BASE = Pose("map", "boot", (1, 2, 0.1), (0, 0, 0, 1))
AHEAD = Pose("map", "boot", (1.2, 2, 1), (-0.5, 0.5, -0.5, 0.5))
BEHIND = Pose("map", "boot", (0.8, 2, 1), (-0.5, -0.5, 0.5, 0.5))
WIDE = (0.5, 2 / 3, 0.5, 0.5)  # 90 degrees across
RIGHT_EDGE = (630, 100, 20, 20)


@pytest.mark.parametrize(
    ("view", "place", "degrees"),
    [
        (Viewpoint(AHEAD, BASE, WIDE), (1, 2, 0), -45),
        (Viewpoint(BEHIND, BASE, WIDE), (1, 2, 0), 135),
        (Viewpoint(AHEAD, None, WIDE), (1.2, 2, 0), -45),
        (Viewpoint(None, BASE, WIDE), (1, 2, 0), -45),
        (Viewpoint(AHEAD, BASE), (1, 2, 0), -33.69),
    ],
)
def test_the_goal_is_on_the_floor_and_faces_the_object(view, place, degrees):
    found = goal(view, RIGHT_EDGE, (640, 480))
    assert (found.frame, found.run, found.position, found.orientation[:2]) == ("map", "boot", place, (0, 0))
    assert math.degrees(found.yaw) == pytest.approx(degrees, abs=0.01)


def test_no_pose_gives_no_goal():
    assert goal(Viewpoint(intrinsics=WIDE), RIGHT_EDGE, (640, 480)) is None
