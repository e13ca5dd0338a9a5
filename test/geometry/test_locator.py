import cProfile
import math
import tracemalloc
from types import SimpleNamespace as Msg

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation, Slerp

from rose_ros.geometry import Locator, info_topic
from rose_ros.geometry.rigid import Rigid
from rose_ros.records import SECOND
from rose_ros.settings import Settings

LEVEL, OPTICAL = (0, 0, 0, 1), (-0.5, 0.5, -0.5, 0.5)


def header(time, frame):
    sec, nanosec = divmod(round(time * SECOND), SECOND)
    return Msg(stamp=Msg(sec=sec, nanosec=nanosec), frame_id=frame)


def point(values):
    return Msg(**dict(zip("xyzw", values, strict=False)))


class Robot(Locator):
    def __init__(self, mount=OPTICAL, lens="optical", history_s=10, **settings):
        super().__init__(Settings(**settings), "boot", history_s)
        self.lens, self.order = lens, 0
        self.link(None, "base_link", lens, (0.2, 0, 1), mount)

    def link(self, time, parent, child, position, orientation=LEVEL):
        move = Msg(translation=point(position), rotation=point(orientation))
        link = Msg(header=header(time or 0, parent), child_frame_id=child, transform=move)
        self.add_transforms(Msg(transforms=[link]), time is None, self.order)

    def drive(self, times, y=0):
        for time in times:
            self.link(time, "odom", "base_link", (time, y, 0))

    def at(self, time):
        return self.viewpoint("/cam/image", self.lens, round(time * SECOND), self.order)


def test_a_chain_of_map_odom_base_and_camera_is_interpolated():
    robot = Robot()
    robot.drive([1, 2])
    for time in 0.9, 2.1:
        robot.link(time, "map", "odom", (10, 0, 0), Rotation.from_euler("z", 90, degrees=True).as_quat())
    view = robot.at(1.25)
    assert (view.camera.frame, view.camera.run) == ("map", "boot")
    assert view.base.position == pytest.approx((10, 1.25, 0))
    assert view.camera.position == pytest.approx((10, 1.45, 1))
    assert Rotation.from_quat(view.camera.orientation).apply([0, 0, 1]) == pytest.approx([0, 1, 0])


@given(st.integers(0, 10**6), st.floats(0, 1))
def test_rigid_arithmetic_agrees_with_scipy(seed, share):
    rng = np.random.default_rng(seed)
    turns, places = Rotation.from_quat(rng.normal(size=(2, 4))), rng.normal(size=(2, 3))
    a, b = (Rigid(tuple(places[n]), tuple(turns[n].as_quat())) for n in (0, 1))
    between = Rotation.from_quat(a.towards(b, share).orientation)
    assert (between.inv() * Slerp([0, 1], turns)(share)).magnitude() < 1e-9
    assert (a.inverse() @ b).position == pytest.approx(turns[0].inv().apply(places[1] - places[0]))


def test_a_stale_pose_is_no_pose_and_never_the_origin():
    robot = Robot()
    assert robot.at(1).pose is None
    robot.link(None, "base_footprint", "base_link", (0, 0, 0.1))
    for time in 5, 6, 20:
        robot.link(time, "odom", "base_footprint", (time, 0, 0))
    assert [robot.at(time).pose is not None for time in (4, 5.5, 6.3, 7, 13, 20.4, 21)] == [0, 1, 1, 0, 0, 1, 0]


def test_a_moving_head_on_a_robot_without_odometry_is_no_pose():
    robot = Robot()
    robot.link(1, "base_link", "head", (0, 0, 1))
    assert robot.viewpoint("/cam/image", "head", SECOND).pose is None


def test_without_a_fresh_map_the_pose_says_odom():
    robot = Robot()
    robot.link(1, "map", "odom", (10, 0, 0))
    robot.drive(range(9))
    assert [(robot.at(t).base.frame, robot.at(t).base.position[0]) for t in (1, 8)] == [
        ("map", 11),
        ("odom", pytest.approx(8)),
    ]


def test_the_map_need_not_be_an_ancestor():
    robot = Robot()
    robot.link(None, "world", "map", (5, 0, 0))
    robot.link(1, "world", "base_link", (7, 0, 0))
    assert (robot.at(1).base.frame, robot.at(1).base.position) == ("map", (2, 0, 0))


@pytest.mark.parametrize(("position", "orientation"), [((0, 0, 0), (0, 0, 0, 0)), ((math.nan, 0, 0), LEVEL)])
def test_a_lost_localisers_message_is_ignored(position, orientation):
    robot = Robot()
    robot.link(1, "map", "base_link", position, orientation)
    assert robot.at(1).pose is None


def test_a_loop_of_frames_ends():
    robot = Robot()
    robot.link(None, "optical", "base_link", (1, 0, 0))
    assert robot.at(1).pose is None


def test_clock_jumps_never_give_a_pose_from_the_other_side():
    robot = Robot()
    robot.drive(range(10))
    robot.drive([2, 3], y=1)
    assert (robot.at(2.5).base.position, robot.at(7).pose) == ((2.5, 1, 0), None)
    robot.drive([1e9, 1e9 + 1])
    assert (robot.at(5e8).pose, robot.at(1e9 + 0.5).base.position[0]) == (None, 1e9 + 0.5)


RIVALS = {
    "two parents": lambda n: [("odom", 0), ("map", 0)],
    "two clocks": lambda n: [("odom", 0), ("odom", 1000)],
    "a new parent each time": lambda n: [("odom", 0), (f"tag{n}", 0)],
}


@pytest.mark.parametrize("rivals", RIVALS)
def test_the_work_for_a_bag_with_rival_publishers_grows_linearly(rivals):
    def calls(samples):
        robot = Robot(history_s=None)
        with cProfile.Profile() as profile:
            for n in range(samples):
                for parent, offset in RIVALS[rivals](n):
                    robot.order += 1
                    robot.link(n / 10 + offset, parent, "base_link", (n, 0, 0))
            for n in range(samples):
                robot.order = 2 * n + 1
                assert robot.at(n / 10).base.position[0] == pytest.approx(n)
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(400) < 4.5 * calls(100)


@pytest.mark.parametrize("history_s", [10, None])
@pytest.mark.parametrize(
    ("parents", "frame"), [(("odom", "map"), "map"), (("map", "odom"), "map"), (("odom", "tag"), "odom")]
)
def test_of_two_parents_every_frame_gets_the_same_one_interpolated(history_s, parents, frame):
    robot = Robot(history_s=history_s)
    for time in range(1, 9):
        for parent in parents:
            robot.link(time, parent, "base_link", (time, parent == frame, 0))
    poses = [robot.at(time + 0.25).base for time in range(1, 8)]
    assert [(pose.frame, pose.position) for pose in poses] == [(frame, (time + 0.25, 1, 0)) for time in range(1, 8)]


@pytest.mark.parametrize("history_s", [10, None])
def test_a_parent_that_takes_over_serves_from_then_on(history_s):
    robot = Robot(history_s=history_s)
    robot.drive([1, 2, 3])
    for time in 3.4, 4:
        robot.link(time, "map", "base_link", (time, 0, 0))
    assert [robot.at(time).base.frame for time in (2, 3, 3.4, 4)] == ["odom", "odom", "map", "map"]


def test_a_parent_from_before_a_clock_jump_is_forgotten():
    robot = Robot()
    for time in 7, 8:
        robot.link(time, "map", "base_link", (0, 0, 0))
    robot.drive(range(10))
    assert robot.at(7.5).base.frame == "odom"


def test_a_late_message_takes_its_place():
    robot = Robot()
    robot.drive([1, 2])
    robot.drive([1.5], y=1)
    assert [robot.at(time).base.position[1] for time in (1, 1.25, 1.5, 2)] == [0, 0.5, 1, 0]


def test_history_is_bounded_at_100_hz():
    robot = Robot()
    tracemalloc.start()
    robot.drive(n / 100 for n in range(10_000))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 200_000  # all of it would take 640 KB
    assert (robot.at(91).base.position[0], robot.at(50).pose) == (pytest.approx(91), None)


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
def test_the_cameras_pose_is_optical_whatever_frame_its_images_name(lens, mount, ahead):
    robot = Robot(mount, lens)
    robot.drive([1])
    assert Rotation.from_quat(robot.at(1).camera.orientation).apply([0, 0, 1]) == pytest.approx(ahead, abs=1e-9)


def test_a_camera_that_tf_does_not_know_still_has_the_bases_pose():
    robot = Robot()
    robot.drive([1])
    view = robot.viewpoint("/cam/image", "", SECOND)
    assert (view.camera, view.pose.position) == (None, (1, 0, 0))


@pytest.mark.parametrize("kind", ["PoseStamped", "PoseWithCovarianceStamped", "Odometry"])
def test_a_pose_topic_takes_the_place_of_tf(kind):
    robot = Robot(pose_topic="/localisation")
    robot.drive([1, 2, 9])
    for time in 1, 2:
        pose = Msg(position=point((0, time, 0)), orientation=point(LEVEL))
        child = {"child_frame_id": "base_link"} if kind == "Odometry" else {}
        robot.add_pose(
            Msg(header=header(time, "site"), pose=pose if kind == "PoseStamped" else Msg(pose=pose), **child)
        )
    assert (robot.at(1.5).camera.frame, robot.at(1.5).camera.position) == ("site", pytest.approx((0.2, 1.5, 1)))
    assert robot.at(9).pose is None


def test_intrinsics_are_fractions_and_an_uncalibrated_camera_has_none():
    robot = Robot()
    robot.add_camera_info("/cam/image", Msg(width=640, height=480, k=np.zeros(9)))
    assert robot.at(1).intrinsics is None
    robot.add_camera_info("/cam/image", Msg(width=640, height=480, k=np.array([320, 0, 160, 0, 120, 360, 0, 0, 1])))
    assert robot.at(1).intrinsics == (0.5, 0.25, 0.25, 0.75)
    assert {info_topic("/cam/image"), info_topic("/cam/image_raw/compressed")} == {"/cam/camera_info"}


def roll(degrees, pitch=0, optical=True):
    turn = Rotation.from_euler("xy", [degrees, pitch], degrees=True)
    return tuple((turn * Rotation.from_quat(OPTICAL) if optical else turn).as_quat())


@given(st.integers(0, 3), st.floats(-40, 40), st.floats(-60, 60), st.booleans())
def test_a_rolled_mount_gives_the_nearest_quarter_turn_with_or_without_odometry(turns, tilt, pitch, drives):
    robot = Robot(roll(90 * turns + tilt, pitch))
    robot.drive([1] * drives)
    assert robot.at(1).turns == turns


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_rolled_housing_is_known_by_its_optical_child(degrees):
    robot = Robot(roll(degrees, optical=False), "camera_link")
    robot.link(None, "camera_link", "camera_optical_frame", (0, 0, 0), OPTICAL)
    robot.drive([1])
    assert robot.at(1).turns == degrees // 90
    assert Rotation.from_quat(robot.at(1).camera.orientation).apply([0, 0, 1]) == pytest.approx((1, 0, 0))


def test_a_camera_that_looks_straight_down_is_not_turned():
    assert Robot(roll(90, 85)).at(1).turns == 0


def tree(*links, **settings):
    """A robot of only these links. Those from a world move."""
    robot = Robot.__new__(Robot)
    Locator.__init__(robot, Settings(**settings), "boot")
    robot.order = 0
    for n, (parent, child, *turn) in enumerate(links):
        moves = parent.rpartition("/")[2].startswith(("odom", "map"))
        robot.link(1 if moves else None, parent, child, (n + 1, 0, 0), *turn)
    return robot


def test_a_hand_held_camera_is_turned_by_gravity_but_not_in_a_world_that_is_its_first_view():
    assert tree(("map", "optical", roll(-90))).viewpoint("/image", "optical", SECOND).turns == 3
    robot = tree(("map", "optical"))
    robot.link(2, "map", "optical", (0, 0, 0), Rotation.from_euler("y", 90, degrees=True).as_quat())
    assert [robot.viewpoint("/image", "optical", time * SECOND).turns for time in (1, 2)] == [0, 0]


def test_a_level_camera_in_a_world_whose_z_points_down_is_not_turned():
    robot = tree(("odom", "base_link", (1, 0, 0, 0)), ("base_link", "optical", OPTICAL))
    assert robot.viewpoint("/image", "optical", SECOND).turns == 0


TWO_ROBOTS = [("map", "r1/base_link"), ("map", "r2/base_link")]
NAMED_OTHERWISE = {  # links, the images' topic and frame_id, and the x of the camera and the base
    "prefixed base": ([("r1/odom", "r1/base_link"), ("r1/base_link", "eye", OPTICAL)], "/image", "eye", 3, 1),
    "prefixed base only": ([("odom", "r1_base_link")], "/image", "usb_cam", None, 1),
    "footprint only": ([("odom", "base_footprint")], "/image", "", None, 1),
    "frame without its prefix": ([*TWO_ROBOTS[:1], ("r1/base_link", "r1/eye", OPTICAL)], "/image", "eye", 3, 1),
    "frame with a prefix": ([("odom", "base_link"), ("base_link", "eye", OPTICAL)], "/image", "r1/eye", 3, 1),
    "gazebo": ([("odom", "base_link"), ("base_link", "camera_link")], "/image", "bot/camera_link/rgb", 3, 1),
    "stem": ([("odom", "base_link"), ("base_link", "cam_optical_frame", OPTICAL)], "/image", "cam", 3, 1),
    "lone camera": ([("map", "left_optical", OPTICAL)], "/image", "webcam", 1, None),
    "lone body": ([("odom", "vehicle"), ("vehicle", "lidar")], "/image", "webcam", None, 1),
    "robot by topic": (TWO_ROBOTS, "/r2/image", "webcam", None, 2),
    "robot by tree": ([*TWO_ROBOTS, ("r2/base_link", "eye", OPTICAL)], "/image", "eye", 5, 2),
    "camera on a wall": ([*TWO_ROBOTS[:1], ("map", "optical", OPTICAL)], "/image", "optical", 2, None),
}


@pytest.mark.parametrize("case", NAMED_OTHERWISE)
def test_a_frame_under_another_name_serves_where_only_one_can_be_meant(case):
    links, topic, frame_id, *expected = NAMED_OTHERWISE[case]
    view = tree(*links).viewpoint(topic, frame_id, SECOND)
    assert [pose and pose.position[0] for pose in (view.camera, view.base)] == expected


@pytest.mark.parametrize(
    ("links", "time", "reason"),
    [
        ([], 1, "there is no TF"),
        (TWO_ROBOTS, 1, "any of r1/base_link, r2/base_link; set base_frame"),
        ([("map", "tag")], 1, "neither 'eye' nor 'base_link', only map, tag"),
        ([("base_link", "eye")], 1, "TF ends at 'base_link'"),
        ([("odom", "base_link"), ("base_link", "eye")], 9, "no transform of 'base_link' within 0.5 s"),
    ],
)
def test_no_pose_has_its_reason(links, time, reason):
    robot = tree(*links)
    assert robot.viewpoint("/image", "eye", time * SECOND).pose is None
    assert reason in robot.why("/image", "eye", time * SECOND)
