import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from rose_ros.records import SECOND

LEVEL, OPTICAL = (0, 0, 0, 1), (-0.5, 0.5, -0.5, 0.5)


@pytest.mark.parametrize(
    ("lens", "mount", "ahead"),
    [
        ("camera_link", LEVEL, (1, 0, 0)),
        ("camera", LEVEL, (1, 0, 0)),
        ("camera", OPTICAL, (1, 0, 0)),
        ("camera_link", OPTICAL, (1, 0, 0)),
        ("rear_link", (0, 0, 1, 0), (-1, 0, 0)),
        ("floor_link", (0, 0.5**0.5, 0, 0.5**0.5), (0, 0, -1)),
        ("ceiling_optical_frame", LEVEL, (0, 0, 1)),
    ],
)
def test_the_cameras_pose_is_optical_whatever_frame_its_images_name(make_robot, lens, mount, ahead):
    robot = make_robot(mount, lens)
    robot.drive([1])
    assert Rotation.from_quat(robot.at(1).camera.orientation).apply([0, 0, 1]) == pytest.approx(ahead, abs=1e-9)


def roll(degrees, pitch=0, optical=True):
    turn = Rotation.from_euler("xy", [degrees, pitch], degrees=True)
    return tuple((turn * Rotation.from_quat(OPTICAL) if optical else turn).as_quat())


@given(st.integers(0, 3), st.floats(-40, 40), st.floats(-60, 60), st.booleans())
def test_a_rolled_mount_gives_the_nearest_quarter_turn_with_or_without_odometry(make_robot, turns, tilt, pitch, drives):
    robot = make_robot(roll(90 * turns + tilt, pitch))
    robot.drive([1] * drives)
    assert robot.at(1).turns == turns


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_rolled_housing_is_known_by_its_optical_child(make_robot, degrees):
    robot = make_robot(roll(degrees, optical=False), "camera_link")
    robot.link(None, "camera_link", "camera_optical_frame", (0, 0, 0), OPTICAL)
    robot.drive([1])
    assert robot.at(1).turns == degrees // 90
    assert Rotation.from_quat(robot.at(1).camera.orientation).apply([0, 0, 1]) == pytest.approx((1, 0, 0))


def test_a_camera_that_looks_straight_down_is_not_turned(make_robot):
    assert make_robot(roll(90, 85)).at(1).turns == 0


def test_a_hand_held_camera_is_turned_by_gravity_but_not_in_a_world_that_is_its_first_view(make_tree):
    assert make_tree(("map", "optical", roll(-90))).viewpoint("/image", "optical", SECOND).turns == 3
    robot = make_tree(("map", "optical"))
    robot.link(2, "map", "optical", (0, 0, 0), Rotation.from_euler("y", 90, degrees=True).as_quat())
    assert [robot.viewpoint("/image", "optical", time * SECOND).turns for time in (1, 2)] == [0, 0]


def test_a_level_camera_in_a_world_whose_z_points_down_is_not_turned(make_tree):
    robot = make_tree(("odom", "base_link", (1, 0, 0, 0)), ("base_link", "optical", OPTICAL))
    assert robot.viewpoint("/image", "optical", SECOND).turns == 0
