import cProfile
import tracemalloc

import pytest


def test_clock_jumps_never_give_a_pose_from_the_other_side(make_robot):
    robot = make_robot()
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
def test_the_work_for_a_bag_with_rival_publishers_grows_linearly(make_robot, rivals):
    def calls(samples):
        robot = make_robot(history_s=None)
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
def test_of_two_parents_every_frame_gets_the_same_one_interpolated(make_robot, history_s, parents, frame):
    robot = make_robot(history_s=history_s)
    for time in range(1, 9):
        for parent in parents:
            robot.link(time, parent, "base_link", (time, parent == frame, 0))
    poses = [robot.at(time + 0.25).base for time in range(1, 8)]
    assert [(pose.frame, pose.position) for pose in poses] == [(frame, (time + 0.25, 1, 0)) for time in range(1, 8)]


@pytest.mark.parametrize("history_s", [10, None])
def test_a_parent_that_takes_over_serves_from_then_on(make_robot, history_s):
    robot = make_robot(history_s=history_s)
    robot.drive([1, 2, 3])
    for time in 3.4, 4:
        robot.link(time, "map", "base_link", (time, 0, 0))
    assert [robot.at(time).base.frame for time in (2, 3, 3.4, 4)] == ["odom", "odom", "map", "map"]


def test_a_parent_from_before_a_clock_jump_is_forgotten(make_robot):
    robot = make_robot()
    for time in 7, 8:
        robot.link(time, "map", "base_link", (0, 0, 0))
    robot.drive(range(10))
    assert robot.at(7.5).base.frame == "odom"


def test_a_late_message_takes_its_place(make_robot):
    robot = make_robot()
    robot.drive([1, 2])
    robot.drive([1.5], y=1)
    assert [robot.at(time).base.position[1] for time in (1, 1.25, 1.5, 2)] == [0, 0.5, 1, 0]


def test_history_is_bounded_at_100_hz(make_robot):
    robot = make_robot()
    tracemalloc.start()
    robot.drive(n / 100 for n in range(10_000))
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 200_000  # all of it would take 640 KB
    assert (robot.at(91).base.position[0], robot.at(50).pose) == (pytest.approx(91), None)
