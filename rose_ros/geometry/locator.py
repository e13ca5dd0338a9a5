"""TF, poses, odometry and CameraInfo in; the viewpoint of a frame out. Messages may come from rclpy or rosbags."""

import math
import threading
from bisect import bisect_right
from operator import itemgetter
from typing import Any

from rose_ros.geometry import naming
from rose_ros.geometry.calibration import Calibration, read_calibration
from rose_ros.geometry.clock import PoseClock, nanoseconds
from rose_ros.geometry.naming import is_world
from rose_ros.geometry.rigid import OPTICAL, Rigid, rotate
from rose_ros.geometry.track import Track, Values
from rose_ros.geometry.upright import find_turns
from rose_ros.records import SECOND, Pose, Viewpoint
from rose_ros.settings import Settings
from rose_ros.transports import base_topic

POSE_TYPES = (
    "geometry_msgs/msg/PoseStamped",
    "geometry_msgs/msg/PoseWithCovarianceStamped",
    "nav_msgs/msg/Odometry",
)
Z_DOWN = ("_ned", "_frd")  # endings of the names of such frames, after REP 103
MAX_FRAMES = 2_000  # detectors can name a new frame for each thing that they see
LISTED = 8  # frames, in a message

Chain = dict[str, Rigid]  # a frame's place in itself, its parent, and so on upwards


def info_topic(camera: str) -> str:
    """The CameraInfo topic that belongs to an image topic."""
    namespace, slash, _ = base_topic(camera).rpartition("/")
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
        self._calibrations: dict[str, list[tuple[int, Calibration]]] = {}  # by topic, each from its `order` on
        self._info_frames: dict[str, str] = {}
        self._not_level: set[str] = set()  # worlds whose z is not up
        self.clock = PoseClock(self._base, bounded=history_s is not None)  # for the caller to fill

    def begin_run(self, run: str) -> None:
        """The world's frames may have a new origin, so what was known of them no longer holds."""
        with self._lock:
            self._run, self._moving, self._topic, self._not_level = run, {}, Track(self._history), set()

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

    def add_camera_info(self, camera: str, msg: Any, order: int = 0) -> None:
        calibration = read_calibration(camera, msg)
        with self._lock:
            self._info_frames[camera] = _name(msg.header.frame_id) if hasattr(msg, "header") else ""
            known = self._calibrations.get(camera, []) if self._history is None else []
            if calibration.intrinsics and not (known and known[-1][1] == calibration):
                known.append((order, calibration))
                self._calibrations[camera] = known

    def viewpoint(self, camera: str, frame_id: str, stamp: int, order: int = 0, alone: bool = True) -> Viewpoint:
        """Where the topic `camera`, whose images name `frame_id`, was at `stamp`. What is not known is None.

        A sensor that is not `alone`, as depth beside colour, is found only by its name: a guess may be the other.
        """
        with self._lock:
            run, (intrinsics, distortion) = self._run, self._calibration(camera, order)
            lens, base = self._chains(camera, _name(frame_id), stamp, order, alone)
            anchor = self._anchor(lens, base, stamp, order)
            frame_id, mount = next(iter(lens)), _between(base, lens)
            has_optical = any(_is_optical_in(frame_id, child, *link) for child, link in self._fixed.items())
        world, place, known = anchor or ("", Rigid(), {})
        lens_place, base_place = ((step := _between(known, chain)) and place @ step for chain in (lens, base))
        if anchor and not lens_place and not base_place:
            base_place = place  # odometry of a base that goes by another name
        if not lens_place and base_place and _up(base_place)[0] < -0.7:
            lens_place, base_place = base_place, None  # no base lies on its side: this is visual odometry's camera
        elif (seen := mount or lens_place) and (has_optical or _is_body_frame(frame_id, seen, bool(mount))):
            lens_place, mount = lens_place and lens_place @ OPTICAL, mount and mount @ OPTICAL
        if lens_place and self._is_level(world, lens_place):
            z_down = world.endswith(Z_DOWN) or (base_place and _up(base_place)[1] < -0.7)
            turns = find_turns(lens_place.orientation, -1 if z_down else 1)
        else:
            turns = mount and find_turns(mount.orientation, -1 if next(iter(base)).endswith(Z_DOWN) else 1)
        run = self._map_name if self._map_name and world == self._map else run
        camera_pose, base_pose = (Pose(world, run, *p) if p else None for p in (lens_place, base_place))
        return Viewpoint(camera_pose, base_pose, intrinsics, distortion=distortion, turns=turns or 0)

    def pose_leads(self, arrival: int) -> list[int]:
        return self.clock.leads(arrival)

    def source(self, camera: str, frame_id: str, stamp: int, order: int = 0) -> str:
        """For a frame that has a pose: the frame of TF that was placed, or empty if the pose topic served."""
        with self._lock:
            chains = self._chains(camera, _name(frame_id), stamp, order) if self._use_tf else ()
            return next((next(iter(chain)) for chain in chains if self._in_world(chain, stamp, order)), "")

    def why(self, camera: str, frame_id: str, stamp: int, order: int = 0) -> str:
        """For a frame that lacks a pose, or the camera's own: the reason, and the cure."""
        with self._lock:
            frames, frame_id = self._frames(), _name(frame_id)
            lens, base = self._chains(camera, frame_id, stamp, order)
            placed = self._anchor(lens, base, stamp, order)
            stale = next((top for *_, top in (lens, base) if top in self._moving), "")
        (name, *_), (base_name, *_) = lens, base
        publish = f"publish a static transform from the base to {frame_id or 'a frame_id that the driver sets'!r}"
        if placed:
            return f"TF does not join the images' frame {frame_id!r} to the base; {publish}"
        if not self._use_tf or (self._topic.parents and not stale):
            return "the pose topic has no pose within 0.5 s of the frames; publish it at 2 Hz or more"
        if not frames:
            return "there is no TF; provide /tf and /tf_static, or set pose_topic"
        if stale:
            return f"TF has no transform of {stale!r} within 0.5 s of the frames; publish it at 2 Hz or more"
        if len(rivals := naming.bases(self._base, frames, (camera, frame_id))) > 1 and base_name not in frames:
            return f"the base may be any of {', '.join(rivals)}; set base_frame"
        if name not in frames and base_name not in frames:
            known = ", ".join(sorted(frames)[:LISTED]) + ", ..." * (len(frames) > LISTED)
            return f"TF has neither {frame_id!r} nor {self._base!r}, only {known}; set base_frame, and {publish}"
        *_, top = base if base_name in frames else lens
        return f"TF ends at {top!r}, short of {self._map!r} or odom; run odometry, or set map_frame or pose_topic"

    def _calibration(self, camera: str, order: int) -> Calibration:
        known = self._calibrations.get(camera) or [(0, Calibration())]
        return known[max(0, bisect_right(known, order + 1, key=itemgetter(0)) - 1)][1]  # it may follow its image

    def _frames(self) -> set[str]:
        parents = (parent for track in self._moving.values() for parent in track.parents)
        return {*self._fixed, *self._moving, *parents, *(parent for parent, _ in self._fixed.values())}

    def _chains(self, camera: str, frame_id: str, stamp: int, order: int, alone: bool = True) -> tuple[Chain, Chain]:
        """Of the camera and the base. Where TF lacks a name, the one frame that it can mean stands in."""
        frames, base = self._frames(), self._base
        if frame_id not in frames:
            stated = self._info_frames.get(camera)
            found = [stated] if alone and stated and stated in frames else naming.cameras(frame_id, frames)
            frame_id = found[0] if len(found) == 1 else frame_id
        lens = self._chain(frame_id, stamp, order)
        if base not in frames:
            # The one that carries the camera; never another robot's, which shares only the world with this camera.
            found = [frame for frame in lens if naming.bases(base, [frame], ())][-1:] or [
                frame
                for frame in naming.bases(base, frames, (camera, frame_id))
                if not self._is_world(next((up for up in self._chain(frame, stamp, order) if up in lens), ""))
            ]
            if alone and not found and frame_id not in frames and len(bodies := self._bodies()) == 1:
                if "optical" in bodies[0]:
                    return self._chain(bodies[0], stamp, order), {base: Rigid()}
                found = bodies
            base = found[0] if len(found) == 1 else base
        return lens, self._chain(base, stamp, order)

    def _bodies(self) -> list[str]:
        """The frames that move through a world and are a camera or carry something. A detected thing does neither."""
        carriers = {parent for parent, _ in self._fixed.values()}
        return [
            frame
            for frame, track in self._moving.items()
            if not self._is_world(frame) and any(map(self._is_world, track.parents))
            if frame in carriers or "optical" in frame or "cam" in frame
        ]

    def _is_world(self, frame: str) -> bool:
        return frame == self._map or is_world(frame)

    def _anchor(self, lens: Chain, base: Chain, stamp: int, order: int) -> tuple[str, Rigid, Chain] | None:
        """As `_in_world`, by TF or else by the pose topic."""
        if self._use_tf and (anchor := self._in_world(lens, stamp, order) or self._in_world(base, stamp, order)):
            return anchor
        if not (found := self._link(self._topic, stamp, order)):
            return None
        return *found, base if self._topic_child == self._base else self._chain(self._topic_child, stamp, order)

    def _is_level(self, world: str, lens: Rigid) -> bool:
        """Visual odometry may take its first view for the world. That shows when the two line up, as at its start."""
        if abs(_up(lens)[1]) > 0.9 and abs(rotate(lens.orientation, (0.0, 1.0, 0.0))[1]) > 0.9:
            self._not_level.add(world)
        return world not in self._not_level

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
            return parent == self._map, parent in self._moving or parent in self._fixed, is_world(parent), parent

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
        return (top, chain[top], chain) if not on_robot and (is_world(top) or moves_in_root) else None


def _name(frame: str) -> str:
    return frame.lstrip("/")  # ROS 1 wrote both "/map" and "map"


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


def _is_body_frame(name: str, mount: Rigid, on_base: bool) -> bool:
    """Images should name an optical frame, but simulators and simple drivers name the housing, whose z is up."""
    y, z = _up(mount)
    upside_down = on_base and z < -0.7 and rotate(mount.orientation, (1.0, 0.0, 0.0))[0] > 0.7
    return "optical" not in name and (z > 0.7 or (name.endswith("link") and (min(y, z) > -0.5 or upside_down)))


def _is_optical_in(frame: str, child: str, parent: str, place: Rigid) -> bool:
    """Whether a link shows `frame` to be a housing, however that is mounted."""
    if parent != frame or "optical" not in child:
        return False
    return abs(sum(a * b for a, b in zip(place.orientation, OPTICAL.orientation, strict=True))) > 0.99
