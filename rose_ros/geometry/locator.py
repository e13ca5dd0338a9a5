"""TF, poses, odometry and CameraInfo in; the viewpoint of a frame out. Messages may come from rclpy or rosbags."""

import math
import threading
from typing import Any

from rose_ros.geometry.rigid import OPTICAL, Rigid, rotate
from rose_ros.geometry.track import Track, Values
from rose_ros.records import SECOND, Pose, Viewpoint
from rose_ros.settings import Settings

POSE_TYPES = (
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "nav_msgs/msg/Odometry",
)
WORLD_FRAMES = ("map", "odom", "world", "earth")
MAX_FRAMES = 2_000  # detectors can name a new frame for each thing that they see

Chain = dict[str, Rigid]  # a frame's place in itself, its parent, and so on upwards


def nanoseconds(stamp: Any) -> int:
    return int(stamp.sec) * SECOND + int(stamp.nanosec)


def info_topic(camera: str) -> str:
    """The CameraInfo topic that belongs to an image topic."""
    namespace, slash, _ = camera.removesuffix("/compressedDepth").removesuffix("/compressed").rpartition("/")
    return f"{namespace}{slash}camera_info"


class Locator:
    """Thread-safe. Keeps `history_s` seconds, or with None everything; then `order` is a message's place in its bag."""

    def __init__(self, settings: Settings, run: str, history_s: float | None = 60.0) -> None:
        self._map, self._base = _name(settings.map_frame), _name(settings.base_frame)
        self._use_tf = not settings.pose_topic
        self._run, self._map_name = run, settings.map_name
        self._history = None if history_s is None else round(history_s * SECOND)
        self._lock = threading.Lock()
        self._fixed: dict[str, tuple[str, Rigid]] = {}  # by child frame
        self._moving: dict[str, Track] = {}
        self._topic, self._topic_child = Track(self._history), self._base
        self._intrinsics: dict[str, tuple[float, float, float, float]] = {}

    def begin_run(self, run: str) -> None:
        """The world's frames may have a new origin, so what was known of them no longer holds."""
        with self._lock:
            self._run, self._moving, self._topic = run, {}, Track(self._history)

    def add_transforms(self, msg: Any, static: bool = False, order: int = 0) -> None:
        """A `tf2_msgs/TFMessage`."""
        with self._lock:
            for link in msg.transforms:
                parent, child = _name(link.header.frame_id), _name(link.child_frame_id)
                values = _values(link.transform.translation, link.transform.rotation)
                if not (values and parent and child):
                    continue
                if static:
                    _make_room(self._fixed, child)
                    self._fixed[child] = parent, Rigid(values[:3], values[3:])
                    continue
                _make_room(self._moving, child)
                self._moving[child] = track = self._moving.pop(child, None) or Track(self._history)
                track.add(parent, nanoseconds(link.header.stamp), values, order)

    def add_pose(self, msg: Any, order: int = 0) -> None:
        """One of POSE_TYPES, giving the base's place."""
        pose = getattr(msg.pose, "pose", msg.pose)
        frame, values = _name(msg.header.frame_id), _values(pose.position, pose.orientation)
        if frame and values:
            with self._lock:
                self._topic_child = _name(getattr(msg, "child_frame_id", "")) or self._base
                self._topic.add(frame, nanoseconds(msg.header.stamp), values, order)

    def add_camera_info(self, camera: str, msg: Any) -> None:
        fx, _, cx, _, fy, cy = map(float, (msg.k if hasattr(msg, "k") else msg.K)[:6])  # K in ROS 1
        if min(fx, fy, msg.width, msg.height) > 0 and math.isfinite(fx + fy + cx + cy):  # uncalibrated: all zero
            self._intrinsics[camera] = fx / msg.width, fy / msg.height, cx / msg.width, cy / msg.height

    def viewpoint(self, camera: str, frame_id: str, stamp: int, order: int = 0) -> Viewpoint:
        """Where the topic `camera`, whose images name `frame_id`, was at `stamp`. What is not known is None."""
        frame_id, intrinsics = _name(frame_id), self._intrinsics.get(camera)
        with self._lock:
            run = self._run
            lens, base = self._chain(frame_id, stamp, order), self._chain(self._base, stamp, order)
            anchor = self._use_tf and (self._in_world(lens, stamp, order) or self._in_world(base, stamp, order))
            if not anchor and (found := self._link(self._topic, stamp, order)):
                anchor = *found, self._chain(self._topic_child, stamp, order)
        if not anchor:
            return Viewpoint(intrinsics=intrinsics)
        world, place, known = anchor
        lens_place, base_place = ((step := _between(known, chain)) and place @ step for chain in (lens, base))
        if not lens_place and not base_place:
            base_place = place  # odometry of a base that goes by another name
        if not lens_place and base_place and _up(base_place)[0] < -0.7:
            lens_place, base_place = base_place, None  # no base lies on its side: this is visual odometry's camera
        elif lens_place and _is_body_frame(frame_id, _between(base, lens) or lens_place):
            lens_place @= OPTICAL
        run = self._map_name if self._map_name and world == self._map else run
        camera_pose, base_pose = (Pose(world, run, *p) if p else None for p in (lens_place, base_place))
        return Viewpoint(camera_pose, base_pose, intrinsics)

    def _chain(self, frame: str, stamp: int, order: int) -> Chain:
        """Upwards as far as the links are fresh."""
        chain = {frame: Rigid()}
        while True:
            link = self._link(self._moving.get(frame), stamp, order) or self._fixed.get(frame)
            if not link or link[0] in chain:
                return chain
            chain[link[0]] = link[1] @ chain[frame]
            frame = link[0]

    def _link(self, track: Track | None, stamp: int, order: int) -> tuple[str, Rigid] | None:
        """Of rival parents always the same one: the map, or one that leads further, or one that stands still."""

        def rank(link: tuple[str, Rigid]) -> tuple[bool, bool, bool, str]:
            parent = link[0]
            return parent == self._map, parent in self._moving or parent in self._fixed, _is_world(parent), parent

        return max(track.at(stamp, order), key=rank, default=None) if track else None

    def _in_world(self, chain: Chain, stamp: int, order: int) -> tuple[str, Rigid, Chain] | None:
        """A frame that does not move with the robot, the chain's place in it, and the chain."""
        if len(chain) == 1:
            return None
        if place := _between(self._chain(self._map, stamp, order), chain):
            return self._map, place, chain
        *below, top = chain
        # A place on the robot's own body would read as "at the origin" for ever.
        on_robot = top == self._base or top.rpartition("/")[2].startswith("base")
        moves_in_root = top not in self._moving and any(frame in self._moving for frame in below)
        return (top, chain[top], chain) if not on_robot and (_is_world(top) or moves_in_root) else None


def _name(frame: str) -> str:
    return frame.lstrip("/")  # ROS 1 wrote both "/map" and "map"


def _is_world(frame: str) -> bool:
    return frame.rpartition("/")[2].startswith(WORLD_FRAMES)


def _values(p: Any, q: Any) -> Values | None:
    """None for what a lost localiser sends: NaN, or a quaternion left at zero."""
    norm = math.hypot(q.x, q.y, q.z, q.w)
    if not (0.5 < norm < 2 and math.isfinite(p.x + p.y + p.z)):
        return None
    return p.x, p.y, p.z, q.x / norm, q.y / norm, q.z / norm, q.w / norm


def _make_room(links: dict[str, Any], child: str) -> None:
    if len(links) >= MAX_FRAMES and child not in links:
        del links[next(iter(links))]  # the longest silent


def _between(parent: Chain, child: Chain) -> Rigid | None:
    """The child's place in the parent, through their nearest common ancestor."""
    return next((parent[frame].inverse() @ place for frame, place in child.items() if frame in parent), None)


def _up(place: Rigid) -> tuple[float, float]:
    """How far the frame's y and z axes point upwards, from -1 to 1."""
    return rotate(place.inverse().orientation, (0.0, 0.0, 1.0))[1:]


def _is_body_frame(name: str, mount: Rigid) -> bool:
    """Images should name an optical frame, but simulators and simple drivers name the housing, whose z is up."""
    y, z = _up(mount)
    return "optical" not in name and (z > 0.7 or (name.endswith("link") and min(y, z) > -0.5))
