"""TF, poses, odometry and CameraInfo in; the viewpoint of a frame out. Messages may come from rclpy or rosbags."""

import math
import threading
from bisect import bisect_right
from operator import itemgetter
from typing import Any, NamedTuple

from rose_ros.geometry import faults
from rose_ros.geometry.calibration import Calibration, read_calibration
from rose_ros.geometry.clock import PoseClock, nanoseconds
from rose_ros.geometry.mounts import is_housing, upwards
from rose_ros.geometry.rigid import OPTICAL, Rigid, rotate
from rose_ros.geometry.track import Track, Values
from rose_ros.geometry.tree import Anchor, Chain, Moment, Tree, between
from rose_ros.geometry.upright import find_turns
from rose_ros.records import SECOND, Pose, Viewpoint
from rose_ros.settings import Settings

POSE_TYPES = (
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "nav_msgs/msg/Odometry",
)
Z_DOWN = ("_ned", "_frd")  # endings of the names of such frames, after REP 103


class Fix(NamedTuple):
    """A viewpoint, and how it came about."""

    viewpoint: Viewpoint
    by_tf: bool = False  # else its poses, if it has any, are from the pose topic
    problem: str = ""  # why it lacks the camera's own pose, and the cure


class Locator:
    """Thread-safe. Keeps `history_s` seconds, or with None everything; then `order` is a message's place in its bag."""

    def __init__(self, settings: Settings, run: str, history_s: float | None = 60.0) -> None:
        self._use_tf = not settings.pose_topic
        self._run, self._map_name = run, settings.map_name
        self._history = None if history_s is None else round(history_s * SECOND)
        self._lock = threading.Lock()
        self._tree = Tree(_name(settings.map_frame), _name(settings.base_frame), self._history)
        self._topic, self._topic_child = Track(self._history), self._tree.base
        self._calibrations: dict[str, list[tuple[int, Calibration]]] = {}  # by topic, each from its `order` on
        self._info_frames: dict[str, str] = {}
        self._not_level: set[str] = set()  # worlds whose z is not up
        self.clock = PoseClock(self._tree.base, bounded=history_s is not None)  # for the caller to fill

    def begin_run(self, run: str) -> None:
        """The world's frames may have a new origin, so what was known of them no longer holds."""
        with self._lock:
            self._run, self._tree.moving, self._topic, self._not_level = run, {}, Track(self._history), set()

    def add_transforms(self, msg: Any, static: bool = False, order: int = 0) -> None:
        """A `tf2_msgs/TFMessage`."""
        with self._lock:
            for link in msg.transforms:
                parent, child = _name(link.header.frame_id), _name(link.child_frame_id)
                values = _values(link.transform.translation, link.transform.rotation)
                if not (values and parent and child):
                    continue
                if static:
                    self._tree.add_fixed(parent, child, values)
                else:
                    self._tree.add_moving(parent, child, values, nanoseconds(link.header.stamp), order)

    def add_pose(self, msg: Any, order: int = 0) -> None:
        """One of POSE_TYPES, giving the base's place."""
        pose = getattr(msg.pose, "pose", msg.pose)
        frame, values = _name(msg.header.frame_id), _values(pose.position, pose.orientation)
        if frame and values:
            with self._lock:
                self._topic_child = _name(getattr(msg, "child_frame_id", "")) or self._tree.base
                self._topic.add(frame, nanoseconds(msg.header.stamp), values, order)

    def add_camera_info(self, camera: str, msg: Any, order: int = 0) -> None:
        calibration = read_calibration(camera, msg)
        with self._lock:
            self._info_frames[camera] = _name(msg.header.frame_id) if hasattr(msg, "header") else ""
            known = self._calibrations.get(camera, []) if self._history is None else []
            if calibration.intrinsics and not (known and known[-1][1] == calibration):
                known.append((order, calibration))
                self._calibrations[camera] = known

    def deliver(self) -> None:
        """Called before each lookup, for a subclass whose messages wait until then."""

    def viewpoint(self, camera: str, frame_id: str, stamp: int, order: int = 0, alone: bool = True) -> Viewpoint:
        """Where the topic `camera`, whose images name `frame_id`, was at `stamp`. What is not known is None.

        A sensor that is not `alone`, as depth beside colour, is found only by its name: a guess may be the other.
        """
        return self.fix(camera, frame_id, stamp, order, alone).viewpoint

    def fix(self, camera: str, frame_id: str, stamp: int, order: int = 0, alone: bool = True) -> Fix:
        """As `viewpoint`."""
        self.deliver()
        with self._lock:
            tree, frame_id, at = self._tree, _name(frame_id), (stamp, order)
            lens, base = tree.chains(camera, frame_id, self._info_frames.get(camera, ""), at, alone)
            by_tf = (tree.anchor(lens, at) or tree.anchor(base, at)) if self._use_tf else None
            anchor = by_tf or self._topic_anchor(base, at)
            viewpoint = self._place(lens, base, anchor, self._calibration(camera, order))
            if viewpoint.camera:
                problem = ""
            elif anchor:
                problem = faults.unmounted(frame_id)
            elif self._use_tf:
                problem = faults.unplaced(tree, camera, frame_id, lens, base, bool(self._topic.parents))
            else:
                problem = faults.SPARSE_TOPIC
        return Fix(viewpoint, bool(by_tf), problem)

    def pose_leads(self, arrival: int) -> list[int]:
        return self.clock.leads(arrival)

    def _place(self, lens: Chain, base: Chain, anchor: Anchor | None, calibration: Calibration) -> Viewpoint:
        (world, place, known), mount = anchor or ("", Rigid(), {}), between(base, lens)
        lens_place, base_place = ((step := between(known, chain)) and place @ step for chain in (lens, base))
        if anchor and not lens_place and not base_place:
            base_place = place  # odometry of a base that goes by another name
        if not lens_place and base_place and upwards(base_place)[0] < -0.7:
            lens_place, base_place = base_place, None  # no base lies on its side: this is visual odometry's camera
        elif (seen := mount or lens_place) and is_housing(next(iter(lens)), seen, bool(mount), self._tree.fixed):
            lens_place, mount = lens_place and lens_place @ OPTICAL, mount and mount @ OPTICAL
        if lens_place and self._is_level(world, lens_place):
            z_down = world.endswith(Z_DOWN) or (base_place and upwards(base_place)[1] < -0.7)
            turns = find_turns(lens_place.orientation, -1 if z_down else 1)
        else:
            turns = mount and find_turns(mount.orientation, -1 if next(iter(base)).endswith(Z_DOWN) else 1)
        run = self._map_name if self._map_name and world == self._tree.map else self._run
        camera_pose, base_pose = (Pose(world, run, *p) if p else None for p in (lens_place, base_place))
        intrinsics, distortion = calibration
        return Viewpoint(camera_pose, base_pose, intrinsics, distortion=distortion, turns=turns or 0)

    def _calibration(self, camera: str, order: int) -> Calibration:
        known = self._calibrations.get(camera) or [(0, Calibration())]
        return known[max(0, bisect_right(known, order + 1, key=itemgetter(0)) - 1)][1]  # it may follow its image

    def _topic_anchor(self, base: Chain, at: Moment) -> Anchor | None:
        if not (found := self._tree.link(self._topic, at)):
            return None
        return *found, base if self._topic_child == self._tree.base else self._tree.chain(self._topic_child, at)

    def _is_level(self, world: str, lens: Rigid) -> bool:
        """Visual odometry may take its first view for the world. That shows when the two line up, as at its start."""
        if abs(upwards(lens)[1]) > 0.9 and abs(rotate(lens.orientation, (0.0, 1.0, 0.0))[1]) > 0.9:
            self._not_level.add(world)
        return world not in self._not_level


def _name(frame: str) -> str:
    return frame.lstrip("/")  # ROS 1 wrote both "/map" and "map"


def _values(p: Any, q: Any) -> Values | None:
    """None for what a lost localiser sends: NaN, or a quaternion left at zero."""
    norm = math.hypot(q.x, q.y, q.z, q.w)
    if not (0.5 < norm < 2 and math.isfinite(p.x + p.y + p.z)):
        return None
    return p.x, p.y, p.z, q.x / norm, q.y / norm, q.z / norm, q.w / norm
