"""Locators that are fed by hand. Times are in seconds."""

from types import SimpleNamespace as Msg

import pytest

from rose_ros.geometry import Locator
from rose_ros.records import SECOND
from rose_ros.settings import Settings

LEVEL, OPTICAL = (0, 0, 0, 1), (-0.5, 0.5, -0.5, 0.5)


def header(time, frame):
    sec, nanosec = divmod(round(time * SECOND), SECOND)
    return Msg(stamp=Msg(sec=sec, nanosec=nanosec), frame_id=frame)


def point(values):
    return Msg(**dict(zip("xyzw", values, strict=False)))


class Robot(Locator):
    def __init__(self, lens="optical", history_s=10, **settings):
        super().__init__(Settings(**settings), "boot", history_s)
        self.lens, self.order = lens, 0

    def link(self, time, parent, child, position, orientation=LEVEL):
        move = Msg(translation=point(position), rotation=point(orientation))
        link = Msg(header=header(time or 0, parent), child_frame_id=child, transform=move)
        self.add_transforms(Msg(transforms=[link]), time is None, self.order)

    def pose(self, time, frame, position, kind):
        pose = Msg(position=point(position), orientation=point(LEVEL))
        child = {"child_frame_id": "base_link"} if kind == "Odometry" else {}
        self.add_pose(Msg(header=header(time, frame), pose=pose if kind == "PoseStamped" else Msg(pose=pose), **child))

    def drive(self, times, y=0):
        for time in times:
            self.link(time, "odom", "base_link", (time, y, 0))

    def at(self, time):
        return self.viewpoint("/cam/image", self.lens, round(time * SECOND), self.order)


@pytest.fixture(scope="session")
def make_robot():
    """make_robot(mount, lens) has a camera on its base, and no poses yet."""

    def make(mount=OPTICAL, lens="optical", **options):
        robot = Robot(lens, **options)
        robot.link(None, "base_link", lens, (0.2, 0, 1), mount)
        return robot

    return make


@pytest.fixture(scope="session")
def make_tree():
    """make_tree((parent, child), ...) has only these links. Those from a world move."""

    def make(*links):
        robot = Robot()
        for n, (parent, child, *turn) in enumerate(links):
            moves = parent.rpartition("/")[2].startswith(("odom", "map"))
            robot.link(1 if moves else None, parent, child, (n + 1, 0, 0), *turn)
        return robot

    return make
