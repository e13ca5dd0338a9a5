"""Which way is up in a camera's frames. `turns` are the quarter turns clockwise that bring a frame upright."""

import math
from collections.abc import Callable
from dataclasses import replace

from rose_ros.geometry.rigid import Quaternion, Rigid, rotate
from rose_ros.records import Frame, Viewpoint

LEAST_LEVEL = 0.35  # the sine of 20 degrees: a camera that looks more steeply up or down has no upright


def find_turns(orientation: Quaternion, up: float = 1.0) -> int | None:
    """Of an optical frame, within a frame whose z is up, or with -1 down."""
    x, y, _ = rotate(Rigid(orientation=orientation).inverse().orientation, (0.0, 0.0, up))
    return round(math.atan2(-x, -y) / (math.pi / 2)) % 4 if math.hypot(x, y) >= LEAST_LEVEL else None


def rolled(orientation: Quaternion, turns: int) -> Quaternion:
    """A level optical frame, rolled so that its images need `turns`."""
    half = turns * math.pi / 4
    return (Rigid(orientation=orientation) @ Rigid(orientation=(0.0, 0.0, math.sin(half), math.cos(half)))).orientation


def with_turns(frame: Frame, turns: int | None) -> Frame:
    """The frame with the turns that a setting gives, if it gives any."""
    return frame if turns is None else replace(frame, locate=lambda: _overruled(frame.locate, turns))


def _overruled(locate: Callable[[], Viewpoint], turns: int) -> Viewpoint:
    """TF that shows the camera level has left the roll out, so the pose gets it too."""
    view = locate()
    if turns and view.camera and find_turns(view.camera.orientation) == 0:
        view = replace(view, camera=replace(view.camera, orientation=rolled(view.camera.orientation, turns)))
    return replace(view, turns=turns)
