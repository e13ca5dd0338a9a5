import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rose_ros.geometry import depth
from rose_ros.geometry.goals import OFF_PATH, stand_off
from rose_ros.geometry.lens import Lens
from rose_ros.geometry.positions import Body, View
from rose_ros.geometry.rigid import OPTICAL, Rigid
from rose_ros.records import WHOLE, Pose, Viewpoint
from rose_ros.search.places import group

MUG = Body(("map", "run"), np.array([3.0, 0.5, 0.8]), 0.1, 0.05)


def at(x, y, yaw=0.0, metres=None, run="run"):
    """A camera 1 m up. `metres` is its depth everywhere."""
    place = Rigid((x, y, 1.0), (0, 0, math.sin(yaw / 2), math.cos(yaw / 2))) @ OPTICAL
    plain = Viewpoint(Pose("map", run, *place), None, (0.8, 1.07, 0.5, 0.5))
    packed = metres and depth.pack(np.full((48, 64), metres, np.float32), Lens.of(plain), Lens.of(plain))
    return Viewpoint(plain.camera, None, plain.intrinsics, packed or b"")


def view(body, x, y, measured=False, **more):
    return View.expected(at(x, y, metres=body.point[0] - x if measured else None, **more), body)


def moved(body, dy):
    return Body(body.world, body.point + np.array([0, dy, 0]), body.radius, body.error)


@given(st.floats(-3, 3), st.floats(0.05, 0.95), st.floats(0.05, 0.95), st.floats(0.3, 12))
def test_depth_gives_the_point_that_projects_back_to_the_box(yaw, u, v, metres):
    viewpoint = at(1, 2, yaw, metres)
    body = View.of(viewpoint, (u - 0.03, v - 0.04, u + 0.03, v + 0.04)).body
    place, ahead = Lens.of(viewpoint).project(body.point)
    assert (*place, ahead) == pytest.approx((u, v, metres), rel=0.011)


def test_depth_from_another_camera_is_moved_into_the_colour_frame():
    metres = np.full((120, 160), 4, np.float32)
    metres[50:70, 70:90] = 1  # straight ahead of a depth camera that is 0.25 m to the left
    packed = depth.pack(metres, Lens.of(at(0, 0.25)), Lens.of(at(0, 0)))
    assert np.nanmedian(depth.within(packed, (0.27, 0.47, 0.33, 0.53))) == pytest.approx(1, rel=0.02)
    assert np.nanmin(depth.within(packed, (0.45, 0, 1, 1))) > 3.9


def test_missing_depth_gives_no_position():
    lens = Lens.of(at(0, 0))
    metres = np.array([[0, np.nan, np.inf, -1, 40]], np.float32)
    assert depth.pack(metres, lens, lens) == b"" and View.of(at(0, 0), WHOLE).body is None
    assert View.of(Viewpoint(at(0, 0).camera), WHOLE) is None  # nor is the focal length guessed


def test_two_rays_give_a_position_only_if_they_meet_at_an_angle():
    (site,) = group([view(MUG, 0, 0), view(MUG, 0.5, 1.2)])
    assert site.body.point == pytest.approx(MUG.point, abs=0.01) and site.body.error < 0.4
    assert group([view(MUG, 0, 0)]) == group([view(MUG, 0, 0), view(MUG, 0, 0.05)]) == []


def test_rays_to_two_objects_that_cross_by_chance_give_no_position():
    other = Body(MUG.world, np.array([6.0, -0.5, 0.6]), 0.05, 0.05)
    assert group([view(MUG, 0, 0), view(other, 0, 1.5)]) == []


@pytest.mark.parametrize("measured", [True, False])
def test_many_passes_are_one_place_and_two_objects_are_two(measured):
    passes = [view(body, x, y, measured) for body in (MUG, moved(MUG, 0.6)) for x, y in ((0, 0), (1, 1.2), (0.4, 0.2))]
    assert sorted(round(site.body.point[1], 1) for site in group(passes)) == [0.5, 1.1]


def test_places_in_different_runs_are_never_one():
    elsewhere = Body(("map", "another"), MUG.point, MUG.radius, MUG.error)
    assert len(group([view(MUG, 0, 0, True), view(elsewhere, 0, 0, True, run="another")])) == 2


@pytest.mark.parametrize(("nearest", "distance"), [(2.5, 0.8), (2.0, 0.8), (0.5, 2.5 - OFF_PATH)])
def test_a_goal_stands_off_and_faces_the_object_but_stays_by_the_path(nearest, distance):
    behind_a_wall = at(3.8, 0.5)
    goal = stand_off(MUG, [view(MUG, 0, 0.5)], [at(0, 0.5), at(nearest, 0.5), behind_a_wall], 0.7)
    assert goal.position == pytest.approx((3 - distance, 0.5, 0)) and goal.orientation == pytest.approx((0, 0, 0, 1))
