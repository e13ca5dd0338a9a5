import math
from types import SimpleNamespace as Msg

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from rose_ros.geometry import info_topic
from rose_ros.records import SECOND

LEVEL = (0, 0, 0, 1)


def test_a_chain_of_map_odom_base_and_camera_is_interpolated(make_robot):
    robot = make_robot()
    robot.drive([1, 2])
    for time in 0.9, 2.1:
        robot.link(time, "map", "odom", (10, 0, 0), Rotation.from_euler("z", 90, degrees=True).as_quat())
    view = robot.at(1.25)
    assert (view.camera.frame, view.camera.run) == ("map", "boot")
    assert view.base.position == pytest.approx((10, 1.25, 0))
    assert view.camera.position == pytest.approx((10, 1.45, 1))
    assert Rotation.from_quat(view.camera.orientation).apply([0, 0, 1]) == pytest.approx([0, 1, 0])


def test_a_stale_pose_is_no_pose_and_never_the_origin(make_robot):
    robot = make_robot()
    assert robot.at(1).pose is None
    robot.link(None, "base_footprint", "base_link", (0, 0, 0.1))
    for time in 5, 6, 20:
        robot.link(time, "odom", "base_footprint", (time, 0, 0))
    assert [robot.at(time).pose is not None for time in (4, 5.5, 6.3, 7, 13, 20.4, 21)] == [0, 1, 1, 0, 0, 1, 0]


def test_a_moving_head_on_a_robot_without_odometry_is_no_pose(make_robot):
    robot = make_robot()
    robot.link(1, "base_link", "head", (0, 0, 1))
    assert robot.viewpoint("/cam/image", "head", SECOND).pose is None


def test_without_a_fresh_map_the_pose_says_odom(make_robot):
    robot = make_robot()
    robot.link(1, "map", "odom", (10, 0, 0))
    robot.drive(range(9))
    assert [(robot.at(t).base.frame, robot.at(t).base.position[0]) for t in (1, 8)] == [
        ("map", 11),
        ("odom", pytest.approx(8)),
    ]


def test_the_map_need_not_be_an_ancestor(make_robot):
    robot = make_robot()
    robot.link(None, "world", "map", (5, 0, 0))
    robot.link(1, "world", "base_link", (7, 0, 0))
    assert (robot.at(1).base.frame, robot.at(1).base.position) == ("map", (2, 0, 0))


@pytest.mark.parametrize(("position", "orientation"), [((0, 0, 0), (0, 0, 0, 0)), ((math.nan, 0, 0), LEVEL)])
def test_a_lost_localisers_message_is_ignored(make_robot, position, orientation):
    robot = make_robot()
    robot.link(1, "map", "base_link", position, orientation)
    assert robot.at(1).pose is None


def test_a_loop_of_frames_ends(make_robot):
    robot = make_robot()
    robot.link(None, "optical", "base_link", (1, 0, 0))
    assert robot.at(1).pose is None


def test_a_camera_that_tf_does_not_know_still_has_the_bases_pose(make_robot):
    robot = make_robot()
    robot.drive([1])
    view = robot.viewpoint("/cam/image", "", SECOND)
    assert (view.camera, view.pose.position) == (None, (1, 0, 0))


@pytest.mark.parametrize("kind", ["PoseStamped", "PoseWithCovarianceStamped", "Odometry"])
def test_a_pose_topic_takes_the_place_of_tf(make_robot, kind):
    robot = make_robot(pose_topic="/localisation")
    robot.drive([1, 2, 9])
    for time in 1, 2:
        robot.pose(time, "site", (0, time, 0), kind)
    assert (robot.at(1.5).camera.frame, robot.at(1.5).camera.position) == ("site", pytest.approx((0.2, 1.5, 1)))
    assert robot.at(9).pose is None


def test_intrinsics_are_fractions_and_an_uncalibrated_camera_has_none(make_robot):
    robot = make_robot()
    robot.add_camera_info("/cam/image", Msg(width=640, height=480, k=np.zeros(9)))
    assert robot.at(1).intrinsics is None
    robot.add_camera_info("/cam/image", Msg(width=640, height=480, k=np.array([320, 0, 160, 0, 120, 360, 0, 0, 1])))
    assert robot.at(1).intrinsics == (0.5, 0.25, 0.25, 0.75)
    assert {info_topic("/cam/image"), info_topic("/cam/image_raw/compressed")} == {"/cam/camera_info"}
